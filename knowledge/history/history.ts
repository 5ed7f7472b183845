import { concatBatches, filterRows, type Batch, type TextColumn } from '../../analyze/cql/batch.js';
import type { LogRecord, StreamLog } from '../log/stream-log.js';
import { storedStreams } from '../model/streams.js';
import { UserError } from '../model/user-error.js';
import { suggest } from '../site/suggest.js';
import { readCursor } from '../store/cursors.js';
import type { Database } from '../store/database.js';
import { inTimeOrder, timesOf } from './arrange.js';
import { ANY_SHARD, fineStepMs, HISTORY_CURSOR, historyTables, HOUR_MS, shardOf, SHARDS, type Tier } from './chunks.js';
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
    if (!Object.hasOwn(storedStreams, stream)) {
      throw new UserError(
        `There is no stored stream "${stream}"; ${suggest(stream, Object.keys(storedStreams))}`,
        'missing',
      );
    }
    const unit = stepMs ?? 1;
    const aligned = { ...query, from: Math.floor(query.from / unit) * unit, to: Math.ceil(query.to / unit) * unit };
    const tail = await this.tail(stream);
    for (const [from, to] of slices(await this.extents(aligned), aligned.from, aligned.to, unit)) {
      const batches = await this.readSlice({ ...query, from, to }, tail);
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
    return rowsWithin(await this.extents(query), query.from, query.to);
  }

  private chunksFor(query: HistoryQuery) {
    const shards = query.keys ? new Set(query.keys.map(shardOf)) : Array(SHARDS).keys();
    return historyTables(this.db)
      .selectFrom('chunks')
      .where('stream', '=', query.stream)
      .where('tier', 'in', tiersFor(query))
      .where('shard', 'in', [ANY_SHARD, ...shards])
      .where('last', '>=', query.from)
      .where('first', '<', query.to);
  }

  private extents(query: HistoryQuery): Promise<Extent[]> {
    return this.chunksFor(query).select(['first', 'last', 'rows']).execute();
  }

  private async tail(stream: string): Promise<LogRecord[]> {
    const records: LogRecord[] = [];
    let page = await this.log.read(await readCursor(this.db, HISTORY_CURSOR), stream);
    for (; page.length > 0; page = await this.log.read(page.at(-1)!.position, stream)) records.push(...page);
    return records;
  }

  private async readSlice(query: HistoryQuery, tail: readonly LogRecord[]): Promise<Batch[]> {
    // One statement gives the chunks and the position they reach, so no row is missed or doubled while the writer works.
    const cursor = historyTables(this.db)
      .selectFrom('cursors')
      .select((select) => select.fn.max('position').as('position'))
      .where('name', '=', HISTORY_CURSOR);
    const rows = await historyTables(this.db)
      .selectFrom(cursor.as('reached'))
      .leftJoin(this.chunksFor(query).select(['id', 'data']).as('chunk'), (join) => join.onTrue())
      .select(['reached.position', 'chunk.id', 'chunk.data'])
      .execute();

    const wanted = query.keys && new Set(query.keys);
    const batches: Batch[] = [];
    const add = (batch: Batch): void => {
      const times = timesOf(batch);
      const { dictionary, codes } = batch.columns[storedStreams[query.stream]!.key] as TextColumn;
      const isWanted = wanted && dictionary.map((key) => wanted.has(key));
      const kept = filterRows(
        batch,
        (row) => times[row]! >= query.from && times[row]! < query.to && (!isWanted || isWanted[codes[row]!]!),
      );
      if (kept.length > 0) batches.push(kept);
    };
    for (const { data } of rows.sort((a, b) => a.id! - b.id!)) if (data) add(decodeChunk(data));
    for (const { position, entry } of tail)
      if (position > (rows[0]!.position ?? 0) && 'batch' in entry) add(entry.batch);
    return batches;
  }
}
