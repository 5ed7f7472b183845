import { isDeepStrictEqual } from 'node:util';
import { formatTime } from '../../knowledge/model/format.js';
import type { PlanRequest } from '../../knowledge/model/loop-state.js';
import type { PlanRecord } from '../../knowledge/model/plan-record.js';
import type { Decision, Trigger } from '../../knowledge/model/plan.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { planId, planOperation } from '../../plan/planner/planner.js';
import { overtakenBy } from '../../plan/timers/firings.js';
import { askForApproval } from './approvals.js';
import { endPlan } from './ending.js';
import { HEADROOM, type Desk } from './loop.js';
import { planUnattended } from './planning.js';
import { operationKey } from './pursuits.js';

type Planned = Extract<Decision, { kind: 'plan' }>;

/** Doing nothing has reasons too. The latest are kept for the console. */
export async function noteInaction(
  desk: Desk,
  operation: string,
  trigger: Trigger,
  reasons: readonly string[],
): Promise<void> {
  const inactions = desk.records.shelf('inactions');
  const key = operationKey(operation, trigger);
  if (trigger.kind === 'finding' && isDeepStrictEqual((await inactions.get(key))?.reasons, reasons)) return;
  const service = trigger.kind === 'finding' ? trigger.finding.service : undefined;
  await inactions.put(key, { operation, service, time: desk.now, reasons });
  if (trigger.kind === 'timer')
    await desk.audit(HEADROOM, 'timer.skipped', operation, reasons.join(' '), { due: formatTime(trigger.due) });
}

export const unstarted = ({ plan, state }: Planned): PlanRecord => ({
  plan,
  status: { state, approvals: [], reminders: 0, step: 0, dropped: [], resting: [] },
});

async function storePlan(desk: Desk, decision: Planned, actor: string): Promise<PlanRecord> {
  const { plan, state } = decision;
  const record = unstarted(decision);
  await desk.records.addPlan(record);
  await desk.records.shelf('inactions').remove(operationKey(plan.operation, plan.trigger));
  await desk.audit(actor, 'plan.proposed', plan.id, plan.summary, {
    operation: plan.operation,
    digest: plan.digest,
    revision: plan.siteRevision,
    ...(plan.trigger.kind === 'finding' && { finding: plan.trigger.finding.id }),
    ...(plan.trigger.kind === 'manual' && { parameters: plan.trigger.parameters }),
  });
  const objections = plan.guards.filter(({ verdict }) => verdict === 'blocked').map(({ reason }) => reason);
  if (state === 'awaiting-approval') await askForApproval(desk, plan);
  if (state === 'blocked') await endPlan(desk, record, state, objections.join(' ') || plan.summary);
  if (state === 'shadow')
    await endPlan(desk, record, state, 'Nothing was changed, since the service is in shadow mode');
  return record;
}

async function decide(desk: Desk, { operation, trigger, attempt }: PlanRequest): Promise<Decision> {
  const nothing = (reason: string): Decision => ({ kind: 'nothing', reasons: [reason] });
  const declared = desk.site.operations[operation];
  if (!declared) return nothing('The site no longer has this operation.');
  if (trigger.kind === 'timer') {
    const later = overtakenBy(desk.site, operation, trigger.due, desk.now);
    if (later)
      return nothing(
        `It was due at ${formatTime(trigger.due)}, and ${later.operation} has since come due, at ${formatTime(later.time)}.`,
      );
  }
  if (trigger.kind === 'finding' && trigger.finding.kind !== 'message' && declared.pattern !== 'notification') {
    if ((await desk.records.finding(trigger.finding.id))?.state === 'closed')
      return nothing('The finding closed first.');
  }
  return planUnattended(await desk.situation(), operation, trigger, attempt);
}

/** Turns a request into a stored plan, or into the reasons for none. */
export async function proposePlan(desk: Desk, id: string): Promise<void> {
  const requests = desk.records.shelf('plan_requests');
  const request = await requests.get(id);
  if (!request) return;
  const decision = await decide(desk, request);
  await requests.remove(id);
  if (decision.kind === 'plan') await storePlan(desk, decision, HEADROOM);
  else await noteInaction(desk, request.operation, request.trigger, decision.reasons);
}

/** A person's run is planned at once, so that the answer can show it. The same `request` gives the same plan. */
export async function runByHand(
  desk: Desk,
  operation: string,
  trigger: Extract<Trigger, { kind: 'manual' }>,
): Promise<PlanRecord | Extract<Decision, { kind: 'nothing' }>> {
  const earlier = await desk.records.plan(planId(operation, trigger, 1));
  if (earlier) {
    if (isDeepStrictEqual({ ...earlier.plan.trigger }, { ...trigger })) return earlier;
    throw new UserError('That key was used for another run; give each run its own.', 'conflict');
  }
  const decision = planOperation(await desk.situation(), operation, trigger);
  if (decision.kind === 'nothing') {
    await desk.audit(trigger.by, 'operation.did-nothing', operation, decision.reasons.join(' '));
    return decision;
  }
  const record = await storePlan(desk, decision, trigger.by);
  await desk.records.send('wake', record.plan.id);
  return record;
}
