import type { ChildProcess } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../execute/free-port.js';
import { spawnTied } from '../../execute/lifeline.js';
import type { Logger } from '../../knowledge/model/logger.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';

const HOST = '127.0.0.1';
const START_TIMEOUT_MS = 120_000;
const START_ATTEMPTS = 3;
const STOP_TIMEOUT_MS = 3000;
const RESTART_PAUSE_MS = 1000;

const dynamicConfig = {
  // The server would otherwise call its makers.
  'frontend.enableServerVersionCheck': false,
  // Timers would otherwise fire up to a second late.
  'history.timerProcessorMaxTimeShift': '"100ms"',
  // One worker polls, so more partitions only add latency.
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
};

export interface EmbeddedServer {
  readonly address: string;
  stop(): Promise<void>;
}

function launch(binary: string, database: string, port: number): ChildProcess {
  const args = ['server', 'start-dev', '--headless', '--ip', HOST, '--port', String(port), '--log-level', 'error'];
  args.push('--db-filename', database, '--sqlite-pragma', 'journal_mode=WAL');
  for (const [key, value] of Object.entries(dynamicConfig)) args.push('--dynamic-config-value', `${key}=${value}`);
  // With no grace, the database is free by the time a restarted Headroom opens it; its log makes that safe.
  return spawnTied(binary, args, { graceSeconds: 0, env: { PATH: process.env.PATH, HOME: process.env.HOME } });
}

/** The server prints its address once it serves. */
function serving(child: ChildProcess): Promise<void> {
  let complaints = '';
  child.stderr!.on('data', (chunk) => (complaints = `${complaints}${chunk}`.slice(-4000)));
  const limit = setTimeout(() => child.kill('SIGKILL'), START_TIMEOUT_MS);
  return new Promise<void>((resolve, reject) => {
    child.stdout!.on('data', (chunk) => /Server:/.test(String(chunk)) && resolve());
    child.once('error', reject);
    child.once('close', (code, signal) =>
      reject(new Error(complaints.trim().split('\n').at(-1) || `it ended with ${signal ?? `exit code ${code}`}`)),
    );
  }).finally(() => clearTimeout(limit));
}

/** Temporal's single-binary server, on loopback. It is started again if it ends, and it ends when Headroom does. */
export async function startEmbeddedServer(binary: string, dataFolder: string, logger: Logger): Promise<EmbeddedServer> {
  const database = path.join(dataFolder, 'temporal.db');
  mkdirSync(dataFolder, { recursive: true, mode: 0o700 });
  let child: ChildProcess;
  let port = 0;
  let stopping = false;

  // Another program may take the port between the probe and the start.
  for (let attempt = 1; ; attempt++) {
    try {
      port = await freePort();
      await serving((child = launch(binary, database, port)));
      break;
    } catch (error) {
      if (attempt < START_ATTEMPTS) continue;
      throw new UserError(
        `Temporal's server (${binary}, on ${database}) did not start: ${messageOf(error)}`,
        'unavailable',
      );
    }
  }

  const hasEnded = (): boolean => child.exitCode !== null || child.signalCode !== null;
  async function supervise(): Promise<void> {
    while (!stopping) {
      if (!hasEnded()) await new Promise((resolve) => child.once('close', resolve));
      if (stopping) return;
      logger.warn({ database }, "Temporal's server ended; starting it again.");
      await sleep(RESTART_PAUSE_MS);
      if (stopping) return;
      await serving((child = launch(binary, database, port))).catch((error: unknown) => {
        if (!stopping) logger.error({ database }, `Temporal's server did not start: ${messageOf(error)}`);
      });
    }
  }
  const supervising = supervise();

  return {
    address: `${HOST}:${port}`,
    async stop() {
      stopping = true;
      child.kill('SIGTERM');
      const force = setTimeout(() => child.kill('SIGKILL'), STOP_TIMEOUT_MS);
      await supervising;
      clearTimeout(force);
    },
  };
}
