#!/usr/bin/env node
import { readdirSync, readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { UserError } from '../knowledge/model/user-error.js';

const { version, description } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
const program = new Command('headroom').description(description).version(version).exitOverride();
program.configureHelp({ sortSubcommands: true }).showHelpAfterError('Add --help to see the usage.');

// Each file in commands/ declares commands, and imports what they need only when one runs.
const folder = new URL('commands/', import.meta.url);
const modules = await Promise.all(readdirSync(folder).map((file) => import(new URL(file, folder).href)));
for (const { register } of modules) register(program);

// A reader such as `head` has all it wants.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : 2);
  console.error(error instanceof UserError ? error.message : error);
  process.exit(1);
}
