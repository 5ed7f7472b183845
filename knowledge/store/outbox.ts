import type { Generated } from 'kysely';
import { inSlices, type Database } from './database.js';

const tables = (db: Database) => db.$extendTables<{ outbox: { id: Generated<number>; topic: string; body: string } }>();

export interface OutboxItem<Body> {
  readonly id: number;
  readonly body: Body;
}

/** Call it in the transaction that makes the change, so that neither exists without the other. */
export async function addToOutbox(db: Database, topic: string, bodies: readonly unknown[]): Promise<void> {
  for (const slice of inSlices(bodies)) {
    await tables(db)
      .insertInto('outbox')
      .values(slice.map((body) => ({ topic, body: JSON.stringify(body) })))
      .execute();
  }
}

/** The oldest items. They stay until removed, so each is handled at least once. */
export async function readOutbox<Body>(db: Database, topic: string, limit = 100): Promise<OutboxItem<Body>[]> {
  const rows = await tables(db)
    .selectFrom('outbox')
    .selectAll()
    .where('topic', '=', topic)
    .orderBy('id')
    .limit(limit)
    .execute();
  return rows.map(({ id, body }) => ({ id, body: JSON.parse(body) }));
}

export async function removeFromOutbox(db: Database, ids: readonly number[]): Promise<void> {
  for (const slice of inSlices(ids)) await tables(db).deleteFrom('outbox').where('id', 'in', slice).execute();
}
