#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { manifestFile } from '../knowledge/model/built-file.js';
import { UserError } from '../knowledge/model/user-error.js';
import { printableLines } from './cli/output.js';

const { version, description } = JSON.parse(readFileSync(manifestFile, 'utf8'));
const program = new Command('headroom').description(description).version(version).exitOverride();
program.configureHelp({ sortSubcommands: true }).showHelpAfterError('Add --help to see the usage.');

// Each file in commands/ declares commands, and imports what they need only when one runs.
const modules = import.meta.glob<{ register(program: Command): void }>('./commands/*.ts', { eager: true });
for (const { register } of Object.values(modules)) register(program);

// A reader such as `head` has all it wants.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : 2);
  console.error(error instanceof UserError ? printableLines(error.message) : error);
  process.exit(1);
}
