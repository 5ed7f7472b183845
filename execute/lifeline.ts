import { spawn, type ChildProcess, type IOType } from 'node:child_process';
import type { Socket } from 'node:net';

export interface TiedOptions {
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  /** Standard input, output and error; by default, none and two pipes. */
  readonly stdio?: readonly [IOType | number, IOType | number, IOType | number];
  /** How long the program may take to stop when Headroom has died, before it is killed. */
  readonly graceSeconds?: number;
}

// The shell becomes the program, so its pid, signals and exit code are the program's own. A watcher stays behind in its
// process group, reading a pipe that only Headroom holds open: a line releases it, and the pipe's end kills the group.
// The watcher is forked twice, so that the program never finds a child it did not start.
const WATCH = `
grace=$1; shift
( (
  trap '' TERM INT HUP QUIT USR1 USR2
  read -r _ <&3 && exit
  kill -TERM 0
  while [ "$grace" -gt 0 ] && kill -0 $$; do sleep 1; grace=$((grace - 1)); done
  kill -KILL 0
) </dev/null >/dev/null 2>&1 & )
exec "$@" 3<&-`;

/**
 * Starts a program that ends when this process does, even by `kill -9`, and takes its own children with it. It leads
 * a process group, so Ctrl-C does not reach it. A program that cannot be found exits with 127.
 */
export function spawnTied(program: string, args: readonly string[], options: TiedOptions = {}): ChildProcess {
  const { cwd, env, stdio = ['ignore', 'pipe', 'pipe'], graceSeconds = 5 } = options;
  const child = spawn('/bin/sh', ['-c', WATCH, 'headroom', String(graceSeconds), program, ...args], {
    cwd,
    env,
    detached: true,
    stdio: [...stdio, 'pipe'],
  });
  const lifeline = child.stdio[3] as Socket | null | undefined;
  // The watcher is already gone if the whole group was killed.
  lifeline?.on('error', () => {}).unref();
  child.once('exit', () => lifeline?.end('\n'));
  return child;
}

/** Signals a program and all that it started. False if they are gone. */
export function signalGroup(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(-pid, signal);
  } catch (error) {
    // macOS answers EPERM for a group in which only zombies remain.
    if (['ESRCH', 'EPERM'].includes((error as NodeJS.ErrnoException).code!)) return false;
    throw error;
  }
}
