import type { Breaker } from '../../knowledge/model/controls.js';
import { formatDuration } from '../../knowledge/model/format.js';
import type { Strikes } from '../../knowledge/model/loop-state.js';
import type { Plan } from '../../knowledge/model/plan.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { clearControl, requireService, setControls } from './controls.js';
import { HEADROOM, type Desk } from './loop.js';

const STRIKES = 3;
const REST_MS = 1_800_000;
export const REVERSAL_WINDOW_MS = 600_000;

const noStrikes: Strikes = { failures: [], reversals: [] };

async function trip(desk: Desk, breaker: Breaker): Promise<void> {
  const { service, reason, until } = breaker;
  const standing = (await desk.controls()).find((control) => control.kind === 'breaker' && control.service === service);
  if (standing && standing.until === undefined) return;
  await setControls(desk, HEADROOM, [{ kind: 'breaker', ...breaker }]);
  const end =
    until === undefined ? 'It acts again after' : `It tries again in ${formatDuration(until - desk.now)}, or after`;
  await desk.notify(['operators'], {
    key: `breaker-${service}-${desk.now}`,
    topic: `breaker-${service}`,
    severity: 'critical',
    title: `Headroom has stopped ${breaker.allowGrowth ? 'removing capacity from' : 'acting on'} ${service}`,
    text: `${reason} It keeps diagnosing. ${end} "headroom reset-breaker ${service}".`,
    link: desk.linkTo(`services/${service}`),
  });
}

/** A fight with another controller does not end by itself, so this breaker stays until a person resets it. */
export const tripContested = (desk: Desk, service: string, reason: string): Promise<void> =>
  trip(desk, { service, cause: 'contested', reason });

async function announceEnd(desk: Desk, service: string): Promise<void> {
  const title = `Headroom is acting on ${service} again`;
  await desk.notify(['operators'], {
    key: `breaker-${service}-${desk.now}-end`,
    topic: `breaker-${service}`,
    severity: 'resolved',
    title,
  });
}

/** Counts failures in a row. After a breaker's rest, one more failure trips it again. */
export async function countOutcome(desk: Desk, plan: Plan, failure: string | undefined): Promise<void> {
  const shelf = desk.records.shelf('strikes');
  for (const { service, adds, removes, provisions, writes } of plan.impact) {
    if (writes.length === 0 && provisions === 0) continue;
    const strikes = (await shelf.get(service)) ?? noStrikes;
    const grows = removes.length === 0 && (adds.length > 0 || provisions > 0);
    if (failure === undefined) {
      if (strikes.failures.length > 0) await shelf.put(service, { ...strikes, failures: [] });
      if (strikes.failures.length >= STRIKES) await announceEnd(desk, service);
      continue;
    }
    const failures = [...strikes.failures, { plan: plan.id, adds: grows }].slice(-STRIKES);
    await shelf.put(service, { ...strikes, failures });
    if (failures.length < STRIKES) continue;
    const reason = `${STRIKES} plans in a row failed. The last: ${failure}`;
    await trip(desk, {
      service,
      cause: 'failures',
      reason,
      until: desk.now + REST_MS,
      allowGrowth: failures.every((strike) => !strike.adds),
    });
  }
}

/** Something else has undone what a plan did. All the servers of one plan count as one reversal. */
export async function countReversal(desk: Desk, service: string, plan: string, what: string): Promise<void> {
  const shelf = desk.records.shelf('strikes');
  const strikes = (await shelf.get(service)) ?? noStrikes;
  if (strikes.reversals.some((reversal) => reversal.plan === plan)) return;
  const reversals = [
    ...strikes.reversals.filter(({ time }) => time > desk.now - REVERSAL_WINDOW_MS),
    { plan, time: desk.now },
  ];
  await shelf.put(service, { ...strikes, reversals });
  await desk.audit(HEADROOM, 'plan.reversed', plan, `Something else ${what}.`);
  if (reversals.length < STRIKES) return;
  const advice = desk.site.services.get(service)?.pool
    ? 'If another autoscaler owns the pool, give it "manage: floor".'
    : 'Find what else controls these servers; where it is an autoscaler, a pool with "manage: floor" works with it.';
  const count = `${STRIKES} times in ${formatDuration(REVERSAL_WINDOW_MS)}`;
  await tripContested(desk, service, `Something else has reversed its changes ${count}; last, it ${what}. ${advice}`);
}

export async function resetBreaker(desk: Desk, actor: string, service: string, reason?: string): Promise<void> {
  requireService(desk, service);
  if (!(await clearControl(desk, actor, 'breaker', service, reason))) {
    throw new UserError(`The breaker of ${service} has not tripped.`, 'conflict');
  }
  await desk.records.shelf('strikes').remove(service);
  await announceEnd(desk, service);
}
