import type { Generated } from 'kysely';
import { exclusively, inSlices, isSqlite, type Database } from '../store/database.js';
import {
  decodeEntry,
  encodeEntry,
  joinSmallEntries,
  KEY_LIFETIME_MS,
  topicOf,
  type Append,
  type AppendOutcome,
  type LogEntry,
  type LogRecord,
  type StreamLog,
} from './stream-log.js';

type LogTables = {
  log: { id: Generated<number>; received: number; topic: string; size: number; data: Uint8Array };
  log_keys: { key: string; fingerprint: number; received: number };
};

const tables = (db: Database) => db.withTables<LogTables>();

const PAGE_RECORDS = 1000;
const PAGE_BYTES = 4_000_000;

async function claimKeys(db: Database, appends: readonly Append[], received: number): Promise<AppendOutcome[]> {
  const known = new Map<string, number>();
  for (const keys of inSlices(appends.flatMap(({ once }) => (once ? [once.key] : [])))) {
    const rows = await tables(db)
      .selectFrom('log_keys')
      .select(['key', 'fingerprint'])
      .where('key', 'in', keys)
      .execute();
    for (const { key, fingerprint } of rows) known.set(key, fingerprint);
  }
  const claimed: LogTables['log_keys'][] = [];
  const outcomes = appends.map(({ once }): AppendOutcome => {
    if (!once) return 'logged';
    if (known.has(once.key)) return known.get(once.key) === once.fingerprint ? 'repeated' : 'key-reused';
    known.set(once.key, once.fingerprint);
    claimed.push({ ...once, received });
    return 'logged';
  });
  for (const slice of inSlices(claimed)) await tables(db).insertInto('log_keys').values(slice).execute();
  return outcomes;
}

async function insertEntries(db: Database, entries: readonly LogEntry[], received: number): Promise<void> {
  const rows = joinSmallEntries(entries).map((entry) => {
    const data = encodeEntry(entry);
    return { received, topic: topicOf(entry), size: data.length, data };
  });
  for (const slice of inSlices(rows)) await tables(db).insertInto('log').values(slice).execute();
}

/** The stream log as batches in the store. */
export class SqlLog implements StreamLog {
  constructor(private readonly db: Database) {}

  append(appends: readonly Append[], received: number): Promise<AppendOutcome[]> {
    const write = async (db: Database): Promise<AppendOutcome[]> => {
      const outcomes = await claimKeys(db, appends, received);
      const entries = appends.filter((_, index) => outcomes[index] === 'logged').map(({ entry }) => entry);
      await insertEntries(db, entries, received);
      return outcomes;
    };
    const isOneStatement = isSqlite(this.db) && appends.length < 100 && appends.every(({ once }) => !once);
    // One writer at a time, so that positions become visible in order.
    return isOneStatement ? write(this.db) : exclusively(this.db, 'log', write);
  }

  async read(after: number, stream?: string): Promise<LogRecord[]> {
    let next = tables(this.db).selectFrom('log').where('id', '>', after).orderBy('id');
    if (stream !== undefined) next = next.where('topic', '=', stream);
    const sizes = await next.select(['id', 'size']).limit(PAGE_RECORDS).execute();
    let bytes = 0;
    const last = sizes.find(({ size }) => (bytes += size) >= PAGE_BYTES) ?? sizes.at(-1);
    if (!last) return [];
    const rows = await next.select(['id', 'received', 'data']).where('id', '<=', last.id).execute();
    // The whole page may have been trimmed between the two queries.
    if (rows.length === 0) return this.read(last.id, stream);
    return rows.map(({ id, received, data }) => ({ position: id, received, entry: decodeEntry(data) }));
  }

  async trim(through: number, now: number): Promise<void> {
    await tables(this.db).deleteFrom('log').where('id', '<=', through).execute();
    // In pieces, so that the first trim after a long stop does not hold up intake.
    const expired = tables(this.db)
      .selectFrom('log_keys')
      .select('key')
      .where('received', '<', now - KEY_LIFETIME_MS)
      .limit(10_000);
    while (
      (await tables(this.db).deleteFrom('log_keys').where('key', 'in', expired).executeTakeFirst()).numDeletedRows > 0
    );
  }
}
