import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { promisify } from 'node:util';

export interface LivingProcess {
  readonly pid: number;
  readonly parent: number;
  /** With the pid, this tells it from a later process that was given the same pid. */
  readonly started: string;
}

let bootId: string | undefined;

function fromProc(pid: number): LivingProcess[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    // The name, in brackets, may itself hold spaces and brackets.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    bootId ??= readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
    return /[ZX]/.test(fields[0]!) ? [] : [{ pid, parent: Number(fields[1]), started: `${bootId} ${fields[19]}` }];
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes((error as NodeJS.ErrnoException).code!)) return [];
    throw error;
  }
}

/** The table as `ps` gives it, on systems with no /proc. */
export async function fromPs(): Promise<LivingProcess[]> {
  const env = { ...process.env, LC_ALL: 'C', TZ: 'UTC' };
  const columns = ['pid=', 'ppid=', 'stat=', 'lstart='].flatMap((column) => ['-o', column]);
  const { stdout } = await promisify(execFile)('ps', ['-A', ...columns], { env, maxBuffer: Infinity });
  return [...stdout.matchAll(/^ *(\d+) +(\d+) +[^Z ]\S* +(.*\S)/gm)].map(([, pid, parent, started]) => ({
    pid: Number(pid),
    parent: Number(parent),
    started: started!,
  }));
}

const hasProc = process.platform === 'linux';

export async function startOf(pid: number): Promise<string | undefined> {
  return (hasProc ? fromProc(pid) : await fromPs()).find((living) => living.pid === pid)?.started;
}

export async function childrenOf(pid: number): Promise<number[]> {
  const all = hasProc ? readdirSync('/proc').map(Number).filter(Number.isInteger).flatMap(fromProc) : await fromPs();
  return all.filter(({ parent }) => parent === pid).map((child) => child.pid);
}
