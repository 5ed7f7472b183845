import { openLog } from '../../knowledge/log/open-log.js';
import type { StreamLog } from '../../knowledge/log/stream-log.js';
import { lockDataFolder } from '../../knowledge/store/data-folder.js';
import { openDatabase, storeIn, type Database, type StoreLocation } from '../../knowledge/store/database.js';
import { migrate } from '../../knowledge/store/migrate.js';
import type { UpSettings } from './settings.js';
import type { Teardown } from './teardown.js';

/** The store, in the current format, and its log. A node of a cluster keeps nothing on its own disk. */
export async function openBackends(
  { cluster, data }: UpSettings,
  teardown: Teardown,
): Promise<{ store: StoreLocation; db: Database; log: StreamLog }> {
  if (!cluster) teardown.add(lockDataFolder(data).release);
  const store = cluster?.store ?? storeIn(data);
  const db = await openDatabase(store, { ownThread: true });
  teardown.add(() => db.destroy());
  await migrate(db);
  const log = await openLog(db, store);
  teardown.add(() => log.close());
  return { store, db, log };
}
