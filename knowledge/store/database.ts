import path from 'node:path';
import { Kysely, PostgresDialect, SqliteAdapter, sql } from 'kysely';
import { sqliteDialect } from './sqlite-dialect.js';

/**
 * The store, or a transaction in it. A module names its own tables with `db.withTables<Tables>()`.
 * On SQLite there is one connection: inside a transaction, use only the transaction.
 */
export type Database = Kysely<Record<never, never>>;

export type StoreLocation = { readonly file: string } | { readonly url: string };

export const storeIn = (dataFolder: string): { readonly file: string } => ({
  file: path.resolve(dataFolder, 'headroom.db'),
});

/** `ownThread` keeps SQLite's work off the calling thread. */
export async function openDatabase(location: StoreLocation, { ownThread = false } = {}): Promise<Database> {
  if ('file' in location) return new Kysely({ dialect: sqliteDialect(location.file, ownThread) });
  const { default: pg } = await import('pg');
  // Counts, ids and positions all fit a double.
  pg.types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({ connectionString: location.url, connectionTimeoutMillis: 10_000 });
  // A connection that breaks fails its query, if it has one, and the pool replaces it.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  return new Kysely({ dialect: new PostgresDialect({ pool }) });
}

export const isSqlite = (db: Database): boolean => db.getExecutor().adapter instanceof SqliteAdapter;

/** Runs `work` in a transaction, or in the one that `db` already is. */
export function atomically<T>(db: Database, work: (transaction: Database) => Promise<T>): Promise<T> {
  return db.isTransaction ? work(db) : db.transaction().execute(work);
}

/** A transaction that runs alone among those of the same name, on every node. */
export function exclusively<T>(db: Database, name: string, work: (transaction: Database) => Promise<T>): Promise<T> {
  return atomically(db, async (transaction) => {
    if (!isSqlite(db)) await sql`select pg_advisory_xact_lock(hashtext(${name}))`.execute(transaction);
    return work(transaction);
  });
}

/** Slices that keep one statement within both databases' limits on parameters. */
export function* inSlices<T>(items: readonly T[], size = 500): Generator<T[]> {
  for (let first = 0; first < items.length; first += size) yield items.slice(first, first + size);
}
