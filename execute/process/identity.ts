import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';

async function fromProc(pid: number): Promise<string | undefined> {
  const stat = await readFile(`/proc/${pid}/stat`, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT' && error.code !== 'ESRCH') throw error;
  });
  // The name, in brackets, may itself hold spaces and brackets.
  const fields = stat?.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (!fields || fields[0] === 'Z' || fields[0] === 'X') return undefined;
  return `${(await readFile('/proc/sys/kernel/random/boot_id', 'utf8')).trim()} ${fields[19]}`;
}

async function fromPs(pid: number): Promise<string | undefined> {
  const env = { ...process.env, LC_ALL: 'C', TZ: 'UTC' };
  const { stdout } = await promisify(execFile)('ps', ['-o', 'stat=,lstart=', '-p', String(pid)], { env }).catch(
    (error: { code?: unknown }) => (error.code === 1 ? { stdout: '' } : Promise.reject(error)),
  );
  const [, state, started] = /^\s*(\S+)\s+(.*\S)/.exec(stdout) ?? [];
  return state?.startsWith('Z') ? undefined : started;
}

/** When a living process started. With its pid, this tells it from a later process that was given the same pid. */
export const startOf = process.platform === 'linux' ? fromProc : fromPs;
