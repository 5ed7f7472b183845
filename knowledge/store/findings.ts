import type { Selectable } from 'kysely';
import type { Finding, FindingEvent, FindingKind } from '../model/finding.js';
import { inSlices, type Database } from './database.js';
import { addToOutbox } from './outbox.js';

interface FindingTable {
  id: string;
  state: string;
  kind: string;
  service: string | null;
  owner: string;
  opened: number;
  closed: number | null;
  body: string;
  acknowledged_by: string | null;
  silenced_until: number | null;
}

const tables = (db: Database) => db.$extendTables<{ findings: FindingTable }>();

/** The outbox topic whose items are `FindingEvent`s. */
export const FINDING_TOPIC = 'finding';

export interface StoredFinding extends Finding {
  readonly opened: number;
  readonly closed?: number;
  readonly acknowledgedBy?: string;
  /** Until then the finding triggers no operation. */
  readonly silencedUntil?: number;
}

export interface FindingFilter {
  /** Hexadecimal digits. */
  readonly idPrefix?: string;
  readonly state?: Finding['state'];
  readonly kind?: FindingKind;
  readonly service?: string;
  /** The log reader that raised it. */
  readonly owner?: string;
  /** Findings that were open at some time in [from, to). */
  readonly from?: number;
  readonly to?: number;
  /** The id of the last finding of the page before. */
  readonly after?: string;
  readonly limit?: number;
}

const fromRow = (row: Selectable<FindingTable>): StoredFinding => ({
  ...JSON.parse(row.body),
  opened: row.opened,
  closed: row.closed ?? undefined,
  acknowledgedBy: row.acknowledged_by ?? undefined,
  silencedUntil: row.silenced_until ?? undefined,
});

/** Stores the changes and queues them for the operations, unless the finding is another's. Call it in a transaction. */
export async function recordFindings(db: Database, events: readonly FindingEvent[], owner = 'analysis'): Promise<void> {
  const rows = new Map<string, Omit<FindingTable, 'acknowledged_by' | 'silenced_until'>>();
  for (const { finding } of events) {
    const { id, state, kind, service = null, time } = finding;
    const opened = rows.get(id)?.opened ?? time;
    rows.set(id, {
      id,
      state,
      kind,
      service,
      owner,
      opened,
      closed: state === 'closed' ? time : null,
      body: JSON.stringify(finding),
    });
  }
  const owned = new Set<string>();
  for (const slice of inSlices([...rows.values()])) {
    const stored = await tables(db)
      .insertInto('findings')
      .values(slice)
      .onConflict((conflict) =>
        conflict
          .column('id')
          .doUpdateSet(({ ref }) => ({
            state: ref('excluded.state'),
            closed: ref('excluded.closed'),
            body: ref('excluded.body'),
          }))
          .whereRef('findings.owner', '=', 'excluded.owner'),
      )
      .returning('id')
      .execute();
    for (const { id } of stored) owned.add(id);
  }
  await addToOutbox(
    db,
    FINDING_TOPIC,
    events.filter(({ finding }) => owned.has(finding.id)),
  );
}

/** Newest first. */
export async function listFindings(db: Database, filter: FindingFilter = {}): Promise<StoredFinding[]> {
  let query = tables(db).selectFrom('findings').selectAll().orderBy('opened', 'desc').orderBy('id', 'desc');
  for (const column of ['state', 'kind', 'service', 'owner'] as const) {
    if (filter[column] !== undefined) query = query.where(column, '=', filter[column]);
  }
  const { idPrefix, from, to, after, limit } = filter;
  if (idPrefix !== undefined) query = query.where('id', 'like', `${idPrefix}%`);
  if (from !== undefined) query = query.where((is) => is.or([is('closed', 'is', null), is('closed', '>=', from)]));
  if (to !== undefined) query = query.where('opened', '<', to);
  if (after !== undefined) {
    const opened = (await getFinding(db, after))?.opened ?? 0;
    query = query.where((is) => is(is.refTuple('opened', 'id'), '<', is.tuple(opened, after)));
  }
  return (await (limit === undefined ? query : query.limit(limit)).execute()).map(fromRow);
}

/** A log reader's open findings, as it raised them. */
export async function readOpenFindings(db: Database, owner: string): Promise<Finding[]> {
  const stored = await listFindings(db, { state: 'open', owner });
  return stored.map(({ opened, closed, acknowledgedBy, silencedUntil, ...finding }) => finding);
}

export async function getFinding(db: Database, id: string): Promise<StoredFinding | undefined> {
  const row = await tables(db).selectFrom('findings').selectAll().where('id', '=', id).executeTakeFirst();
  return row && fromRow(row);
}

export async function markFinding(
  db: Database,
  id: string,
  marks: Partial<Pick<FindingTable, 'acknowledged_by' | 'silenced_until' | 'owner'>>,
): Promise<void> {
  await tables(db).updateTable('findings').set(marks).where('id', '=', id).execute();
}

export async function forgetFindingsClosedBefore(db: Database, time: number): Promise<void> {
  await tables(db).deleteFrom('findings').where('opened', '<', time).where('closed', '<', time).execute();
}
