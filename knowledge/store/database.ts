import path from 'node:path';
import { Kysely, SqliteAdapter, sql, type RawBuilder } from 'kysely';
import type { Tenure } from './partitions.js';
import { messageOf, UserError } from '../model/user-error.js';
import { sqliteDialect } from './sqlite-dialect.js';

/**
 * The store, or a transaction in it. A module names its own tables with `db.$extendTables<Tables>()`.
 * On SQLite there is one connection: inside a transaction, use only the transaction.
 */
export type Database = Kysely<Record<never, never>>;

/** A SQLite file; or a PostgreSQL database, with NATS servers if the log is there. */
export type StoreLocation = { readonly file: string } | { readonly url: string; readonly nats?: string };

export const storeIn = (dataFolder: string): { readonly file: string } => ({
  file: path.resolve(dataFolder, 'headroom.db'),
});

export interface OpenOptions {
  /** Keeps SQLite's work off the calling thread. */
  readonly ownThread?: boolean;
  /** Every transaction fails once this has ended. A data folder is locked, so it needs no such fence. */
  readonly tenure?: Tenure;
}

export async function openDatabase(
  location: StoreLocation,
  { ownThread = false, tenure }: OpenOptions = {},
): Promise<Database> {
  if ('file' in location) return new Kysely({ dialect: sqliteDialect(location.file, ownThread) });
  const { postgresDialect } = await import('./postgres-dialect.js');
  const db: Database = new Kysely({ dialect: postgresDialect(location.url, tenure) });
  try {
    await sql`select 1`.execute(db);
    return db;
  } catch (cause) {
    await db.destroy();
    const reason = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
    throw new UserError(
      `PostgreSQL at ${new URL(location.url).host} cannot be used (${reason}); check HEADROOM_STORE, and that it is running.`,
      'unavailable',
      { cause },
    );
  }
}

export const isSqlite = (db: Database): boolean => db.getExecutor().adapter instanceof SqliteAdapter;

/** The time by a clock that every node shares. */
export const storeTime = (db: Database, now: number): RawBuilder<number> =>
  isSqlite(db) ? sql`${now}` : sql`floor(extract(epoch from clock_timestamp()) * 1000)::float8`;

/** Runs `work` in a transaction, or in the one that `db` already is. */
export function atomically<T>(db: Database, work: (transaction: Database) => Promise<T>): Promise<T> {
  return db.isTransaction ? work(db) : db.transaction().execute(work);
}

const turns = new WeakMap<Database, Map<string, Promise<unknown>>>();

/** A transaction that runs alone among those of the same name, on every node. */
export function exclusively<T>(db: Database, name: string, work: (transaction: Database) => Promise<T>): Promise<T> {
  const run = (): Promise<T> =>
    atomically(db, async (transaction) => {
      if (!isSqlite(db)) await sql`select pg_advisory_xact_lock(hashtext(${name}))`.execute(transaction);
      return work(transaction);
    });
  if (db.isTransaction) return run();
  // They queue here, or those waiting for the lock would take every connection from intake.
  const last = turns.getOrInsertComputed(db, () => new Map());
  const done = Promise.resolve(last.get(name)).then(run);
  last.set(
    name,
    done.catch(() => {}),
  );
  return done;
}

/** Slices that keep one statement within both databases' limits on parameters. */
export function* inSlices<T>(items: readonly T[], size = 500): Generator<T[]> {
  for (let first = 0; first < items.length; first += size) yield items.slice(first, first + size);
}
