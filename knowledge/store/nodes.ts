import type { NodeRole } from '../model/node-role.js';
import { HOUR_MS } from '../model/time.js';
import { storeTime, type Database } from './database.js';

/** What a node says of itself. It informs people and evens out the partitions, whose fencing does not rest on it. */
export interface NodeReport {
  readonly name: string;
  readonly roles: readonly NodeRole[];
  /** The listed server that it runs on. */
  readonly host?: string;
  readonly started: number;
  readonly faults: readonly string[];
  readonly revision: string;
  readonly folderRevision: string;
  readonly takesPartitions: boolean;
}

export interface StoredNode extends NodeReport {
  readonly seen: number;
  readonly isLost: boolean;
}

/** Less than a partition's heartbeat timeout, so that the others have made room by the time it is offered. */
const LOST_AFTER_MS = 3500;
const FORGOTTEN_AFTER_MS = HOUR_MS;

const tables = (db: Database) => db.$extendTables<{ nodes: { name: string; seen: number; body: string } }>();

export async function saveNodeReport(db: Database, report: NodeReport): Promise<void> {
  const latest = { seen: storeTime(db, Date.now()), body: JSON.stringify(report) };
  await tables(db)
    .insertInto('nodes')
    .values({ name: report.name, ...latest })
    .onConflict((conflict) => conflict.column('name').doUpdateSet(latest))
    .execute();
}

/** In order of name. */
export async function listNodes(db: Database): Promise<StoredNode[]> {
  const rows = await tables(db)
    .selectFrom('nodes')
    .select(['seen', 'body', storeTime(db, Date.now()).as('now')])
    .orderBy('name')
    .execute();
  return rows
    .filter(({ seen, now }) => now - seen < FORGOTTEN_AFTER_MS)
    .map(({ seen, body, now }) => ({ ...JSON.parse(body), seen, isLost: now - seen > LOST_AFTER_MS }));
}

/** Those that were lost long ago go with it. */
export async function removeNode(db: Database, name: string): Promise<void> {
  await tables(db)
    .deleteFrom('nodes')
    .where((is) => is.or([is('name', '=', name), is('seen', '<', Date.now() - FORGOTTEN_AFTER_MS)]))
    .execute();
}
