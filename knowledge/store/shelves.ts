import type { Shelf, Shelves } from '../model/loop-state.js';
import type { Database } from './database.js';

export function storedShelf<Name extends keyof Shelves>(db: Database, name: Name): Shelf<Shelves[Name]> {
  const tables = db.$extendTables<Record<keyof Shelves, { key: string; body: string }>>();
  const table: keyof Shelves = name;
  return {
    async get(key) {
      const row = await tables.selectFrom(table).select('body').where('key', '=', key).executeTakeFirst();
      return row && JSON.parse(row.body);
    },
    async all() {
      const rows = await tables.selectFrom(table).selectAll().orderBy('key').execute();
      return new Map(rows.map(({ key, body }) => [key, JSON.parse(body)]));
    },
    async put(key, value) {
      const body = JSON.stringify(value);
      await tables
        .insertInto(table)
        .values({ key, body })
        .onConflict((conflict) => conflict.column('key').doUpdateSet({ body }))
        .execute();
    },
    async remove(key) {
      await tables.deleteFrom(table).where('key', '=', key).execute();
    },
  };
}
