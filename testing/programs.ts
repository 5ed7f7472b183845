import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { describe } from 'vitest';

export function findProgram(name) {
  const folders = [...process.env.PATH.split(path.delimiter), '/usr/sbin', '/sbin'];
  return folders.map((folder) => path.join(folder, name)).find((file) => existsSync(file));
}

/** A suite that needs other programs. Without them it is skipped and says so, or fails under `.ci/run`. */
export function describeWith(programs, title, body) {
  const missing = programs.filter((name) => !findProgram(name)).join(', ');
  if (!missing) return describe(title, body);
  if (process.env.HEADROOM_TEST_NO_SKIP) throw new Error(`"${title}" needs ${missing}, which is not installed.`);
  console.warn(`Skipped "${title}": install ${missing} to run it.`);
  return describe.skipIf(missing)(`${title} (skipped: needs ${missing})`, body);
}

/** Starts a server program. `output()` is all it has printed; `stop()` ends it and waits. */
export function startProgram(name, args, options = {}) {
  const child = spawn(path.isAbsolute(name) ? name : findProgram(name), args, { stdio: 'pipe', ...options });
  let output = '';
  child.stdout.on('data', (chunk) => (output += chunk));
  child.stderr.on('data', (chunk) => (output += chunk));
  const exited = once(child, 'exit');
  return {
    child,
    exited,
    output: () => output,
    async stop(signal = 'SIGTERM') {
      child.kill(signal);
      const force = setTimeout(() => child.kill('SIGKILL'), 15_000);
      await exited;
      clearTimeout(force);
    },
  };
}
