import type { Need } from '../model/need.js';
import { inSlices, type Database } from './database.js';

const tables = (db: Database) => db.$extendTables<{ needs: { service: string; body: string } }>();

/** Keeps the latest need of each service. */
export async function saveNeeds(db: Database, needs: readonly Need[]): Promise<void> {
  const latest = new Map(needs.map((need) => [need.service, need]));
  for (const slice of inSlices([...latest.values()])) {
    await tables(db)
      .insertInto('needs')
      .values(slice.map((need) => ({ service: need.service, body: JSON.stringify(need) })))
      .onConflict((conflict) => conflict.column('service').doUpdateSet(({ ref }) => ({ body: ref('excluded.body') })))
      .execute();
  }
}

/** A need's `time` trails the clock by the slack; one that is much older means that the analysis has stalled. */
export async function readNeeds(db: Database): Promise<Map<string, Need>> {
  const rows = await tables(db).selectFrom('needs').selectAll().execute();
  return new Map(rows.map(({ service, body }) => [service, JSON.parse(body)]));
}
