import type { Generated } from 'kysely';
import { exclusively, inSlices, isSqlite, storeTime, type Database } from '../store/database.js';
import { claimKeys, forgetExpiredKeys, forgetKeys, sortOutRepeats } from './keys.js';
import { decodeEntry, encodeParts, firstPage, onePartition, PAGE_RECORDS } from './stream-log.js';
import type { Append, AppendOutcome, LogRecord, Router, StreamLog } from './stream-log.js';

type LogTables = {
  log: { id: Generated<number>; partition: number; received: number; topic: string; size: number; data: Uint8Array };
};

const tables = (db: Database) => db.$extendTables<LogTables>();

/** The stream log as batches in the store. */
export class SqlLog implements StreamLog {
  constructor(private readonly db: Database) {}

  append(appends: readonly Append[], now: number, route: Router = onePartition): Promise<AppendOutcome[]> {
    const write = async (db: Database): Promise<AppendOutcome[]> => {
      const { outcomes, entries, claims } = await sortOutRepeats(db, appends);
      await claimKeys(db, claims, now);
      const received = storeTime(db, now);
      const rows = encodeParts(entries, route).map((part) => ({ ...part, received, size: part.data.length }));
      for (const slice of inSlices(rows)) await tables(db).insertInto('log').values(slice).execute();
      return outcomes;
    };
    const isOneStatement = isSqlite(this.db) && appends.length < 100 && appends.every(({ once }) => !once);
    // One writer at a time, so that positions become visible in order.
    return isOneStatement ? write(this.db) : exclusively(this.db, 'log', write);
  }

  async read(partition: number, after: number, stream?: string): Promise<LogRecord[]> {
    let next = tables(this.db)
      .selectFrom('log')
      .where('partition', '=', partition)
      .where('id', '>', after)
      .orderBy('id');
    if (stream !== undefined) next = next.where('topic', '=', stream);
    const last = firstPage(await next.select(['id', 'size']).limit(PAGE_RECORDS).execute()).at(-1);
    if (!last) return [];
    const rows = await next.select(['id', 'received', 'data']).where('id', '<=', last.id).execute();
    // The whole page may have been trimmed between the two queries.
    if (rows.length === 0) return this.read(partition, last.id, stream);
    return rows.map(({ id, received, data }) => ({ position: id, received, entry: decodeEntry(data) }));
  }

  forget(keys: readonly string[]): Promise<void> {
    return forgetKeys(this.db, keys);
  }

  async trim(partition: number, through: number, now: number): Promise<void> {
    await tables(this.db).deleteFrom('log').where('partition', '=', partition).where('id', '<=', through).execute();
    if (partition === 0) await forgetExpiredKeys(this.db, now);
  }

  async close(): Promise<void> {}
}
