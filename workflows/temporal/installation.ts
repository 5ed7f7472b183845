import { randomBytes } from 'node:crypto';
import { exclusively, type Database } from '../../knowledge/store/database.js';
import { storedShelf } from '../../knowledge/store/shelves.js';

/** Names a store's task queue and workflows, so that two Headrooms in one namespace never take each other's work. */
export interface Installation {
  readonly taskQueue: string;
  workflowId(name: string): string;
}

/** The first caller takes a lease on a random name, which never ends. */
export function installationOf(database: Database): Promise<Installation> {
  return exclusively(database, 'operations', async (db) => {
    const leases = storedShelf(db, 'leases');
    let lease = await leases.get('installation');
    if (!lease) {
      lease = { holder: `headroom-${randomBytes(4).toString('hex')}`, until: Number.MAX_SAFE_INTEGER };
      await leases.put('installation', lease);
    }
    const { holder } = lease;
    return { taskQueue: holder, workflowId: (name) => `${holder}-${name}` };
  });
}
