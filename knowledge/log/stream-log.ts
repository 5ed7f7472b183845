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
  | { readonly kind: 'site'; readonly source: SiteSource }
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

export interface StreamLog {
  /** Resolves when the entries are durable. */
  append(appends: readonly Append[], received: number): Promise<AppendOutcome[]>;
  /** The next few megabytes of records, of one stream if it is named; none at the end. */
  read(after: number, stream?: string): Promise<LogRecord[]>;
  /** Drops the records up to a position, and the keys that have expired. */
  trim(through: number, now: number): Promise<void>;
}

export const KEY_LIFETIME_MS = 86_400_000;

export const topicOf = (entry: LogEntry): string => ('stream' in entry ? entry.stream : `.${entry.kind}`);
export const encodeEntry = (entry: LogEntry): Uint8Array => serialize(entry);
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
