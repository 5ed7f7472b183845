import { z } from 'zod';
import type { Actor } from '../../../knowledge/model/actor.js';
import { findingKinds } from '../../../knowledge/model/finding.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import { recordAudit } from '../../../knowledge/store/audit.js';
import { atomically, type Database } from '../../../knowledge/store/database.js';
import { getFinding, listFindings, markFinding } from '../../../knowledge/store/findings.js';
import { comment, idPrefix, timeSpan } from '../fields.js';
import { defineRoute, pageOf, pageQuery, timeParameter, type Page } from '../route.js';
import { findingView, type FindingView } from '../views/finding.js';

async function viewOf(db: Database, id: string): Promise<FindingView> {
  const finding = await getFinding(db, id);
  if (!finding) throw new UserError(`There is no finding "${id}".`, 'missing');
  return findingView(finding);
}

function mark(
  db: Database,
  actor: Actor,
  id: string,
  action: string,
  marks: Parameters<typeof markFinding>[2],
  reason?: string,
): Promise<FindingView> {
  return atomically(db, async (transaction) => {
    await markFinding(transaction, id, marks);
    const view = await viewOf(transaction, id);
    await recordAudit(transaction, {
      actor: actor.name,
      action,
      subject: id,
      reason,
      detail: { summary: view.summary, until: view.silenced_until },
    });
    return view;
  });
}

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/findings',
    role: 'viewer',
    summary: 'List findings, newest first',
    query: z.object({
      state: z.enum(['open', 'closed']).optional(),
      kind: z.enum(findingKinds).optional(),
      service: z.string().optional(),
      id_prefix: idPrefix,
      from: timeParameter.optional(),
      to: timeParameter.optional(),
      ...pageQuery,
    }),
    async handle({ context, query }): Promise<Page<FindingView>> {
      const findings = await listFindings(context.db, { ...query, idPrefix: query.id_prefix, limit: query.limit + 1 });
      return pageOf(findings.map(findingView), query.limit, ({ id }) => id);
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/findings/:id',
    role: 'viewer',
    summary: 'One finding',
    handle: ({ context, params }) => viewOf(context.db, params.id),
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/findings/:id/acknowledge',
    role: 'operator',
    summary: 'Say that someone is looking at a finding',
    body: z.strictObject({ comment }),
    handle: ({ context, actor, params, body }) =>
      mark(context.db, actor, params.id, 'finding.acknowledged', { acknowledged_by: actor.name }, body.comment),
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/findings/:id/silence',
    role: 'operator',
    summary: 'Keep a finding from triggering operations for a time; "0" ends the silence',
    body: z.strictObject({ for: timeSpan, comment }),
    handle: ({ context, actor, params, body }) =>
      mark(
        context.db,
        actor,
        params.id,
        body.for ? 'finding.silenced' : 'finding.unsilenced',
        { silenced_until: body.for ? Date.now() + body.for : null },
        body.comment,
      ),
  }),
];
