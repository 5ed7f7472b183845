import { Migrator, type Migration } from 'kysely/migration';
import { UserError } from '../model/user-error.js';
import type { Database } from './database.js';

const files = import.meta.glob<Partial<Migration>>('./migrations/**/*.ts', { eager: true });

/** A format version is a folder, `v1`, `v2`…, whose files each export `up(db)` and run in order of name. */
function versions(): Record<string, Migration> {
  const migrations: Record<string, Migration> = {};
  for (const file of Object.keys(files).sort()) {
    const name = /\/v(\d+)\//.exec(file)?.[1]?.padStart(4, '0');
    if (name === undefined) continue;
    const earlier = migrations[name];
    migrations[name] = { up: async (db) => (await earlier?.up(db), files[file]!.up!(db)) };
  }
  return migrations;
}

/** Brings the store to the current format, in one transaction. */
export async function migrate(db: Database): Promise<void> {
  const migrations = versions();
  const { error } = await new Migrator({ db, provider: { getMigrations: async () => migrations } }).migrateToLatest();
  if (error instanceof Error && /previously executed migration .* is missing/.test(error.message)) {
    throw new UserError(
      'The data were written by a later version of Headroom; upgrade, or restore a backup.',
      'conflict',
    );
  }
  if (error) throw error;
}
