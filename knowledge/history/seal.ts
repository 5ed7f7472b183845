import { sql } from 'kysely';
import { concatBatches, type Batch } from '../../analyze/cql/batch.js';
import { storedStreams } from '../model/streams.js';
import { DAY_MS, HOUR_MS } from '../model/time.js';
import { atomically, type Database } from '../store/database.js';
import { inKeyOrder, splitBy, timesOf } from './arrange.js';
import { chunkOf, fineStepMs, historyTables, replaceChunks, SHARDS, type ChunkRow, type Tier } from './chunks.js';
import { decodeChunk } from './codec.js';
import type { Retention } from './retention.js';
import { rollUp, roundMeans } from './rollup.js';

const WEEK_MS = 7 * DAY_MS;
const SEAL_ROWS = 100_000;
/** A chunk takes more rows until it has this many, so a quiet shard has one chunk a period. */
const FULL_ROWS = 20_000;
/** The same two in stored bytes, which only long messages reach first. */
const SEAL_BYTES = 4_000_000;
const FULL_BYTES = 1_000_000;

const storedBytes = sql<number>`length(data)`;

export interface Shard {
  readonly stream: string;
  readonly shard: number;
}

const chunksIn = (db: Database, { stream, shard }: Shard, tier: Tier) =>
  historyTables(db)
    .selectFrom('chunks')
    .where('stream', '=', stream)
    .where('tier', '=', tier)
    .where('shard', '=', shard);

/** Found by a step along the index for each. */
async function streamsIn(db: Database): Promise<string[]> {
  const streams = new Set(Object.keys(storedStreams));
  for (let last: string | null = ''; last !== null;) {
    if (last) streams.add(last);
    const next = historyTables(db)
      .selectFrom('chunks')
      .select(({ fn }) => fn.min<string | null>('stream').as('stream'));
    last = (await next.where('stream', '>', last as string).executeTakeFirstOrThrow()).stream;
  }
  return [...streams];
}

/** The shards whose recent rows are an hour old, or many. */
export async function shardsToSeal(db: Database, now: number): Promise<Shard[]> {
  const shards = await historyTables(db)
    .selectFrom('chunks')
    .select(({ fn }) => ['stream', 'shard', fn.min('written').as('since'), fn.sum<number>('rows').as('rows')])
    .where('stream', 'in', await streamsIn(db))
    .where('tier', '=', 'recent')
    .groupBy(['stream', 'shard'])
    .execute();
  // Each shard has its own minute of the hour, which spreads the work.
  const hourOf = (time: number, shard: number): number => Math.floor(time / HOUR_MS - shard / SHARDS);
  return shards.filter(({ shard, since, rows }) => hourOf(now, shard) > hourOf(since, shard) || rows >= SEAL_ROWS);
}

/** Merges a shard's recent chunks into the raw tier and adds them to the roll-ups. True if more are waiting. */
export async function sealShard(db: Database, where: Shard, now: number): Promise<boolean> {
  const key = storedStreams[where.stream]?.key;
  const candidates = await chunksIn(db, where, 'recent')
    .select(['id', 'rows', storedBytes.as('bytes')])
    .orderBy('id')
    .execute();
  let share = 0;
  const last =
    candidates.find(({ rows, bytes }) => (share += Math.max(rows / (2 * SEAL_ROWS), bytes / SEAL_BYTES)) >= 1) ??
    candidates.at(-1);
  if (!last) return false;
  const recent = await chunksIn(db, where, 'recent')
    .select(['id', 'data'])
    .where('id', '<=', last.id)
    .orderBy('id')
    .execute();
  const rows = inKeyOrder(
    recent.map(({ data }) => decodeChunk(data)),
    key,
  );
  const removed = recent.map(({ id }) => id);
  const added: ChunkRow[] = [];

  const addTo = async (
    tier: Tier,
    batch: Batch,
    periodMs: number,
    join: (batches: Batch[]) => Batch,
  ): Promise<void> => {
    for (const [period, part] of splitBy(batch, (row) => Math.floor(timesOf(batch)[row]! / periodMs))) {
      const open = await chunksIn(db, where, tier)
        .select(['id', 'data'])
        .where('last', '>=', period * periodMs)
        .where('last', '<', (period + 1) * periodMs)
        .where('rows', '<=', FULL_ROWS - part.length)
        .where(storedBytes, '<', FULL_BYTES)
        .orderBy('id', 'desc')
        .limit(1)
        .executeTakeFirst();
      if (open) removed.push(open.id);
      const joined = join(open ? [decodeChunk(open.data), part] : [part]);
      added.push(chunkOf(where.stream, tier, where.shard, inKeyOrder([joined], key), now));
    }
  };

  await addTo('raw', rows, WEEK_MS, concatBatches);
  const fineMs = fineStepMs[where.stream];
  if (fineMs) {
    const fine = rollUp([rows], fineMs);
    await addTo('hourly', rollUp([fine], HOUR_MS), 4 * WEEK_MS, (batches) => roundMeans(rollUp(batches, HOUR_MS)));
    await addTo('fine', fine, WEEK_MS, (batches) => roundMeans(rollUp(batches, fineMs)));
  }
  await atomically(db, (transaction) => replaceChunks(transaction, removed, added));
  return last !== candidates.at(-1);
}

function keptFor(stream: string, tier: Tier, retention: Retention): number {
  if (stream === 'deploys' || tier === 'hourly') return retention.long_term;
  if (tier === 'fine') return stream === 'services' ? retention.long_term : retention.five_minutes;
  return retention.raw;
}

/** Drops the sealed chunks whose every row is past its retention. */
export async function expireHistory(db: Database, retention: Retention, now: number): Promise<void> {
  for (const stream of await streamsIn(db)) {
    for (const tier of ['raw', 'fine', 'hourly'] as const) {
      await historyTables(db)
        .deleteFrom('chunks')
        .where('stream', '=', stream)
        .where('tier', '=', tier)
        .where('shard', 'in', [...Array(SHARDS).keys()])
        .where('last', '<', now - keptFor(stream, tier, retention))
        .execute();
    }
  }
}
