import type { Database } from './database.js';

export type CursorTables = { cursors: { name: string; position: number } };

const tables = (db: Database) => db.$extendTables<CursorTables>();

/** Names a reader's cursor and snapshots. Each partition has its own readers. */
export const readerName = (reader: string, partition: number): string => `${reader}/${partition}`;

/** The last log position that a reader needs no more; zero before it has read any. */
export async function readCursor(db: Database, name: string): Promise<number> {
  const row = await tables(db).selectFrom('cursors').select('position').where('name', '=', name).executeTakeFirst();
  return row?.position ?? 0;
}

export async function moveCursor(db: Database, name: string, position: number): Promise<void> {
  await tables(db)
    .insertInto('cursors')
    .values({ name, position })
    .onConflict((conflict) => conflict.column('name').doUpdateSet({ position }))
    .execute();
}

export async function removeCursor(db: Database, name: string): Promise<void> {
  await tables(db).deleteFrom('cursors').where('name', '=', name).execute();
}

/** The position of the partition's reader that is furthest behind. */
export async function slowestCursor(db: Database, partition: number): Promise<number> {
  const rows = await tables(db)
    .selectFrom('cursors')
    .select('position')
    .where('name', 'like', readerName('%', partition))
    .execute();
  return rows.length > 0 ? Math.min(...rows.map((row) => row.position)) : 0;
}
