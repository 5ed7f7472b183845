import { randomBytes } from 'node:crypto';
import { UserError } from '../model/user-error.js';
import { exclusively, openDatabase, type Database, type OpenOptions, type StoreLocation } from '../store/database.js';
import { readSnapshot, saveSnapshot } from '../store/snapshots.js';
import { SqlLog } from './sql-log.js';
import type { StreamLog } from './stream-log.js';

const INSTALLATION = 'installation';

interface Installation {
  /** Names its stream, so that several can share a NATS cluster. */
  readonly id: string;
  readonly usesNats: boolean;
}

/** The first node to start settles where the log is: positions in one log mean nothing in another. */
async function installationOf(db: Database, usesNats: boolean): Promise<Installation> {
  const read = async (from: Database) => (await readSnapshot<Installation>(from, INSTALLATION))?.value;
  return (
    (await read(db)) ??
    exclusively(db, INSTALLATION, async (transaction) => {
      const installation = (await read(transaction)) ?? { id: randomBytes(4).toString('hex'), usesNats };
      await saveSnapshot(transaction, INSTALLATION, installation);
      return installation;
    })
  );
}

export async function openLog(db: Database, location: StoreLocation): Promise<StreamLog> {
  if ('file' in location) return new SqlLog(db);
  const { id, usesNats } = await installationOf(db, location.nats !== undefined);
  if (usesNats !== (location.nats !== undefined)) {
    throw new UserError(
      usesNats
        ? "This store's log is on NATS; set HEADROOM_LOG_STORE, as on the other nodes."
        : "This store's log is in PostgreSQL; unset HEADROOM_LOG_STORE, as on the other nodes.",
      'conflict',
    );
  }
  if (!location.nats) return new SqlLog(db);
  return (await import('./nats-log.js')).NatsLog.open(db, location.nats, id);
}

export interface OpenStore {
  readonly db: Database;
  readonly log: StreamLog;
  close(): Promise<void>;
}

/** A store that is in the current format, and its log. */
export async function openStore(location: StoreLocation, options?: OpenOptions): Promise<OpenStore> {
  const db = await openDatabase(location, options);
  try {
    const log = await openLog(db, location);
    return { db, log, close: () => log.close().then(() => db.destroy()) };
  } catch (error) {
    await db.destroy();
    throw error;
  }
}
