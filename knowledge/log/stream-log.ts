import { deserialize, serialize } from 'node:v8';
import { concatBatches, type Batch } from '../../analyze/cql/batch.js';
import type { ServerState } from '../model/server-state.js';
import type { SiteSource } from '../site/source.js';

/** Everything that the analysis depends on is an entry, so a replay gives the same findings. */
export type LogEntry =
  | { readonly kind: 'rows'; readonly stream: string; readonly batch: Batch }
  /** Past rows, for history alone. */
  | { readonly kind: 'backfill'; readonly stream: string; readonly batch: Batch }
  | { readonly kind: 'tick' }
  | { readonly kind: 'started' }
  /** It was acknowledged, but the log's server no longer has it. Its record has no time. */
  | { readonly kind: 'lost' }
  /** With one partition unless it says otherwise. */
  | { readonly kind: 'site'; readonly source: SiteSource; readonly partitions?: number }
  | { readonly kind: 'servers'; readonly changed: readonly ServerState[]; readonly removed: readonly string[] };

export interface LogRecord {
  readonly position: number;
  readonly received: number;
  readonly entry: LogEntry;
}

export interface Append {
  readonly entry: LogEntry;
  /** An entry whose key was logged in the last day is left out. The fingerprint tells a retry from a reused key. */
  readonly once?: { readonly key: string; readonly fingerprint: number };
}

export type AppendOutcome = 'logged' | 'repeated' | 'key-reused';

/** Each partition's part of an entry. */
export type Router = (entry: LogEntry) => Iterable<readonly [partition: number, part: LogEntry]>;

export const onePartition: Router = (entry) => [[0, entry]];

export interface StreamLog {
  /**
   * Resolves when the entries are durable, in all of their partitions or in none. A log that several nodes share stamps
   * them by its server's clock, not by `now`.
   */
  append(appends: readonly Append[], now: number, route?: Router): Promise<AppendOutcome[]>;
  /** The next few megabytes of records, of one stream if it is named; none at the end. */
  read(partition: number, after: number, stream?: string): Promise<LogRecord[]>;
  /** Drops the records up to a position, and the keys that have expired. */
  trim(partition: number, through: number, now: number): Promise<void>;
  /** Drops keys before they expire. */
  forget(keys: readonly string[]): Promise<void>;
  close(): Promise<void>;
}

export const PAGE_RECORDS = 1000;
const PAGE_BYTES = 4_000_000;

/** As many of the records as make a page. */
export function firstPage<Sized extends { readonly size: number }>(records: readonly Sized[]): Sized[] {
  let bytes = 0;
  return records.filter(({ size }) => (bytes += size) - size < PAGE_BYTES);
}

export interface EncodedPart {
  readonly partition: number;
  readonly topic: string;
  readonly data: Uint8Array;
}

const topicOf = (entry: LogEntry): string => ('stream' in entry ? entry.stream : `.${entry.kind}`);

export const encodeParts = (entries: readonly LogEntry[], route: Router): EncodedPart[] =>
  entries.flatMap((entry) =>
    Array.from(route(entry), ([partition, part]) => ({ partition, topic: topicOf(part), data: serialize(part) })),
  );

export const decodeEntry = (data: Uint8Array): LogEntry => deserialize(data);

const SMALL_BATCH_ROWS = 500;

/** Joins neighbouring small batches of a stream, so that ten thousand agents do not make ten thousand records. */
export function joinSmallEntries(entries: readonly LogEntry[]): LogEntry[] {
  const runs: LogEntry[][] = [];
  const openRuns = new Map<string, LogEntry[]>();
  for (const entry of entries) {
    const isSmall = entry.kind === 'rows' && entry.batch.length < SMALL_BATCH_ROWS && entry.stream !== 'points';
    const run = isSmall ? openRuns.get(entry.stream) : undefined;
    if (run) run.push(entry);
    else runs.push([entry]);
    if (!isSmall) openRuns.clear();
    else if (!run) openRuns.set(entry.stream, runs.at(-1)!);
  }
  return runs.map((run) => {
    const batches = run.flatMap((entry) => ('batch' in entry ? [entry.batch] : []));
    return batches.length > 1 ? { ...run[0]!, batch: concatBatches(batches) } : run[0]!;
  });
}
