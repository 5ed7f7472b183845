import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageOf } from '../../knowledge/model/user-error.js';
import { idIn, messageFromLine } from '../messages/line.js';
import { compilePattern } from '../metrics/labels.js';
import { AccessLog } from './access-log.js';
import { Endpoint, type EndpointSettings } from './endpoint.js';
import { Notices } from './notices.js';
import { Sender } from './sender.js';
import { parcelOf, Spool, type LogPositions } from './spool.js';
import { Tail } from './tail.js';
import { machineSampler, processSampler, type ProcessChoice } from './usage.js';

export interface AgentSettings {
  readonly url: URL;
  readonly token: () => string;
  readonly server: string;
  readonly intervalMs: number;
  /** Without it, the whole machine. */
  readonly processes?: ProcessChoice;
  readonly endpoint?: EndpointSettings;
  readonly accessLog?: string;
  readonly logs: readonly string[];
  readonly idPattern?: string;
  readonly bufferFolder: string;
  readonly bufferBytes: number;
  readonly say: (message: string) => void;
}

const LOG_POLL_MS = 1000;

/** More digits would be noise, which costs room in history. */
const rounded = (value: number | undefined, digits: number): number | undefined =>
  value === undefined ? undefined : Number(value.toFixed(digits));

function idFinder(source: string): (line: string) => string | null {
  const pattern = compilePattern(source);
  return (line) => {
    const matcher = pattern.matcher(line);
    return matcher.find() ? matcher.group(Math.min(1, pattern.groupCount())) : null;
  };
}

/** Runs `work` every `periodMs`, never twice at once and never twice in quick succession. Returns how to stop. */
function repeat(periodMs: number, work: () => Promise<void>): () => Promise<void> {
  let timer: NodeJS.Timeout;
  let isStopped = false;
  let due = performance.now();
  const run = async (): Promise<void> => {
    await work();
    do due += periodMs;
    while (due < performance.now() + periodMs / 4);
    if (!isStopped) timer = setTimeout(() => (running = run()), due - performance.now());
  };
  let running = run();
  return () => {
    isStopped = true;
    clearTimeout(timer);
    return running;
  };
}

/** Samples, tails and posts until it is stopped. */
export async function startAgent(settings: AgentSettings): Promise<{ stop(): Promise<void> }> {
  const { server, intervalMs } = settings;
  const notices = new Notices(settings.say);
  const endpoint = settings.endpoint && new Endpoint(settings.endpoint);
  const findId = settings.idPattern === undefined ? idIn : idFinder(settings.idPattern);
  const spool = new Spool(settings.bufferFolder, settings.bufferBytes);
  const sender = new Sender(settings.url, settings.token, spool, notices);
  const readUsage = settings.processes ? processSampler(settings.processes) : await machineSampler();
  const accessLog = settings.accessLog === undefined ? undefined : new AccessLog(settings.accessLog);
  const tails = new Map(settings.logs.map((file) => [file, new Tail(file, spool.positions[file])]));
  const positions = (): LogPositions => Object.fromEntries([...tails].map(([file, tail]) => [file, tail.state()]));
  spool.savePositions(positions());

  /** One source's trouble never silences the others. */
  async function attempt<T>(what: string, work: () => T | Promise<T>): Promise<T | undefined> {
    try {
      const result = await work();
      notices.clear(what, `${what} works again.`);
      return result;
    } catch (error) {
      notices.raise(what, `${what} fails: ${messageOf(error)}.`);
      return undefined;
    }
  }

  let isPrimed = false;
  async function sample(): Promise<void> {
    const time = Date.now();
    const usage = await attempt(
      'Measuring',
      async () => (await readUsage()) ?? Promise.reject(new Error('the process is not running')),
    );
    const logged = await attempt(
      'Reading the access log',
      () => accessLog && (accessLog.read(performance.now()) ?? Promise.reject(new Error('there is no such file'))),
    );
    const scraped = usage && (await attempt('Reading the metrics endpoint', () => endpoint?.scrape(0.7 * intervalMs)));
    if (scraped?.unmatched.length) notices.raise('series', `No series matches ${scraped.unmatched.join(' or ')}.`);
    else if (scraped) notices.clear('series', 'Every selector now matches a series.');
    const wasPrimed = isPrimed;
    isPrimed = usage !== undefined;
    // A stopped process sends nothing, since zeros would read as an idle server. Rates need two readings.
    if (!usage || !wasPrimed) return sender.send();

    const { cpu, memory, transactions, latency, users } = {
      ...usage,
      users: undefined,
      ...logged,
      ...scraped?.measures,
    };
    const row = {
      time,
      server,
      transactions: rounded(transactions, 3),
      cpu: rounded(cpu, 2),
      memory,
      latency: rounded(latency, 6),
      users,
    };
    const classes = [...(scraped?.classes ?? [])].map(([name, load]) => ({
      time,
      server,
      class: name,
      transactions: rounded(load, 3),
    }));
    sender.send(parcelOf('samples', [row]), ...(classes.length > 0 ? [parcelOf('classes', classes)] : []));
    if (spool.dropped > 0) notices.raise('full', 'The buffer is full, so the oldest data are being dropped.');
  }

  async function forward(file: string): Promise<void> {
    const until = performance.now() + LOG_POLL_MS;
    while (performance.now() < until) {
      const tail = tails.get(file)!;
      const before = tail.state();
      const messages = tail.read().map((line) => messageFromLine(line, server, Date.now(), findId));
      if (messages.length === 0) break;
      try {
        spool.add(parcelOf('messages', messages), positions());
      } catch (error) {
        tail.close();
        tails.set(file, new Tail(file, before));
        throw error;
      }
      sender.send();
      await nextTurn();
    }
    if (!tails.get(file)!.exists) throw new Error('there is no such file yet');
  }

  const stops = [repeat(intervalMs, () => attempt('Buffering', sample))];
  for (const file of tails.keys())
    stops.push(repeat(LOG_POLL_MS, () => attempt(`Following ${file}`, () => forward(file))));

  return {
    async stop() {
      await Promise.all(stops.map((stop) => stop()));
      await sender.stop();
      for (const source of [...tails.values(), accessLog]) source?.close();
    },
  };
}
