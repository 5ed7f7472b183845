import { sql } from 'kysely';
import type { Database } from '../store/database.js';
import type { Claim } from './keys.js';
import { firstPage, PAGE_RECORDS } from './stream-log.js';

// A message in NATS counts only once the store has committed it. Its row here is written once, by whoever comes
// first: by its sender, with the other parts of its batch and their keys, or by a reader, to say that it is void.

export interface Verdict {
  readonly position: number;
  readonly partition: number;
  readonly topic: string;
  readonly size: number;
  readonly checksum: number;
}

/** With the entry itself if it is too large for a message, which is then empty. */
export type NewVerdict = Verdict & { readonly data: Uint8Array | null };

type Row = Omit<NewVerdict, 'topic' | 'size' | 'checksum'> & {
  /** Null for a void message. */
  topic: string | null;
  size: number | null;
  checksum: number | null;
};

const tables = (db: Database) => db.$extendTables<{ log_verdicts: Row }>();

const UNIQUE_VIOLATION = '23505';

/** False if a key was taken or a message made void meanwhile. It is one statement, so a paused node holds no lock. */
export async function commitMessages(
  db: Database,
  verdicts: readonly NewVerdict[],
  claims: readonly Claim[],
  now: number,
): Promise<boolean> {
  const each = (name: keyof NewVerdict): unknown[] => verdicts.map((verdict) => verdict[name]);
  try {
    await sql`
      with claimed as (
        insert into log_keys (key, fingerprint, received)
        select *, ${now}::float8
        from unnest(${claims.map(({ key }) => key)}::text[], ${claims.map(({ fingerprint }) => fingerprint)}::float8[])
        order by 1)
      insert into log_verdicts (position, partition, topic, size, checksum, data)
      select * from unnest(${each('position')}::int8[], ${each('partition')}::int[], ${each('topic')}::text[],
        ${each('size')}::int[], ${each('checksum')}::float8[], ${each('data')}::bytea[])`.execute(db);
    return true;
  } catch (error) {
    if ((error as { code?: string }).code === UNIQUE_VIOLATION) return false;
    throw error;
  }
}

/** False if it has been committed after all. */
export async function voidMessage(db: Database, partition: number, position: number): Promise<boolean> {
  const { topic } = await tables(db)
    .insertInto('log_verdicts')
    .values({ partition, position })
    .onConflict((conflict) => conflict.column('position').doUpdateSet({ position }))
    .returning('topic')
    .executeTakeFirstOrThrow();
  return topic === null;
}

/** The next page of committed messages. */
export async function readVerdicts(db: Database, partition: number, after: number, topic?: string): Promise<Verdict[]> {
  const rows = await tables(db)
    .selectFrom('log_verdicts')
    .select(['position', 'partition', 'topic', 'size', 'checksum'])
    .where('partition', '=', partition)
    .where('position', '>', after)
    .where((is) => (topic === undefined ? is('topic', 'is not', null) : is('topic', '=', topic)))
    .orderBy('position')
    .limit(PAGE_RECORDS)
    .execute();
  return firstPage(rows as Verdict[]);
}

export async function readLargeEntry(db: Database, position: number): Promise<Uint8Array | undefined> {
  const row = await tables(db)
    .selectFrom('log_verdicts')
    .select('data')
    .where('position', '=', position)
    .executeTakeFirst();
  return row?.data ?? undefined;
}

/** No new message may take this position or a lower one. */
export async function highestPosition(db: Database): Promise<number> {
  const { rows } = await sql<{ highest: number }>`
    select greatest((select max(position) from log_verdicts), (select max(position) from cursors), 0) as highest`.execute(
    db,
  );
  return rows[0]!.highest;
}

/** Void ones stay, since their senders may yet wake. */
export async function trimVerdicts(db: Database, partition: number, through: number): Promise<void> {
  await tables(db)
    .deleteFrom('log_verdicts')
    .where('partition', '=', partition)
    .where('position', '<=', through)
    .where('topic', 'is not', null)
    .execute();
}
