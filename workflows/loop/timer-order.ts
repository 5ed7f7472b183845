import type { Trigger } from '../../knowledge/model/plan.js';
import { reachOf } from '../../plan/dsl/reach.js';
import { nextFirings } from '../../plan/timers/firings.js';
import type { Desk } from './loop.js';

export const ORDER_POLL_MS = 5000;
/** Servers that are overdue do not wait out a long job. */
const LONGEST_WAIT_TO_GROW_MS = 600_000;

/**
 * Timers that an outage made late run in the order of their times. Each waits for the earlier ones to end, but gives
 * none a longer head start than the schedule did.
 */
export async function awaitsEarlierTimer(desk: Desk, operation: string, due: number): Promise<boolean> {
  const { records, site, now } = desk;
  if (due >= now) return false;
  const leadOf = (trigger: Trigger): number => (trigger.kind === 'timer' ? due - trigger.due : 0);
  for (const { trigger } of (await records.shelf('plan_requests').all()).values()) if (leadOf(trigger) > 0) return true;

  const { added, removed } = reachOf(site, operation);
  const longest = added.size > 0 && removed.size === 0 ? LONGEST_WAIT_TO_GROW_MS : Infinity;
  return (await records.openPlans()).some(({ plan, status: { state, startedAt } }) => {
    const lead = Math.min(leadOf(plan.trigger), longest);
    if (lead <= 0 || state !== 'running') return false;
    return startedAt === undefined || (startedAt > due && now < startedAt + lead);
  });
}

/** Whether an earlier timer has yet to take out, or is taking out, servers that this one brings in. */
export async function followsShutdown({ records, site, now }: Desk, operation: string, due: number): Promise<boolean> {
  const { added } = reachOf(site, operation);
  if (added.size === 0) return false;
  const inHand = [
    ...(await records.shelf('plan_requests').all()).values(),
    ...(await records.openPlans()).map(({ plan }) => plan),
  ].flatMap(({ operation, trigger }) => (trigger.kind === 'timer' ? { operation, time: trigger.due } : []));
  return [...inHand, ...nextFirings(site, now - 1)].some(
    ({ operation: other, time }) =>
      time < due && other in site.operations && [...reachOf(site, other).removed].some((server) => added.has(server)),
  );
}
