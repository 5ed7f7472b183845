import { readdirSync } from 'node:fs';
import { Migrator, type Migration } from 'kysely';
import { UserError } from '../model/user-error.js';
import type { Database } from './database.js';

const folder = new URL('migrations/', import.meta.url);

/** A format version is a folder, `v1`, `v2`…, whose files each export `up(db)` and run in order of name. */
function version(name: string): Migration {
  return {
    async up(db: Database) {
      for (const file of readdirSync(new URL(name, folder)).sort()) {
        const { up } = await import(new URL(`${name}/${file}`, folder).href);
        await up(db);
      }
    },
  };
}

/** Brings the store to the current format, in one transaction. */
export async function migrate(db: Database): Promise<void> {
  const names = readdirSync(folder).filter((name) => /^v\d+$/.test(name));
  const migrations = Object.fromEntries(names.map((name) => [name.slice(1).padStart(4, '0'), version(name)]));
  const { error } = await new Migrator({ db, provider: { getMigrations: async () => migrations } }).migrateToLatest();
  if (error instanceof Error && /previously executed migration .* is missing/.test(error.message)) {
    throw new UserError(
      'The data were written by a later version of Headroom; upgrade, or restore a backup.',
      'conflict',
    );
  }
  if (error) throw error;
}
