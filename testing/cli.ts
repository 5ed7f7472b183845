import path from 'node:path';
import { execa } from 'execa';

export const program = path.resolve(import.meta.dirname, '../dist/program/app/main.js');

/** Runs the built `headroom` to its end: `{ exitCode, stdout, stderr }`. */
export const headroom = (args, options = {}) =>
  execa(process.execPath, [program, ...args], { reject: false, ...options });

/** A built module's URL, quoted, for a script that a test runs in another process. */
export const builtModule = (file) => JSON.stringify(new URL(`../dist/${file}`, import.meta.url).href);
