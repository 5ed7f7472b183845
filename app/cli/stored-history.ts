import { existsSync } from 'node:fs';
import { History } from '../../knowledge/history/history.js';
import { openStore, type OpenStore } from '../../knowledge/log/open-log.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { storeIn } from '../../knowledge/store/database.js';
import { sharedStoreFrom } from './store-options.js';

/** Headroom may be running on it. */
export function openDataFolder(dataFolder: string): Promise<OpenStore> {
  const store = storeIn(dataFolder);
  if (!existsSync(store.file))
    throw new UserError(
      `${dataFolder} holds no Headroom data; give --data the folder that "headroom up" uses.`,
      'missing',
    );
  return openStore(store);
}

/** For reading: the store that HEADROOM_STORE names, or else the one in the data folder. */
export async function openStoredHistory(dataFolder: string): Promise<OpenStore & { history: History }> {
  const shared = sharedStoreFrom(process.env);
  const store = await (shared ? openStore(shared) : openDataFolder(dataFolder));
  return { ...store, history: new History(store.db, store.log) };
}
