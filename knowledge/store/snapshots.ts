import { deserialize, serialize } from 'node:v8';
import type { Database } from './database.js';

const tables = (db: Database) => db.$extendTables<{ snapshots: { name: string; time: number; data: Uint8Array } }>();

export interface Snapshot<Value> {
  readonly name: string;
  /** When it was saved. */
  readonly time: number;
  readonly value: Value;
}

/** Keeps the latest value under a name. It may hold typed arrays and maps. */
export async function saveSnapshot(db: Database, name: string, value: unknown, time = Date.now()): Promise<void> {
  await tables(db)
    .insertInto('snapshots')
    .values({ name, time, data: serialize(value) })
    .onConflict((conflict) =>
      conflict.column('name').doUpdateSet(({ ref }) => ({ time: ref('excluded.time'), data: ref('excluded.data') })),
    )
    .execute();
}

export async function readSnapshot<Value>(db: Database, name: string): Promise<Snapshot<Value> | undefined> {
  const row = await tables(db).selectFrom('snapshots').selectAll().where('name', '=', name).executeTakeFirst();
  return row && { name, time: row.time, value: deserialize(row.data) };
}

/** The snapshots named `group/…`, such as one for each partition. */
export async function readSnapshots<Value>(db: Database, group: string): Promise<Snapshot<Value>[]> {
  const rows = await tables(db)
    .selectFrom('snapshots')
    .selectAll()
    .where('name', 'like', `${group}/%`)
    .orderBy('name')
    .execute();
  return rows.map(({ name, time, data }) => ({ name, time, value: deserialize(data) }));
}

export async function removeSnapshot(db: Database, name: string): Promise<void> {
  await tables(db).deleteFrom('snapshots').where('name', '=', name).execute();
}
