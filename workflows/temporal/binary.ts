import { accessSync, constants, mkdirSync, mkdtempSync, renameSync, rmSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { execa } from 'execa';
import type { Logger } from '../../knowledge/model/logger.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';

const PINNED_VERSION = 'v1.7.0';
const INSTALL_TIMEOUT_MS = 600_000;

export interface BinarySearch {
  readonly configured?: string;
  readonly logger: Logger;
  readonly env?: NodeJS.ProcessEnv;
  /** Puts the program in the given folder and returns its path. */
  readonly download?: (folder: string, logger: Logger) => Promise<string>;
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

const onPath = (name: string, env: NodeJS.ProcessEnv): string | undefined =>
  (env.PATH ?? '')
    .split(path.delimiter)
    .filter(Boolean)
    .map((folder) => path.resolve(folder, name))
    .find(isProgram);

async function installFromCondaForge(installer: string, folder: string): Promise<string> {
  const prefix = path.join(folder, 'conda');
  const args = ['create', '--quiet', '--yes', '--prefix', prefix, '--channel', 'conda-forge', 'temporalio-cli'];
  const { failed, stderr, shortMessage } = await execa(installer, args, { timeout: INSTALL_TIMEOUT_MS, reject: false });
  if (failed) throw new Error(stderr.trim().split('\n').at(-1) || shortMessage);
  return path.join(prefix, 'bin', 'temporal');
}

/** The SDK downloads only as part of starting a server, so one is started and stopped. */
async function downloadWithSdk(folder: string, logger: Logger): Promise<string> {
  const runtime = (await import('./runtime.js')).temporalRuntime(logger);
  const server = await runtime.createEphemeralServer({
    type: 'dev-server',
    exe: {
      type: 'cached-download',
      downloadDir: folder,
      version: PINNED_VERSION,
      ttl: INSTALL_TIMEOUT_MS,
      sdkName: 'sdk-typescript',
      sdkVersion: 'unused with a pinned version',
    },
    namespace: 'default',
    ip: '127.0.0.1',
    port: null,
    uiPort: null,
    dbFilename: null,
    ui: false,
    log: { format: 'json', level: 'never' },
    extraArgs: [],
    startupTimeout: 60_000,
  });
  await runtime.shutdownEphemeralServer(server);
  return path.join(folder, `temporal-${PINNED_VERSION}`);
}

/** The `temporal` program: as configured, on PATH, in the user's cache, from conda-forge, or downloaded. */
export async function findTemporalBinary(search: BinarySearch): Promise<string> {
  const { configured, logger, env = process.env, download = downloadWithSdk } = search;
  if (configured !== undefined) {
    if (isProgram(configured)) return path.resolve(configured);
    throw new UserError(`${configured} is not a program; set HEADROOM_TEMPORAL_BINARY to Temporal's, or unset it.`);
  }
  const cache = path.join(env.XDG_CACHE_HOME || path.join(homedir(), '.cache'), 'headroom');
  const cached = path.join(cache, 'temporal');
  const found = onPath('temporal', env) ?? (isProgram(cached) ? cached : undefined);
  if (found) return found;

  const installer = ['micromamba', 'mamba', 'conda'].map((name) => onPath(name, env)).find(Boolean);
  const sources: [string, (folder: string) => Promise<string>][] = [
    ["Temporal's download site", (folder) => download(folder, logger)],
  ];
  if (installer) sources.unshift(['conda-forge', (folder) => installFromCondaForge(installer, folder)]);

  const failures: string[] = [];
  for (const [source, install] of sources) {
    logger.info({ cache }, `Getting Temporal from ${source}; this happens once.`);
    let scratch: string | undefined;
    try {
      mkdirSync(cache, { recursive: true });
      scratch = mkdtempSync(path.join(cache, 'installing-'));
      // The rename is atomic, so an interrupted or concurrent install never leaves half a program.
      renameSync(await install(scratch), cached);
      return cached;
    } catch (error) {
      failures.push(`${source}: ${messageOf(error)}`);
    } finally {
      if (scratch) rmSync(scratch, { recursive: true, force: true });
    }
  }
  throw new UserError(
    `Temporal's program was not found, and could not be fetched (${failures.join('; ')}). Install the Temporal CLI ` +
      'so that `temporal` is on PATH (for example `brew install temporal`), or set TEMPORAL_ADDRESS to a running cluster.',
    'unavailable',
  );
}
