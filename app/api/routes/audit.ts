import { z } from 'zod';
import { formatTime } from '../../../knowledge/model/format.js';
import { listAudit, type AuditEntry, type AuditFilter } from '../../../knowledge/store/audit.js';
import type { Database } from '../../../knowledge/store/database.js';
import { formatCsv } from '../../cli/output.js';
import { defineRoute, pageOf, pageQuery, timeParameter, type Page } from '../route.js';
import { streamText } from '../stream-text.js';

export interface AuditView extends Omit<AuditEntry, 'time'> {
  readonly time: string;
}

const viewOf = (entry: AuditEntry): AuditView => ({ ...entry, time: formatTime(entry.time) });

const filters = {
  actor: z.string().optional(),
  action: z.string().optional(),
  subject: z.string().optional(),
  from: timeParameter.optional(),
  to: timeParameter.optional(),
};

async function* exported(
  db: Database,
  filter: Omit<AuditFilter, 'limit'>,
  format: 'csv' | 'jsonl',
): AsyncGenerator<string> {
  const columns = ['id', 'time', 'actor', 'action', 'subject', 'reason', 'detail'];
  if (format === 'csv') yield formatCsv([], columns);
  for (let after: number | undefined; ;) {
    const page = (await listAudit(db, { ...filter, after, limit: 1000 })).map(viewOf);
    if (page.length === 0) return;
    yield format === 'csv'
      ? formatCsv(page, columns, false)
      : page.map((entry) => `${JSON.stringify(entry)}\n`).join('');
    after = page.at(-1)!.id;
  }
}

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/audit',
    role: 'viewer',
    summary: 'The audit trail, newest first',
    query: z.object({ ...filters, limit: pageQuery.limit, after: z.coerce.number().int().optional() }),
    async handle({ context, query }): Promise<Page<AuditView>> {
      const entries = await listAudit(context.db, { ...query, limit: query.limit + 1 });
      return pageOf(entries.map(viewOf), query.limit, ({ id }) => id);
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/audit/export',
    role: 'viewer',
    summary: 'The whole audit trail, as a file',
    query: z.object({ ...filters, format: z.enum(['csv', 'jsonl']).default('csv') }),
    handle({ context, query, response }) {
      response.attachment(`headroom-audit.${query.format}`);
      return streamText(
        response,
        query.format === 'csv' ? 'text/csv' : 'application/x-ndjson',
        exported(context.db, query, query.format),
      );
    },
  }),
];
