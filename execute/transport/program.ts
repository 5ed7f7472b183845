import type { Readable } from 'node:stream';
import type { Secret } from '../../knowledge/site/secret.js';
import type { Call } from '../call.js';
import { DriverError, type Failure } from '../driver-error.js';
import { signalGroup, spawnTied } from '../lifeline.js';

export type Environment = Readonly<Record<string, string | Secret>>;

export interface Exit {
  /** Null if a signal ended it. */
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
  /** Whether the start of standard output was dropped. */
  readonly isCut: boolean;
}

const MAX_OUTPUT = 16_000_000;
const KILL_AFTER_MS = 2000;
const LAST_OUTPUT_MS = 1000;
const OWN_CREDENTIAL = /^(HEADROOM_.*(TOKEN|KEY|SECRET|PASSWORD|STORE|DATABASE)|TEMPORAL_API_KEY)/;

/** Headroom's environment less its own and the site's secrets, plus the site's settings and what the call is about. */
export async function environmentFor(call: Call, settings: Environment = {}): Promise<NodeJS.ProcessEnv> {
  const { server, service, key } = call.scope;
  const isSecret = (name: string): boolean => OWN_CREDENTIAL.test(name) || call.secrets.variables().has(name);
  const env: NodeJS.ProcessEnv = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !isSecret(name))),
    HEADROOM_SERVER: server?.name,
    HEADROOM_SERVICE: server?.service ?? service,
    HEADROOM_KEY: key,
  };
  for (const [name, value] of Object.entries(settings)) {
    env[name] = typeof value === 'string' ? call.fill.text(value) : await call.secrets.read(value);
  }
  return env;
}

function collect(stream: Readable): () => { text: string; isCut: boolean } {
  const chunks: string[] = [];
  let size = 0;
  let isCut = false;
  stream.setEncoding('utf8').on('data', (chunk: string) => {
    size += chunk.length;
    chunks.push(chunk);
    for (; size > MAX_OUTPUT; isCut = true) size -= chunks.shift()!.length;
  });
  return () => ({ text: chunks.join(''), isCut });
}

/** Runs a program in the site's folder to its end. If the call is cut short, the program and its children are ended. */
export async function runProgram(call: Call, command: readonly string[], settings?: Environment): Promise<Exit> {
  const [program, ...args] = command as [string, ...string[]];
  const env = await environmentFor(call, settings);
  call.signal.throwIfAborted();
  const child = spawnTied(program, args, { cwd: call.path('.'), env, graceSeconds: 1 });
  const [stdout, stderr] = [collect(child.stdout!), collect(child.stderr!)];
  const stop = (): void => {
    if (child.pid === undefined || !signalGroup(child.pid, 'SIGTERM')) return;
    setTimeout(() => signalGroup(child.pid!, 'SIGKILL'), KILL_AFTER_MS).unref();
  };
  call.signal.addEventListener('abort', stop);
  const code = await new Promise<number | null>((resolve, reject) => {
    child.once('error', reject).once('close', resolve);
    // A daemon that the program left behind may hold its output open for ever.
    child.once('exit', (exitCode) => setTimeout(() => setImmediate(resolve, exitCode), LAST_OUTPUT_MS).unref());
  }).finally(() => call.signal.removeEventListener('abort', stop));
  call.signal.throwIfAborted();

  const { text, isCut } = stdout();
  const exit = { code, stdout: text, stderr: stderr().text, isCut };
  if ((code === 126 || code === 127) && exit.stderr.startsWith('headroom:')) {
    const advice = code === 127 ? 'was not found; install it, or correct its path' : 'is not executable; use chmod +x';
    throw new DriverError('refused', `the program ${program} ${advice}`);
  }
  return exit;
}

export function exitError(program: string, exit: Exit, failure: Failure): DriverError {
  const said = exit.stderr.trim() || exit.stdout.trim();
  const ended = exit.code === null ? 'was killed' : `exited with ${exit.code}`;
  return new DriverError(failure, `${program} ${ended}${said && `: ${said}`}`);
}

/** What one of the site's commands prints. Such commands observe or may be repeated, so a failure is worth a retry. */
export async function outputOf(call: Call, templates: readonly string[], settings?: Environment): Promise<string> {
  const exit = await runProgram(call, call.fill.arguments(templates), settings);
  if (exit.code !== 0) throw exitError(templates[0]!, exit, 'unavailable');
  if (exit.isCut) throw new DriverError('refused', `${templates[0]} printed more than ${MAX_OUTPUT / 1e6} MB`);
  return exit.stdout.trim();
}

/** Checks that commands could be started, without starting them. */
export async function requirePrograms(
  call: Call,
  commands: readonly (readonly string[])[],
  settings?: Environment,
): Promise<void> {
  const script = 'case $1 in */*) [ -f "$1" ] && [ -x "$1" ] ;; *) command -v "$1" ;; esac';
  for (const program of new Set(commands.map((command) => call.fill.text(command[0]!)))) {
    const { code } = await runProgram(call, ['/bin/sh', '-c', script, 'sh', program], settings);
    if (code !== 0) throw new DriverError('refused', `the program ${program} was not found, or is not executable`);
  }
}
