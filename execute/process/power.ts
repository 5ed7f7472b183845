import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, open, readFile, rename, stat, writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import { signalGroup, spawnTied } from '../lifeline.js';
import { oneAtATime } from '../one-at-a-time.js';
import type { Power } from '../ports.js';
import type { Of } from '../settings/common.js';
import type { PowerSettings } from '../settings/power.js';
import { environmentFor, requirePrograms } from '../transport/program.js';
import { startOf } from './table.js';

interface Running {
  readonly pid: number;
  readonly started: string;
  readonly stopping: boolean;
}

// The program starts only once its pid is on disk, so a crash in between leaves no process that cannot be found again.
const AFTER_A_LINE = ['-c', 'read -r _ && exec "$@" </dev/null', 'headroom'];

async function findRunning(file: string): Promise<Running | undefined> {
  const text = await readFile(file, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  if (!text) return undefined;
  const [pid = '', started, stopping] = text.split('\n');
  if (!/^[1-9]\d*$/.test(pid) || !started) {
    throw new DriverError('refused', `${file} was not written by Headroom; give "pid_file" a path of its own`);
  }
  return started === (await startOf(Number(pid))) ? { pid: Number(pid), started, stopping: !!stopping } : undefined;
}

async function record(file: string, { pid, started, stopping }: Running): Promise<void> {
  await mkdir(path.dirname(file), { recursive: true });
  await writeFile(`${file}.new`, `${pid}\n${started}\n${stopping ? 'stopping\n' : ''}`);
  await rename(`${file}.new`, file);
}

export function processPower(settings: Of<PowerSettings, 'process'>, call: Call): Power {
  const pidFile = call.path(settings.pid_file);
  const cwd = call.path(settings.cwd ?? '.');

  async function probe(): Promise<void> {
    if (!(await stat(cwd).catch(() => undefined))?.isDirectory()) {
      throw new DriverError('refused', `"cwd" names ${cwd}, which is not a folder`);
    }
    const program = settings.command[0]!;
    await requirePrograms(call, [[program.includes('/') ? path.resolve(cwd, program) : program]], settings.env);
  }

  async function spawnWaiting(): Promise<ChildProcess> {
    const args = [...AFTER_A_LINE, ...call.fill.arguments(settings.command)];
    const env = await environmentFor(call, settings.env);
    const logFile = call.path(settings.log);
    await mkdir(path.dirname(logFile), { recursive: true });
    const log = await open(logFile, 'a', 0o600);
    try {
      const child = settings.dies_with_headroom
        ? spawnTied('/bin/sh', args, { cwd, env, stdio: ['pipe', log.fd, log.fd] })
        : spawn('/bin/sh', args, { cwd, env, stdio: ['pipe', log.fd, log.fd], detached: true });
      await once(child, 'spawn');
      return child;
    } finally {
      await log.close();
    }
  }

  async function start(): Promise<void> {
    if (await findRunning(pidFile)) return;
    await probe();
    const child = await spawnWaiting();
    const gate = child.stdin!.on('error', () => {});
    child.unref();
    try {
      await record(pidFile, { pid: child.pid!, started: (await startOf(child.pid!)) ?? 'ended', stopping: false });
      call.signal.throwIfAborted();
      gate.write('\n');
    } finally {
      gate.end();
    }
  }

  async function stop(): Promise<void> {
    const running = await findRunning(pidFile);
    if (!running || running.stopping) return;
    if (signalGroup(running.pid, settings.stop_signal)) await record(pidFile, { ...running, stopping: true });
  }

  return {
    async state() {
      const running = await findRunning(pidFile);
      return running ? (running.stopping ? 'stopping' : 'on') : 'off';
    },
    turnOn: () => oneAtATime(pidFile, start),
    turnOff: () => oneAtATime(pidFile, stop),
    probe,
  };
}
