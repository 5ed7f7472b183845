import type { Pursuit } from '../../knowledge/model/loop-state.js';
import type { Plan, Trigger } from '../../knowledge/model/plan.js';
import { planId } from '../../plan/planner/planner.js';
import type { Desk } from './loop.js';

const PLANS_KEPT = 5;

/** A manual run is asked for once, and so is not pursued. */
export function pursuitKey(operation: string, trigger: Trigger): string | undefined {
  if (trigger.kind === 'manual') return undefined;
  return `${operation} ${trigger.kind === 'finding' ? trigger.finding.id : trigger.due}`;
}

/** By operation and service, since a shrink that is put back closes its finding and opens another. */
export const operationKey = (operation: string, trigger: Trigger): string =>
  `${operation} ${(trigger.kind === 'finding' && trigger.finding.service) || ''}`;

export const newPursuit = (operation: string, trigger: Trigger): Pursuit => ({
  operation,
  finding: trigger.kind === 'finding' ? trigger.finding.id : undefined,
  attempt: 0,
  plans: [],
  failures: 0,
  told: [],
});

/** Changes the plan's pursuit, if it still has one. */
export async function updatePursuit(desk: Desk, plan: Plan, change: (pursuit: Pursuit) => unknown): Promise<void> {
  const key = pursuitKey(plan.operation, plan.trigger);
  const pursuits = desk.records.shelf('pursuits');
  const pursuit = key === undefined ? undefined : await pursuits.get(key);
  if (!pursuit) return;
  await change(pursuit);
  await pursuits.put(key!, pursuit);
}

/** Starts the workflow that will make the pursuit's next plan and carry it out. */
export async function requestPlan(desk: Desk, pursuit: Pursuit, trigger: Trigger): Promise<void> {
  const { records } = desk;
  const { operation } = pursuit;
  const attempt = ++pursuit.attempt;
  const id = planId(operation, trigger, attempt);
  pursuit.plans = [...pursuit.plans, id].slice(-PLANS_KEPT);
  pursuit.retry = undefined;
  await records.shelf('pursuits').put(pursuitKey(operation, trigger)!, pursuit);
  if (await records.plan(id)) return;
  await records.shelf('plan_requests').put(id, { operation, trigger, attempt });
  await records.send('wake', id);
}
