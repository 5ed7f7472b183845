import { concatBatches, isText, type Batch, type TextColumn } from '../../analyze/cql/batch.js';
import type { StreamLog } from '../log/stream-log.js';
import { isStored, storedStreams } from '../model/streams.js';
import { DAY_MS } from '../model/time.js';
import { moveCursor, readCursor } from '../store/cursors.js';
import { exclusively, type Database } from '../store/database.js';
import { inKeyOrder, splitBy, timesOf } from './arrange.js';
import { looseShard, chunkOf, historyCursor, historyTables, replaceChunks, shardOf, type ChunkRow } from './chunks.js';
import { decodeChunk } from './codec.js';

const FLUSH_WEIGHT = 300_000;
const CHARACTERS_A_ROW = 25;
const FLUSH_LOOSE_CHUNKS = 2000;

/** Stores rows that never were in the log. Call it in the transaction that records how far their maker has read. */
export async function addDerivedRows(
  db: Database,
  stream: string,
  batches: readonly Batch[],
  now: number,
  partition = 0,
): Promise<void> {
  const batch = concatBatches(batches);
  if (batch.length > 0) await replaceChunks(db, [], [chunkOf(stream, 'loose', looseShard(partition), batch, now)]);
}

function recentChunks(stream: string, batches: readonly Batch[], now: number): ChunkRow[] {
  const key = storedStreams[stream]?.key;
  const all = inKeyOrder(batches, key);
  const keys = key === undefined ? undefined : (all.columns[key] as TextColumn);
  const shards = (keys?.dictionary ?? [stream]).map(shardOf);
  return [...splitBy(all, (row) => shards[keys?.codes[row] ?? 0]!)].flatMap(([shard, rows]) => {
    const days = splitBy(rows, (row) => Math.floor(timesOf(rows)[row]! / DAY_MS));
    return [...days.values()].map((day) => chunkOf(stream, 'recent', shard, day, now));
  });
}

/** In rows of numbers. Long messages count for many, so that a flush of them takes no more memory than any other. */
function weightOf(stream: string, { length, columns }: Batch): number {
  let characters = 0;
  for (const [name, column] of Object.entries(columns)) {
    if (!column || !isText(column) || name === storedStreams[stream]?.key) continue;
    for (const text of column.dictionary) characters += text.length;
  }
  return length + characters / CHARACTERS_A_ROW;
}

/** Moves rows from the log into chunks, committing them with the position they reach. True if more are waiting. */
export async function flushHistory(db: Database, log: StreamLog, now: number, partition = 0): Promise<boolean> {
  const byStream = new Map<string, Batch[]>();
  let weight = 0;
  const add = (stream: string, batch: Batch): void => {
    if (!isStored(stream)) return;
    byStream.getOrInsert(stream, []).push(batch);
    weight += weightOf(stream, batch);
  };

  const loose = await historyTables(db)
    .selectFrom('chunks')
    .select(['id', 'stream', 'data'])
    .where('stream', 'in', Object.keys(storedStreams))
    .where('tier', '=', 'loose')
    .where('shard', '=', looseShard(partition))
    .orderBy('id')
    .limit(FLUSH_LOOSE_CHUNKS)
    .execute();
  const merged: number[] = [];
  for (const { id, stream, data } of loose) {
    if (weight >= FLUSH_WEIGHT) break;
    add(stream, decodeChunk(data));
    merged.push(id);
  }

  const cursor = historyCursor(partition);
  const start = await readCursor(db, cursor);
  let position = start;
  do {
    const page = await log.read(partition, position);
    if (page.length === 0) break;
    for (const { entry } of page) if ('batch' in entry) add(entry.stream, entry.batch);
    position = page.at(-1)!.position;
  } while (weight < FLUSH_WEIGHT);

  const chunks = [...byStream].flatMap(([stream, batches]) => recentChunks(stream, batches, now));
  await exclusively(db, cursor, async (transaction) => {
    // An earlier flush that seemed to fail may have committed since.
    if ((await readCursor(transaction, cursor)) !== start) return;
    await replaceChunks(transaction, merged, chunks);
    await moveCursor(transaction, cursor, position);
  });
  return weight >= FLUSH_WEIGHT || merged.length === FLUSH_LOOSE_CHUNKS;
}
