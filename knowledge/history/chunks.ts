import { crc32 } from 'node:zlib';
import type { Generated } from 'kysely';
import { concatBatches, type Batch } from '../../analyze/cql/batch.js';
import { readerName, type CursorTables } from '../store/cursors.js';
import { inSlices, type Database } from '../store/database.js';
import { timeSpan } from './arrange.js';
import { encodeChunk, encodeUnpacked } from './codec.js';

/**
 * Rows move down the tiers. `loose` chunks hold what the analysis has just derived, for any key. `recent` ones hold a
 * minute or so of one shard. Sealing merges those into `raw` and adds them to the `fine` and `hourly` roll-ups.
 */
export type Tier = 'loose' | 'recent' | 'raw' | 'fine' | 'hourly';

export interface ChunkRow {
  stream: string;
  tier: Tier;
  shard: number;
  first: number;
  last: number;
  rows: number;
  written: number;
  data: Uint8Array;
}

type Tables = CursorTables & { chunks: ChunkRow & { id: Generated<number> } };

export const historyTables = (db: Database): ReturnType<typeof db.$extendTables<Tables>> => db.$extendTables<Tables>();

export const historyCursor = (partition: number): string => readerName('history', partition);
export const SHARDS = 64;
/** Stands for the shard of a partition's loose chunks, which hold any key. */
export const looseShard = (partition: number): number => -1 - partition;

export const shardOf = (key: string): number => crc32(key) % SHARDS;

/** The step of the fine roll-up, for the streams that are rolled up. */
export const fineStepMs: Readonly<Record<string, number | undefined>> = {
  samples: 300_000,
  classes: 300_000,
  services: 60_000,
};

export function chunkOf(stream: string, tier: Tier, shard: number, batch: Batch, written: number): ChunkRow {
  // Joining drops the strings that these rows do not use.
  const data = tier === 'loose' ? encodeUnpacked(batch) : encodeChunk(concatBatches([batch]));
  return { stream, tier, shard, ...timeSpan(batch), rows: batch.length, written, data };
}

/** Call it in a transaction. */
export async function replaceChunks(
  db: Database,
  removed: readonly number[],
  added: readonly ChunkRow[],
): Promise<void> {
  for (const ids of inSlices(removed)) {
    const { numDeletedRows } = await historyTables(db).deleteFrom('chunks').where('id', 'in', ids).executeTakeFirst();
    if (Number(numDeletedRows) !== ids.length) throw new Error('Another writer has merged these chunks already.');
  }
  for (const slice of inSlices(added, 100)) await historyTables(db).insertInto('chunks').values(slice).execute();
}
