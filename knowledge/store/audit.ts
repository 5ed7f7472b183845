import type { Generated } from 'kysely';
import type { Database } from './database.js';

interface AuditTable {
  id: Generated<number>;
  time: number;
  actor: string;
  action: string;
  subject: string;
  reason: string | null;
  detail: string | null;
}

const tables = (db: Database) => db.$extendTables<{ audit: AuditTable }>();

/** Who did what to which thing, and why. The store refuses to change or delete one. */
export interface AuditEntry {
  readonly id: number;
  readonly time: number;
  /** A token's or a person's name, or `headroom`. */
  readonly actor: string;
  /** Such as `plan.approved`. */
  readonly action: string;
  readonly subject: string;
  readonly reason?: string;
  readonly detail?: Readonly<Record<string, unknown>>;
}

export interface AuditFilter {
  readonly actor?: string;
  readonly action?: string;
  readonly subject?: string;
  readonly from?: number;
  readonly to?: number;
  /** The id of the last entry of the page before. */
  readonly after?: number;
  readonly limit: number;
}

/** Call it in the transaction that makes the change. */
export async function recordAudit(
  db: Database,
  entry: Omit<AuditEntry, 'id' | 'time'> & { readonly time?: number },
): Promise<void> {
  const { time = Date.now(), actor, action, subject, reason = null, detail } = entry;
  await tables(db)
    .insertInto('audit')
    .values({ time, actor, action, subject, reason, detail: detail ? JSON.stringify(detail) : null })
    .execute();
}

/** Newest first. */
export async function listAudit(db: Database, filter: AuditFilter): Promise<AuditEntry[]> {
  let query = tables(db).selectFrom('audit').selectAll().orderBy('id', 'desc').limit(filter.limit);
  for (const column of ['actor', 'action', 'subject'] as const) {
    if (filter[column] !== undefined) query = query.where(column, '=', filter[column]);
  }
  if (filter.from !== undefined) query = query.where('time', '>=', filter.from);
  if (filter.to !== undefined) query = query.where('time', '<', filter.to);
  if (filter.after !== undefined) query = query.where('id', '<', filter.after);
  const rows = await query.execute();
  return rows.map((row) => ({
    ...row,
    reason: row.reason ?? undefined,
    detail: row.detail ? JSON.parse(row.detail) : undefined,
  }));
}
