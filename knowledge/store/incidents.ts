import type { Incident } from '../model/incident.js';
import type { Database } from './database.js';

const tables = (db: Database) => db.$extendTables<{ incidents: { id: string; body: string } }>();

export async function addIncident(db: Database, incident: Incident): Promise<void> {
  await tables(db)
    .insertInto('incidents')
    .values({ id: incident.id, body: JSON.stringify(incident) })
    .execute();
}

export async function removeIncident(db: Database, id: string): Promise<void> {
  await tables(db).deleteFrom('incidents').where('id', '=', id).execute();
}

/** An incident never changes, so its id says all. */
export async function listIncidentIds(db: Database): Promise<string[]> {
  return (await tables(db).selectFrom('incidents').select('id').orderBy('id').execute()).map(({ id }) => id);
}

/** The latest to strike comes first. */
export async function listIncidents(db: Database): Promise<Incident[]> {
  const rows = await tables(db).selectFrom('incidents').select('body').orderBy('id').execute();
  return rows.map(({ body }) => JSON.parse(body) as Incident).sort((a, b) => b.time - a.time);
}

export async function getIncident(db: Database, id: string): Promise<Incident | undefined> {
  const row = await tables(db).selectFrom('incidents').select('body').where('id', '=', id).executeTakeFirst();
  return row && JSON.parse(row.body);
}
