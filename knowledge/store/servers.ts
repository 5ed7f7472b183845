import type { Generated } from 'kysely';
import type { ServerChange } from '../model/controls.js';
import type { StateChanges } from '../model/loop-state.js';
import type { ServerState } from '../model/server-state.js';
import { inSlices, type Database } from './database.js';

type Timeline = { id: Generated<number>; time: number; server: string; body: string };
type ServerTables = {
  /** A server that has gone keeps its row, with no body, so that every reader learns of it. */
  server_states: { name: string; revision: number; body: string | null };
  server_history: Timeline;
  server_changes: Timeline;
};

const tables = (db: Database) => db.$extendTables<ServerTables>();

/** A server's state from that time on. */
export interface ServerHistoryEntry extends Pick<ServerState, 'service' | 'traffic' | 'ready' | 'maintenance'> {
  readonly time: number;
  readonly server: string;
  readonly power: ServerState['power'] | 'gone';
  /** The plan that made the change; absent where it was only observed. */
  readonly plan?: string;
}

async function append(
  db: Database,
  table: 'server_history' | 'server_changes',
  entries: readonly { time: number; server: string }[],
): Promise<void> {
  for (const slice of inSlices(entries)) {
    const rows = slice.map((entry) => ({ time: entry.time, server: entry.server, body: JSON.stringify(entry) }));
    await tables(db).insertInto(table).values(rows).execute();
  }
}

/** Call it in a transaction that excludes other writers, since revisions must commit in order. */
export async function saveServerStates(
  db: Database,
  changed: readonly ServerState[],
  removed: readonly ServerState[],
  cause: { readonly time: number; readonly plan?: string },
): Promise<void> {
  const latest = await tables(db)
    .selectFrom('server_states')
    .select(({ fn }) => fn.max('revision').as('revision'))
    .executeTakeFirst();
  const revision = (latest?.revision ?? 0) + 1;
  const rows = [
    ...changed.map((state) => ({ name: state.name, revision, body: JSON.stringify(state) })),
    ...removed.map(({ name }) => ({ name, revision, body: null })),
  ];
  for (const slice of inSlices(rows)) {
    await tables(db)
      .insertInto('server_states')
      .values(slice)
      .onConflict((conflict) =>
        conflict.column('name').doUpdateSet(({ ref }) => ({ revision, body: ref('excluded.body') })),
      )
      .execute();
  }
  const entryOf = ({ name, service, power, traffic, ready, maintenance }: ServerState): ServerHistoryEntry => ({
    ...cause,
    server: name,
    service,
    power,
    traffic,
    ready,
    maintenance,
  });
  const gone = removed.map((state): ServerHistoryEntry => ({ ...entryOf(state), power: 'gone', ready: false }));
  await append(db, 'server_history', [...changed.map(entryOf), ...gone]);
}

export async function serverStatesSince(db: Database, revision: number): Promise<StateChanges> {
  const rows = await tables(db).selectFrom('server_states').selectAll().where('revision', '>', revision).execute();
  return {
    changed: rows.flatMap(({ body }) => (body === null ? [] : [JSON.parse(body)])),
    removed: rows.flatMap(({ name, body }) => (body === null ? [name] : [])),
    revision: rows.reduce((latest, row) => Math.max(latest, row.revision), revision),
  };
}

export async function readServerStates(db: Database): Promise<readonly ServerState[]> {
  return (await serverStatesSince(db, 0)).changed;
}

const latestBefore = (db: Database, table: 'server_history' | 'server_changes', time: number) =>
  tables(db)
    .selectFrom(table)
    .select(({ fn }) => fn.max('id').as('id'))
    .where('time', '<', time)
    .groupBy('server');

/** Oldest first: the changes in [from, to), after each server's last entry before `from`. */
export async function readServerHistory(
  db: Database,
  { from, to, server }: { readonly from: number; readonly to: number; readonly server?: string },
): Promise<ServerHistoryEntry[]> {
  const earlier = latestBefore(db, 'server_history', from).$if(server !== undefined, (query) =>
    query.where('server', '=', server!),
  );
  const rows = await tables(db)
    .selectFrom('server_history')
    .select('body')
    .where((is) => is.or([is.and([is('time', '>=', from), is('time', '<', to)]), is('id', 'in', earlier)]))
    .$if(server !== undefined, (query) => query.where('server', '=', server!))
    .orderBy('id')
    .execute();
  return rows.map(({ body }) => JSON.parse(body));
}

export const addServerChanges = (db: Database, changes: readonly ServerChange[]): Promise<void> =>
  append(db, 'server_changes', changes);

/** What plans have done to servers, oldest first. Ask with `position` to get what comes next. */
export async function serverChangesSince(
  db: Database,
  position: number,
): Promise<{ changes: ServerChange[]; position: number }> {
  const rows = await tables(db)
    .selectFrom('server_changes')
    .select(['id', 'body'])
    .where('id', '>', position)
    .orderBy('id')
    .execute();
  return { changes: rows.map(({ body }) => JSON.parse(body)), position: rows.at(-1)?.id ?? position };
}

/** A server that still exists keeps its last entry, however old. */
export async function forgetServerEntriesBefore(
  db: Database,
  table: 'server_history' | 'server_changes',
  time: number,
): Promise<void> {
  const existing = tables(db).selectFrom('server_states').select('name').where('body', 'is not', null);
  await tables(db)
    .deleteFrom(table)
    .where('time', '<', time)
    .where('id', 'not in', latestBefore(db, table, time).where('server', 'in', existing))
    .execute();
}

/** Once every reader is past that revision, the rows of servers that had gone by then are of no use. */
export async function forgetGoneServers(db: Database, revision: number): Promise<void> {
  await tables(db).deleteFrom('server_states').where('body', 'is', null).where('revision', '<', revision).execute();
}
