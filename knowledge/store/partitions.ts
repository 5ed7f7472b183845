import { sql } from 'kysely';
import { atomically, isSqlite, type Database } from './database.js';

/** One node's hold on a partition. It ends when the partition's epoch moves on. */
export interface Tenure {
  readonly partition: number;
  readonly epoch: number;
}

export interface PartitionRow extends Tenure {
  readonly node: string | null;
  readonly since: number | null;
}

const tables = (db: Database) => db.$extendTables<{ partitions: PartitionRow }>();

export const sessionNameOf = (partition: number): string => `headroom partition ${partition}`;

export const readPartitions = (db: Database): Promise<PartitionRow[]> =>
  tables(db).selectFrom('partitions').selectAll().orderBy('partition').execute();

/** The number of each partition. A store that has not been started on has one. */
export async function listPartitions(db: Database): Promise<number[]> {
  const rows = await readPartitions(db);
  return rows.length > 0 ? rows.map(({ partition }) => partition) : [0];
}

/** Adds those that are missing. */
export async function ensurePartitions(db: Database, count: number): Promise<void> {
  await tables(db)
    .insertInto('partitions')
    .values(Array.from({ length: count }, (_, partition) => ({ partition, epoch: 0, node: null, since: null })))
    .onConflict((conflict) => conflict.doNothing())
    .execute();
}

/** Takes the next epoch, which fences out every former owner. */
export function takePartition(db: Database, partition: number, node: string): Promise<Tenure> {
  return atomically(db, async (transaction) => {
    // An owner that is paused inside a transaction would keep the epoch locked.
    if (!isSqlite(db)) {
      await sql`select pg_terminate_backend(pid) from pg_stat_activity
        where datname = current_database() and usename = current_user
          and application_name = ${sessionNameOf(partition)}`.execute(transaction);
    }
    return tables(transaction)
      .updateTable('partitions')
      .set((row) => ({ epoch: row('epoch', '+', 1), node, since: Date.now() }))
      .where('partition', '=', partition)
      .returning(['partition', 'epoch'])
      .executeTakeFirstOrThrow();
  });
}

export async function releasePartition(db: Database, { partition, epoch }: Tenure): Promise<void> {
  await tables(db)
    .updateTable('partitions')
    .set({ node: null, since: null })
    .where('partition', '=', partition)
    .where('epoch', '=', epoch)
    .execute();
}
