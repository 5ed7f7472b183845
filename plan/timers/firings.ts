import { DAY_MS } from '../../knowledge/model/time.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { isTimer, type TimerEvent } from '../dsl/events.js';
import { reachOf } from '../dsl/reach.js';
import type { PlanSite } from '../site.js';
import { occurrences } from './occurrences.js';

export interface Firing {
  readonly time: number;
  readonly operation: string;
}

const MAX_FIRINGS = 1_000_000;
const MAX_SPAN_MS = 100 * 366 * DAY_MS;

// 29 February can be eight years away.
const HORIZON_MS = 9 * 366 * DAY_MS;

function timerOf(site: PlanSite, operation: string): TimerEvent | undefined {
  const event = site.operations[operation]?.event;
  return event && isTimer(event) ? event : undefined;
}

export const timerOperations = (site: PlanSite): string[] =>
  Object.keys(site.operations)
    .filter((operation) => timerOf(site, operation))
    .sort();

/** Every firing in [from, to), by time and then by name. */
export function firings(site: PlanSite, from: number, to: number, operations = timerOperations(site)): Firing[] {
  if (to - from > MAX_SPAN_MS) throw new UserError('That is more than 100 years; ask for a shorter time.', 'too-large');
  const found: Firing[] = [];
  for (const operation of operations) {
    const event = timerOf(site, operation);
    for (const time of event ? occurrences(site, event, from, to) : []) {
      if (found.push({ time, operation }) > MAX_FIRINGS) {
        throw new UserError(`Timers fire more than ${MAX_FIRINGS} times then; ask for a shorter time.`, 'too-large');
      }
    }
  }
  return found.sort((a, b) => a.time - b.time);
}

export function nextFiring(site: PlanSite, operation: string, after: number): number | undefined {
  const event = timerOf(site, operation);
  if (!event) return undefined;
  const [next] = occurrences(site, event, after + 1, event.kind === 'at' ? Infinity : after + HORIZON_MS);
  return next;
}

/** False once an edit of the timer, or of its calendar, has taken that firing away. */
export const firesAt = (site: PlanSite, operation: string, time: number): boolean =>
  nextFiring(site, operation, time - 1) === time;

export function lastFiring(site: PlanSite, operation: string, atOrBefore: number): number | undefined {
  const event = timerOf(site, operation);
  if (!event) return undefined;
  for (let span = 60_000; span < 4 * HORIZON_MS; span *= 4) {
    const last = [...occurrences(site, event, atOrBefore - span, atOrBefore + 1)].at(-1);
    if (last !== undefined) return last;
  }
  return undefined;
}

/** How long before a firing its plan is made, so that people can approve it in time. */
export function askAheadMs(site: PlanSite, operation: string): number {
  const declared = site.operations[operation];
  return !declared || declared.approval.auto || declared.pattern === 'notification' ? 0 : declared.approval.ask;
}

const REMEMBERED_INSTANTS = 64;
const upcoming = new WeakMap<PlanSite, Map<number, readonly Firing[]>>();

/** Each timer's first firing after `time`, the earliest first. Many plans, and each of their steps, ask of one instant. */
export function nextFirings(site: PlanSite, time: number): readonly Firing[] {
  const known = upcoming.get(site) ?? new Map<number, readonly Firing[]>();
  upcoming.set(site, known);
  if (!known.has(time)) {
    if (known.size === REMEMBERED_INSTANTS) known.clear();
    const all = timerOperations(site).map((operation) => ({
      time: nextFiring(site, operation, time) ?? Infinity,
      operation,
    }));
    known.set(
      time,
      all.filter((firing) => firing.time < Infinity).sort((a, b) => a.time - b.time),
    );
  }
  return known.get(time)!;
}

/** The timers that came due in (due, now], with the servers of which they decide whether they serve. */
export function laterTimers(site: PlanSite, due: number, now: number): (Firing & { servers: ReadonlySet<string> })[] {
  if (now <= due) return [];
  return nextFirings(site, due)
    .filter(({ time }) => time <= now)
    .map((firing) => ({ ...firing, servers: reachOf(site, firing.operation).switched }));
}

/** The servers that a late timer must leave alone, because a later timer has since decided about them. */
export function overtakenServers(site: PlanSite, due: number, now: number): Set<string> {
  return new Set(laterTimers(site, due, now).flatMap(({ servers }) => [...servers]));
}

/** The firing that makes a late one pointless: its own next, or the one by which later timers cover all its servers. */
export function overtakenBy(site: PlanSite, operation: string, due: number, now: number): Firing | undefined {
  if (!timerOf(site, operation)) return undefined;
  const timers = laterTimers(site, due, now);
  const left = new Set(timers.length > 0 ? reachOf(site, operation).touched : []);
  for (const later of timers) {
    const hadServers = left.size > 0;
    for (const server of later.servers) left.delete(server);
    if (later.operation === operation || (hadServers && left.size === 0))
      return { time: later.time, operation: later.operation };
  }
  return undefined;
}
