import type { ColumnDefinitionBuilder, CreateTableBuilder } from 'kysely';
import { isSqlite, type Database } from '../database.js';

// Portable column types: `text` (JSON too), `integer` (flags too, as 0 or 1), `double precision` (times) and `bytea`.

export const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();
export const primary = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull().primaryKey();

/** A table whose `id` counts up and is never used again. */
export function numberedTable(db: Database, name: string): CreateTableBuilder<string, 'id'> {
  const table = db.schema.createTable(name);
  return isSqlite(db)
    ? table.addColumn('id', 'integer', (column) => column.primaryKey().autoIncrement())
    : table.addColumn('id', 'bigserial', (column) => column.primaryKey());
}
