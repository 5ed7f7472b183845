import { hashId } from '../../knowledge/model/hash.js';
import { isOpen } from '../../knowledge/model/plan-record.js';
import type { Trigger } from '../../knowledge/model/plan.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import {
  askAheadMs,
  firesAt,
  lastFiring,
  nextFiring,
  overtakenBy,
  timerOperations,
} from '../../plan/timers/firings.js';
import { repeatsTheLast } from './follow-ups.js';
import type { Wait } from './interpreter.js';
import type { Desk } from './loop.js';
import { planUnattended } from './planning.js';
import { newPursuit, pursuitKey, requestPlan } from './pursuits.js';
import { restsUntil } from './setbacks.js';
import { awaitsEarlierTimer, followsShutdown, ORDER_POLL_MS } from './timer-order.js';

const RETRY_MS = 60_000;
const LONGEST_SLEEP_MS = 6 * HOUR_MS;

interface Timer {
  readonly operation: string;
  readonly event: string;
  readonly next: number;
}

/** Of the firings missed in an outage, only the last can still matter. */
const latestOf = ({ site, now }: Desk, operation: string, next = Infinity): number =>
  next < now ? lastFiring(site, operation, now)! : next;

async function readTimer(desk: Desk, operation: string): Promise<Timer> {
  const cursors = desk.records.shelf('timers');
  const event = hashId(desk.site.operations[operation]!.event);
  const cursor = await cursors.get(operation);
  // Only an outage makes a timer miss a firing: not being new or edited, nor an edit of its calendar.
  const missedFrom = Math.min(desk.now, (cursor?.event === event ? cursor.next : undefined) ?? Infinity);
  const handled = Math.max(missedFrom - 1, cursor?.event === event ? cursor.handled : -Infinity);
  const next = nextFiring(desk.site, operation, handled);
  if (cursor?.event !== event || cursor.next !== next) await cursors.put(operation, { event, handled, next });
  return { operation, event, next: latestOf(desk, operation, next) };
}

/** A plan made ahead is made from the servers as they are now, and must not be the reason that its timer does nothing. */
async function isTooEarly(desk: Desk, operation: string, trigger: Trigger & { kind: 'timer' }): Promise<boolean> {
  if (trigger.due <= desk.now) return false;
  if (await followsShutdown(desk, operation, trigger.due)) return true;
  return planUnattended(await desk.situation(), operation, trigger, 1).kind === 'nothing';
}

/** Asks for the plans that are due, and returns when to look again. */
async function fire(desk: Desk, { operation, event, next }: Timer): Promise<number> {
  const aheadMs = askAheadMs(desk.site, operation);
  while (next - aheadMs <= desk.now) {
    if (await awaitsEarlierTimer(desk, operation, next)) return desk.now + ORDER_POLL_MS;
    const trigger = { kind: 'timer', due: next } as const;
    // After an edit of the timer this firing may be in hand already, and its own retry then makes the new plan.
    if (!(await desk.records.shelf('pursuits').get(pursuitKey(operation, trigger)!))) {
      if (await isTooEarly(desk, operation, trigger)) return Math.min(next, desk.now + RETRY_MS);
      await requestPlan(desk, newPursuit(operation, trigger), trigger);
    }
    const cursor = { event, handled: next, next: nextFiring(desk.site, operation, next) };
    await desk.records.shelf('timers').put(operation, cursor);
    next = latestOf(desk, operation, cursor.next);
  }
  return next - aheadMs;
}

/** Tries again for the firings that are not done with. True while there are any. */
async function retry(desk: Desk): Promise<boolean> {
  const { records, site, now } = desk;
  const pursuits = records.shelf('pursuits');
  let isTrying = false;
  for (const [key, pursuit] of await pursuits.all()) {
    const { operation, retry: trigger, finding, plans } = pursuit;
    if (finding !== undefined) continue;
    if (trigger?.kind !== 'timer') {
      const status = (await records.plan(plans.at(-1)!))?.status;
      const isLive = status ? isOpen(status) : await records.shelf('plan_requests').get(plans.at(-1)!);
      if (!isLive) await pursuits.remove(key);
      continue;
    }
    const stands = firesAt(site, operation, trigger.due) && !overtakenBy(site, operation, trigger.due, now);
    const trial = stands ? planUnattended(await desk.situation(), operation, trigger, pursuit.attempt + 1) : undefined;
    if (trial?.kind !== 'plan') await pursuits.remove(key);
    else if (now < pursuit.last!.time + (pursuit.last!.state === 'superseded' ? 1000 : RETRY_MS)) isTrying = true;
    else if ((await restsUntil(desk, operation, trigger)) || repeatsTheLast(pursuit, trial, now)) isTrying = true;
    else await requestPlan(desk, pursuit, trigger);
  }
  return isTrying;
}

export async function fireTimers(desk: Desk): Promise<Wait> {
  const { site, now } = desk;
  const operations = timerOperations(site);
  const cursors = desk.records.shelf('timers');
  for (const operation of (await cursors.all()).keys())
    if (!operations.includes(operation)) await cursors.remove(operation);
  let ms = Math.min(LONGEST_SLEEP_MS, site.heartbeat?.every ?? Infinity);
  const timers: Timer[] = [];
  for (const operation of operations) timers.push(await readTimer(desk, operation));
  for (const timer of timers.sort((a, b) => a.next - b.next)) ms = Math.min(ms, (await fire(desk, timer)) - now);
  return { kind: 'wait', ms: (await retry(desk)) ? Math.min(ms, RETRY_MS) : ms };
}
