import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { availableParallelism, homedir, hostname } from 'node:os';
import path from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { formatDuration } from '../../knowledge/model/format.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import { parseBytes, parseDuration, parseNumber } from '../../knowledge/site/quantities.js';
import { startAgent, type AgentSettings } from '../../monitor/agent/agent.js';
import { isHttpUrl } from './options.js';
import { printable } from './output.js';

export interface AgentOptions {
  readonly url?: string;
  readonly tokenFile?: string;
  readonly server?: string;
  readonly interval: string;
  readonly process?: string[];
  readonly pidFile?: string[];
  readonly cores?: string;
  readonly metrics?: string;
  readonly transactions?: string;
  readonly classLabel?: string;
  readonly latency?: string;
  readonly memory?: string;
  readonly users?: string;
  readonly accessLog?: string;
  readonly log?: string[];
  readonly idPattern?: string;
  readonly buffer?: string;
  readonly bufferSize: string;
}

function address(flag: string, text = ''): URL {
  if (isHttpUrl(text)) return new URL(text);
  throw new UserError(`${flag} needs an address that begins with http:// or https://.`);
}

function atLeast(least: number, value: number | undefined, advice: string): number {
  if (value !== undefined && value >= least) return value;
  throw new UserError(advice);
}

function settingsFrom(options: AgentOptions): AgentSettings {
  const { tokenFile, process: names = [], pidFile: pidFiles = [], metrics } = options;
  const url = address('--url', options.url ?? process.env.HEADROOM_URL);
  // The file is read for each post, so that a token can be replaced without a restart.
  const token = (): string => (tokenFile ? readFileSync(tokenFile, 'utf8') : (process.env.HEADROOM_TOKEN ?? '')).trim();
  if (!token()) throw new UserError('The agent needs an ingest token; set HEADROOM_TOKEN or give --token-file.');
  const selects = [options.transactions, options.latency, options.memory, options.users].some(Boolean);
  if (metrics && !selects) throw new UserError('--metrics needs to know what to read; add --transactions METRIC.');
  if (!metrics && (selects || options.classLabel))
    throw new UserError('A metric needs its endpoint; add --metrics URL.');
  const measuresProcesses = names.length + pidFiles.length > 0;
  if (options.cores && !measuresProcesses) throw new UserError('--cores applies only with --process or --pid-file.');
  const cores = atLeast(
    0.001,
    parseNumber(options.cores ?? String(availableParallelism())),
    '--cores needs a number above zero.',
  );

  const server = options.server ?? hostname().split('.')[0]!;
  const stateFolder = process.env.XDG_STATE_HOME || path.join(homedir(), '.local', 'state');
  return {
    url,
    token,
    server,
    intervalMs: atLeast(
      250,
      parseDuration(options.interval),
      '--interval needs a duration of 250ms or more, like 10s.',
    ),
    processes: measuresProcesses ? { names, pidFiles, cores } : undefined,
    endpoint: metrics ? { ...options, url: address('--metrics', metrics) } : undefined,
    accessLog: options.accessLog,
    logs: (options.log ?? []).map((file) => path.resolve(file)),
    idPattern: options.idPattern,
    bufferFolder: options.buffer ?? path.join(stateFolder, 'headroom', encodeURIComponent(`${server}@${url.host}`)),
    bufferBytes: atLeast(1e6, parseBytes(options.bufferSize), '--buffer-size needs a size of 1 MB or more.'),
    say: (message) => console.error(printable(message)),
  };
}

export async function runAgent(options: AgentOptions): Promise<void> {
  // The top compiler and a larger young heap would add a tenth to the agent's memory, for little speed.
  setFlagsFromString('--no-turbofan --semi-space-growth-factor=1');
  const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
  try {
    const settings = settingsFrom(options);
    const agent = await startAgent(settings);
    settings.say(`Sending ${settings.server} to ${settings.url.origin} every ${formatDuration(settings.intervalMs)}.`);
    await stopped;
    await agent.stop();
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(`The agent cannot run: ${messageOf(error)}`);
  }
}
