import { copyFileSync, existsSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { sql } from 'kysely';
import { formatBytes } from '../../knowledge/model/format.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import { recordAudit } from '../../knowledge/store/audit.js';
import { lockDataFolder } from '../../knowledge/store/data-folder.js';
import { atomically, openDatabase, storeIn, type Database } from '../../knowledge/store/database.js';
import { migrate } from '../../knowledge/store/migrate.js';
import { freezeStore } from '../../workflows/loop/sql-store.js';
import { sharedStoreFrom } from './store-options.js';
import { openDataFolder } from './stored-history.js';

/** Fills a file under another name, so that the real name only ever holds a whole one. */
async function writeWhole(file: string, fill: (partial: string) => Promise<void>): Promise<void> {
  const partial = `${file}.partial`;
  try {
    writeFileSync(partial, '', { mode: 0o600 });
    await fill(partial);
    const handle = await open(partial);
    await handle.sync().finally(() => handle.close());
    renameSync(partial, file);
  } finally {
    for (const suffix of ['', '-wal', '-shm']) rmSync(partial + suffix, { force: true });
  }
}

export async function backUp(dataFolder: string, file: string): Promise<void> {
  if (sharedStoreFrom(process.env))
    throw new UserError('HEADROOM_STORE is set, and this copies only a data folder; use pg_dump.');
  if (existsSync(file)) throw new UserError(`${file} exists; give the backup a new name.`, 'conflict');
  const { db, close } = await openDataFolder(dataFolder);
  try {
    await writeWhole(file, async (partial) => void (await sql`vacuum into ${partial}`.execute(db)));
  } catch (error) {
    throw new UserError(`The backup cannot be written to ${file}: ${messageOf(error)}`);
  } finally {
    await close();
  }
  console.error(
    `Wrote ${file} (${formatBytes(statSync(file).size)}). The site is not in it: keep that under version control.`,
  );
}

async function makeReady(db: Database, file: string): Promise<void> {
  const { rows } = await sql<{ quick_check: string }>`pragma quick_check(1)`.execute(db);
  if (rows[0]?.quick_check !== 'ok') throw new Error(rows[0]?.quick_check);
  await sql`select 1 from audit limit 1`.execute(db);
  await migrate(db);
  // The fleet has moved on since the backup, and its plans and timers know nothing of that.
  const reason = 'Restored from a backup. Check the servers and the plans, then end the freeze.';
  await atomically(db, async (transaction) => {
    await freezeStore(transaction, 'headroom', reason);
    await recordAudit(transaction, { actor: 'headroom', action: 'store.restored', subject: file, reason });
  });
  await sql`pragma wal_checkpoint(truncate)`.execute(db);
}

export async function restore(file: string, dataFolder: string): Promise<void> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new UserError(`There is no file ${file}.`, 'missing');
  const lock = lockDataFolder(dataFolder);
  try {
    if (readdirSync(dataFolder).some((name) => /^(headroom\.db|temporal)/.test(name))) {
      throw new UserError(
        `${dataFolder} holds data already; move it aside, or give an empty folder with --data.`,
        'conflict',
      );
    }
    await writeWhole(storeIn(dataFolder).file, async (partial) => {
      copyFileSync(file, partial);
      try {
        const db = await openDatabase({ file: partial });
        await makeReady(db, file).finally(() => db.destroy());
      } catch (error) {
        throw error instanceof UserError
          ? error
          : new UserError(`${file} is not a whole Headroom backup: ${messageOf(error)}`);
      }
    });
  } finally {
    lock.release();
  }
  console.error(`Restored into ${dataFolder}. Headroom starts frozen; "headroom freeze --end" lets it act again.`);
}
