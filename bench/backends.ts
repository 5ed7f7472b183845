// Real PostgreSQL, NATS and Temporal on loopback, for the cluster's tests and benchmarks. Each takes an empty folder.
import { execFileSync, spawn, type ChildProcess, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, readdirSync } from 'node:fs';
import { connect } from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { connectToTemporal } from '../workflows/temporal/connection.js';

// Debian keeps PostgreSQL's server programs off the PATH.
const DEBIAN_POSTGRES = '/usr/lib/postgresql';
if (existsSync(DEBIAN_POSTGRES))
  process.env.PATH += path.delimiter + path.join(DEBIAN_POSTGRES, readdirSync(DEBIAN_POSTGRES).at(-1)!, 'bin');

const START_ATTEMPTS = 3;

export interface Backend {
  pid(): number;
  start(): Promise<void>;
  /** As a crash would. */
  stop(): Promise<void>;
}

async function startBackend(
  [program, ...args]: readonly string[],
  probe: () => Promise<unknown>,
  options: SpawnOptions & { readonly killSignal?: NodeJS.Signals } = {},
): Promise<Backend> {
  let child: ChildProcess;
  const kill = (): boolean => child.kill(options.killSignal ?? 'SIGKILL');
  const answers = (): Promise<boolean> =>
    probe().then(
      () => true,
      () => false,
    );
  const backend: Backend = {
    pid: () => child.pid!,
    async start() {
      let output = '';
      // Temporal picks further ports by itself, and ends if one is taken meanwhile.
      for (let attempt = 0; attempt < START_ATTEMPTS; attempt++) {
        child = spawn(program!, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
        child.stderr!.on('data', (chunk) => (output = (output + chunk).slice(-4000)));
        for (const deadline = Date.now() + 120_000; child.exitCode === null && Date.now() < deadline; await sleep(100))
          if (await answers()) return;
        await backend.stop();
      }
      throw new Error(`${program} did not start: ${output}`);
    },
    stop: async () => void (kill() && (await once(child, 'exit'))),
  };
  process.prependOnceListener('exit', kill);
  await backend.start();
  return backend;
}

export async function startPostgres(
  folder: string,
  port: number,
): Promise<Backend & { newDatabase(): Promise<string> }> {
  // It refuses to run as root.
  const idOf = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  const user = process.getuid!() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  execFileSync('initdb', ['-D', folder, '-U', 'headroom', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'], {
    ...user,
    cwd: folder,
  });
  const urlOf = (database: string): string => `postgres://headroom@127.0.0.1:${port}/${database}`;
  async function run(statement: string): Promise<void> {
    const client = new pg.Client(urlOf('postgres'));
    await client.connect();
    await client.query(statement).finally(() => client.end());
  }
  const command = ['postgres', '-D', folder, '-p', String(port), '-h', '127.0.0.1', '-k', '', '-N', '200'];
  let databases = 0;
  return {
    ...(await startBackend(command, () => run('select 1'), { ...user, cwd: folder, killSignal: 'SIGQUIT' })),
    async newDatabase() {
      const name = `headroom${++databases}`;
      await run(`create database ${name}`);
      return urlOf(name);
    },
  };
}

export async function startNats(folder: string, port: number): Promise<Backend & { url: string }> {
  const command = [
    ...['nats-server', '--jetstream', '--store_dir', folder, '--addr', '127.0.0.1', '--port', String(port)],
    ...['--user', 'headroom', '--pass', 'p@ss'],
  ];
  async function accepts(): Promise<void> {
    const socket = connect(port, '127.0.0.1');
    await once(socket, 'connect');
    socket.destroy();
  }
  return { ...(await startBackend(command, accepts)), url: `nats://headroom:p%40ss@127.0.0.1:${port}` };
}

export async function startTemporal(folder: string, port: number): Promise<Backend & { address: string }> {
  const address = `127.0.0.1:${port}`;
  const command = [
    ...['temporal', 'server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port)],
    ...['--db-filename', path.join(folder, 'temporal.db'), '--sqlite-pragma', 'journal_mode=WAL'],
    ...['--dynamic-config-value', 'frontend.enableServerVersionCheck=false', '--log-level', 'error'],
  ];
  const answers = async (): Promise<void> => (await connectToTemporal({ address })).client.connection.close();
  return { ...(await startBackend(command, answers)), address };
}
