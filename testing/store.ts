import { openDatabase, storeIn } from '../knowledge/store/database.js';
import { migrate } from '../knowledge/store/migrate.js';
import { scratchFolder } from './files.js';

/** An empty store in the current format: in memory, or in a scratch folder for a test that opens it twice. */
export async function emptyStore({ onDisk = false } = {}) {
  const location = onDisk ? storeIn(scratchFolder()) : { file: ':memory:' };
  const db = await openDatabase(location);
  await migrate(db);
  return { db, location };
}
