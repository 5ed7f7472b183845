import { sql } from 'kysely';
import { concatBatches, filterRows, type Batch, type TextColumn } from '../../analyze/cql/batch.js';
import type { LogRecord, StreamLog } from '../log/stream-log.js';
import { isStored, storedStreams } from '../model/streams.js';
import { HOUR_MS } from '../model/time.js';
import { UserError } from '../model/user-error.js';
import { suggest } from '../site/suggest.js';
import { readCursor } from '../store/cursors.js';
import type { Database } from '../store/database.js';
import { listPartitions } from '../store/partitions.js';
import { inTimeOrder, timesOf } from './arrange.js';
import { looseShard, fineStepMs, historyCursor, historyTables, shardOf, SHARDS, type Tier } from './chunks.js';
import { decodeChunk } from './codec.js';
import { rollUp } from './rollup.js';

export interface HistoryQuery {
  readonly stream: string;
  /** Rows in [from, to). */
  readonly from: number;
  readonly to: number;
  /** Only these servers, sources or services. */
  readonly keys?: readonly string[];
  /**
   * Gives a row a step for each key, stamped with the step's start: each measure's mean, its peak as `NAME_max`, and
   * `rows`. Multiples of an hour, of five minutes, and for `services` of a minute, read roll-ups, which are quicker and
   * are kept longer than raw rows.
   */
  readonly stepMs?: number;
}

interface Extent {
  readonly first: number;
  readonly last: number;
  readonly rows: number;
}

/** For each partition, the records that had not reached the chunks. */
type Tails = readonly (readonly LogRecord[])[];

const SLICE_ROWS = 500_000;

function tiersFor({ stream, stepMs }: HistoryQuery): Tier[] {
  const fine = fineStepMs[stream];
  const sealed = !stepMs || !fine || stepMs % fine !== 0 ? 'raw' : stepMs % HOUR_MS === 0 ? 'hourly' : 'fine';
  return ['loose', 'recent', sealed];
}

const rowsWithin = (extents: readonly Extent[], from: number, to: number): number =>
  extents.reduce(
    (sum, { first, last, rows }) =>
      sum + (rows * Math.max(0, Math.min(last + 1, to) - Math.max(first, from))) / (last + 1 - first),
    0,
  );

/** Cuts a span at multiples of `unit` into pieces that each fit in memory. */
function* slices(extents: readonly Extent[], from: number, to: number, unit: number): Generator<[number, number]> {
  const within = extents.filter(({ first, last }) => first < to && last >= from);
  const middle = Math.floor((from + to) / 2 / unit) * unit;
  if (middle <= from || rowsWithin(within, from, to) <= SLICE_ROWS) return yield [from, to];
  yield* slices(within, from, middle, unit);
  yield* slices(within, middle, to, unit);
}

/** Reads stored rows. A row can be read as soon as it is acknowledged, since the log's tail is read too. */
export class History {
  constructor(
    private readonly db: Database,
    private readonly log: StreamLog,
  ) {}

  /** Batches in time order, each of a bounded size. */
  async *read(query: HistoryQuery): AsyncGenerator<Batch> {
    const { stream, stepMs } = query;
    if (!isStored(stream)) {
      throw new UserError(
        `There is no stored stream "${stream}"; ${suggest(stream, Object.keys(storedStreams))}`,
        'missing',
      );
    }
    const unit = stepMs ?? 1;
    const aligned = { ...query, from: Math.floor(query.from / unit) * unit, to: Math.ceil(query.to / unit) * unit };
    const partitions = await listPartitions(this.db);
    const tails = await Promise.all(partitions.map((partition) => this.tail(partition, stream)));
    for (const [from, to] of slices(await this.extents(aligned, partitions), aligned.from, aligned.to, unit)) {
      const batches = await this.readSlice({ ...query, from, to }, tails);
      if (batches.length > 0) yield inTimeOrder(stepMs ? rollUp(batches, stepMs) : concatBatches(batches));
    }
  }

  /** For a query that is known to be small, such as one chart's. A column with no value is left out. */
  async readAll(query: HistoryQuery): Promise<Batch> {
    const batches: Batch[] = [];
    for await (const batch of this.read(query)) batches.push(batch);
    return batches.length === 1 ? batches[0]! : concatBatches(batches);
  }

  /** About how many rows a query would decode. */
  async estimateRows(query: HistoryQuery): Promise<number> {
    return rowsWithin(await this.extents(query, await listPartitions(this.db)), query.from, query.to);
  }

  private chunksFor(query: HistoryQuery, partitions: readonly number[]) {
    const shards = query.keys ? new Set(query.keys.map(shardOf)) : Array(SHARDS).keys();
    return historyTables(this.db)
      .selectFrom('chunks')
      .where('stream', '=', query.stream)
      .where('tier', 'in', tiersFor(query))
      .where('shard', 'in', [...partitions.map(looseShard), ...shards])
      .where('last', '>=', query.from)
      .where('first', '<', query.to);
  }

  private extents(query: HistoryQuery, partitions: readonly number[]): Promise<Extent[]> {
    return this.chunksFor(query, partitions).select(['first', 'last', 'rows']).execute();
  }

  private async tail(partition: number, stream: string): Promise<LogRecord[]> {
    const records: LogRecord[] = [];
    let page = await this.log.read(partition, await readCursor(this.db, historyCursor(partition)), stream);
    for (; page.length > 0; page = await this.log.read(partition, page.at(-1)!.position, stream)) records.push(...page);
    return records;
  }

  private async readSlice(query: HistoryQuery, tails: Tails): Promise<Batch[]> {
    // One statement gives the chunks and the positions they reach, so no row is missed or doubled while writers work.
    const partitions = [...tails.keys()];
    const cursors = historyTables(this.db)
      .selectFrom('cursors')
      .select(['position as id', sql<Uint8Array | null>`null`.as('data'), sql<string | null>`name`.as('cursor')])
      .where('name', 'in', partitions.map(historyCursor));
    const rows = await this.chunksFor(query, partitions)
      .select(['id', sql<Uint8Array | null>`data`.as('data'), sql<string | null>`null`.as('cursor')])
      .unionAll(cursors)
      .execute();

    const wanted = query.keys && new Set(query.keys);
    const batches: Batch[] = [];
    const add = (batch: Batch): void => {
      const times = timesOf(batch);
      const keys = wanted && (batch.columns[storedStreams[query.stream]!.key] as TextColumn);
      const isWanted = keys?.dictionary.map((key) => wanted!.has(key));
      const kept = filterRows(
        batch,
        (row) => times[row]! >= query.from && times[row]! < query.to && (!isWanted || isWanted[keys!.codes[row]!]!),
      );
      if (kept.length > 0) batches.push(kept);
    };
    for (const { data } of rows.sort((a, b) => a.id - b.id)) if (data) add(decodeChunk(data));
    for (const partition of partitions) {
      const reached = rows.find(({ cursor }) => cursor === historyCursor(partition))?.id ?? 0;
      for (const { position, entry } of tails[partition]!) if (position > reached && 'batch' in entry) add(entry.batch);
    }
    return batches;
  }
}
