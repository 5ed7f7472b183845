import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Finding } from '../../../knowledge/model/finding.js';
import { planStates } from '../../../knowledge/model/plan.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import { listFindings } from '../../../knowledge/store/findings.js';
import { getPlan, listPlans, readProgress } from '../../../knowledge/store/plans.js';
import { operationsFor } from '../../../plan/planner/triggers.js';
import { unstarted } from '../../../workflows/loop/proposals.js';
import type { AppContext } from '../../context.js';
import { comment, idPrefix, timeSpan } from '../fields.js';
import { planListing, planView, type PlanListing, type PlanView } from '../plan-view.js';
import { defineRoute, pageOf, pageQuery, timeParameter, type Page } from '../route.js';

/** What a run, or a dry run, came to. With no plan, the reasons say why there is nothing to do. */
export interface RunResult {
  readonly plan: PlanView | null;
  readonly reasons: readonly string[];
}

async function viewOf({ db, operations }: AppContext, id: string): Promise<PlanView> {
  const record = await getPlan(db, id);
  if (!record) throw new UserError(`There is no plan "${id}".`, 'missing');
  return planView(record, await readProgress(db, id), operations.workflowUrl(id));
}

const states = z
  .string()
  .meta({ description: `one or more of ${planStates.join(', ')}, with commas between` })
  .transform((text) => text.split(','))
  .pipe(z.array(z.enum(planStates)));

const parameters = z
  .record(z.string(), z.union([z.string().max(100_000), z.number(), z.boolean()]).transform(String))
  .default({});
const quiet = timeSpan
  .optional()
  .meta({ description: 'how long the same proposal is not made again; 1h unless given' });

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/plans',
    role: 'viewer',
    summary: 'List plans, newest first',
    query: z.object({
      state: states.optional(),
      service: z.string().optional(),
      operation: z.string().optional(),
      finding: z.string().optional(),
      id_prefix: idPrefix,
      from: timeParameter.optional(),
      to: timeParameter.optional(),
      ...pageQuery,
    }),
    async handle({ context, query }): Promise<Page<PlanListing>> {
      const records = await listPlans(context.db, {
        ...query,
        idPrefix: query.id_prefix,
        states: query.state,
        limit: query.limit + 1,
      });
      return pageOf(records.map(planListing), query.limit, ({ id }) => id);
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/plans/:id',
    role: 'viewer',
    summary: "One plan, with each step's progress",
    handle: ({ context, params }) => viewOf(context, params.id),
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/plans/:id/approve',
    role: 'viewer',
    summary: 'Approve a plan, with one of the roles that it names; 409 for another digest',
    body: z.strictObject({ digest: z.string(), comment }),
    async handle({ context, params, actor, body }) {
      await context.operations.commands.approve(params.id, actor, body.digest, body.comment);
      return viewOf(context, params.id);
    },
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/plans/:id/reject',
    role: 'viewer',
    summary: 'Reject a plan, with one of the roles that it names',
    body: z.strictObject({ comment, quiet, digest: z.string().optional() }),
    async handle({ context, params, actor, body }) {
      await context.operations.commands.reject(params.id, actor, {
        comment: body.comment,
        quietMs: body.quiet,
        digest: body.digest,
      });
      return viewOf(context, params.id);
    },
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/plans/:id/cancel',
    role: 'viewer',
    summary: 'Stop a plan and undo it, as an operator or one of its approvers',
    body: z.strictObject({
      comment,
      quiet,
      keep: z.boolean().optional().meta({ description: 'keep what is done, and only rejoin drained servers' }),
    }),
    async handle({ context, params, actor, body }) {
      await context.operations.commands.cancel(params.id, actor, {
        comment: body.comment,
        quietMs: body.quiet,
        keep: body.keep,
      });
      return viewOf(context, params.id);
    },
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/operations/:name/run',
    role: 'operator',
    summary: 'Plan an operation now; a key, or an Idempotency-Key header, makes a retry harmless',
    body: z.strictObject({ parameters, key: z.string().optional() }),
    async handle({ context, params, actor, body, request }): Promise<RunResult> {
      const key = body.key || request.get('idempotency-key') || randomUUID();
      if (key.length > 255) throw new UserError('The key is longer than 255 characters; shorten it.');
      const result = await context.operations.commands.run(params.name, actor, key, body.parameters);
      if (!('plan' in result)) return { plan: null, reasons: result.reasons };
      return { plan: await viewOf(context, result.plan.id), reasons: result.plan.reasons };
    },
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/operations/:name/dry-run',
    role: 'viewer',
    summary: 'What an operation would do now; nothing is stored or changed',
    body: z.strictObject({
      parameters,
      finding: z
        .string()
        .optional()
        .meta({ description: "a finding's id; otherwise the latest open one that it answers, or else a supposed one" }),
    }),
    async handle({ context, params, body }): Promise<RunResult> {
      const isAnswered = (open: Finding): boolean => operationsFor(context.site(), open).includes(params.name);
      const finding = body.finding ?? (await listFindings(context.db, { state: 'open' })).find(isAnswered)?.id;
      const decision = await context.operations.commands.dryRun(params.name, { ...body, finding });
      if (decision.kind === 'nothing') return { plan: null, reasons: decision.reasons };
      return { plan: planView(unstarted(decision), []), reasons: decision.plan.reasons };
    },
  }),
];
