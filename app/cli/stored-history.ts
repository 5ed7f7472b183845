import { existsSync } from 'node:fs';
import { History } from '../../knowledge/history/history.js';
import { SqlLog } from '../../knowledge/log/sql-log.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { openDatabase, storeIn, type Database } from '../../knowledge/store/database.js';

/** The store in a data folder, for reading. Headroom may be running on it. */
export async function openStoredHistory(
  dataFolder: string,
): Promise<{ db: Database; history: History; close(): Promise<void> }> {
  const store = storeIn(dataFolder);
  if (!existsSync(store.file)) {
    throw new UserError(
      `${dataFolder} holds no Headroom data; give --data the folder that "headroom up" uses.`,
      'missing',
    );
  }
  const db = await openDatabase(store);
  return { db, history: new History(db, new SqlLog(db)), close: () => db.destroy() };
}
