// A finding lasts, so it is looked at again and again. These rules say when that is worth another plan.
import type { Finding } from '../../knowledge/model/finding.js';
import type { Pursuit } from '../../knowledge/model/loop-state.js';
import type { Need } from '../../knowledge/model/need.js';
import type { PlanRecord } from '../../knowledge/model/plan-record.js';
import type { Decision } from '../../knowledge/model/plan.js';
import { isAboutSize } from '../../plan/planner/triggers.js';
import { movesCapacity } from './ending.js';

const MOST_FAILURES = 3;
/** Plans that change nothing are stored no more often than this for one finding. */
const REPEAT_MS = 300_000;

/** The finding as the next plan should see it, or undefined if no plan is due. `open` are the pursuit's open plans. */
export function whatIsLeft(
  finding: Finding,
  pursuit: Pursuit,
  open: readonly PlanRecord[],
  need: Need | undefined,
): Finding | undefined {
  const { last, treated, failures } = pursuit;
  // People get one question at a time. A shortage that outgrows its running plan does not wait for that one to end.
  if (open.some(({ status }) => status.startedAt === undefined || finding.kind !== 'shortage')) return undefined;
  if (failures >= (isAboutSize(finding) ? Number.MAX_SAFE_INTEGER : MOST_FAILURES)) return undefined;
  if (isAboutSize(finding)) {
    // Until the analysis has seen what the last plan did, the finding's count is an old one.
    const isOldNews = last?.state === 'succeeded' && finding.time === last.findingTime && (need?.time ?? 0) < last.time;
    return isOldNews ? undefined : finding;
  }
  if (!treated) return finding;
  const done = new Set(treated);
  const affected = finding.affected?.filter((server) => !done.has(server)) ?? [];
  return affected.length > 0 ? { ...finding, affected } : undefined;
}

export function repeatsTheLast(
  { last }: Pursuit,
  { plan, state }: Extract<Decision, { kind: 'plan' }>,
  now: number,
): boolean {
  if ((state !== 'blocked' && state !== 'shadow') || last?.state !== state) return false;
  return last.summary === plan.summary || now < last.time + REPEAT_MS;
}

/** Whether the plan does something that the pursuit's earlier plans have not. */
export function addsSomething(
  finding: Finding,
  pursuit: Pursuit,
  { plan }: Extract<Decision, { kind: 'plan' }>,
): boolean {
  if (isAboutSize(finding)) return movesCapacity(plan) || !pursuit.answered;
  if (!pursuit.treated) return true;
  // Only a remedy for the affected servers themselves goes on to those that are newly affected.
  const affected = new Set(finding.affected);
  const servers = plan.steps.flatMap((step) => step.servers);
  return servers.length > 0 && servers.every((server) => affected.has(server));
}
