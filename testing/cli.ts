import path from 'node:path';
import { execa } from 'execa';

export const program = path.resolve(import.meta.dirname, '../dist/program/app/main.js');

/** Runs the built `headroom` to its end: `{ exitCode, stdout, stderr }`. */
export const headroom = (args, options = {}) =>
  execa(process.execPath, [program, ...args], { reject: false, ...options });
