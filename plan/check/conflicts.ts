import { calendarOf } from '../../knowledge/calendar/calendar.js';
import { formatNames } from '../../knowledge/model/format.js';
import type { SiteFault } from '../../knowledge/site/schema.js';
import { isTimer, type OperationEvent, type TimerEvent } from '../dsl/events.js';
import type { Operation } from '../dsl/operation.js';
import { declaredFleet, reachOf } from '../dsl/reach.js';
import type { PlanSite } from '../site.js';
import { occurrences } from '../timers/occurrences.js';

// A site is valid or not whatever today's date is, so recurring timers are compared over one fixed leap year.
const [YEAR_START, YEAR_END] = [Date.UTC(2028, 0), Date.UTC(2029, 0)];
const MAX_COMPARED = 2000;

function firstTimes(site: PlanSite, event: TimerEvent): number[] {
  if (event.kind === 'at') return [calendarOf(site, event.calendar).instantOf(event.at)];
  const times: number[] = [];
  for (const time of occurrences(site, event, YEAR_START, YEAR_END)) if (times.push(time) === MAX_COMPARED) break;
  return times;
}

function timersCoincide(site: PlanSite, one: TimerEvent, other: TimerEvent): boolean {
  const meet = (...events: TimerEvent[]): boolean => {
    const [rare, frequent] = events
      .map((event) => ({ event, times: firstTimes(site, event) }))
      .sort((a, b) => a.times.length - b.times.length);
    // The hour that a clock change skips can bring two different times together, once a year; that is no fight.
    const shared = rare!.times.filter((time) => [...occurrences(site, frequent!.event, time, time + 1)].length > 0);
    return shared.length >= Math.min(2, Math.max(1, rare!.times.length));
  };
  // In one zone, two daily timers meet only at the same time of day.
  if (
    one.kind === 'every' &&
    other.kind === 'every' &&
    calendarOf(site, one.calendar).zone === calendarOf(site, other.calendar).zone
  ) {
    return one.at.some((clock) => other.at.includes(clock)) && meet(one, other);
  }
  // Holidays are slow to load, and the times of day usually settle it.
  const daily = (event: TimerEvent): TimerEvent => (event.kind === 'every' ? { ...event, every: ['day'] } : event);
  return meet(daily(one), daily(other)) && meet(one, other);
}

function canComeTogether(site: PlanSite, one: OperationEvent, other: OperationEvent): boolean {
  if (isTimer(one) || isTimer(other)) return isTimer(one) && isTimer(other) && timersCoincide(site, one, other);
  if (one.kind !== other.kind || one.kind === 'manual') return false;
  return (['finding', 'rule', 'query', 'service', 'cause', 'resource'] as const).every((key) => {
    const [these, those]: (string[] | undefined)[] = [Reflect.get(one, key), Reflect.get(other, key)];
    return !these || !those || these.some((value) => those.includes(value));
  });
}

const isUnconditional = ({ branches }: Operation): boolean => branches[0]!.when === undefined;

/** By server, the operations that could leave it so, in order of name. */
type Index = ReadonlyMap<string, readonly string[]>;

function indexOf(site: PlanSite, part: 'added' | 'leftOn' | 'joined'): Index {
  const index = new Map<string, string[]>();
  for (const name of Object.keys(site.operations).sort()) {
    for (const server of reachOf(site, name)[part])
      index
        .set(server, index.get(server) ?? [])
        .get(server)!
        .push(name);
  }
  return index;
}

function* fights(site: PlanSite, name: string, adders: Index): Generator<SiteFault> {
  const operation = site.operations[name]!;
  const { event } = operation;
  const { added, removed } = reachOf(site, name);
  const path = ['operations', name, 'event'];
  if (!isUnconditional(operation)) return;
  for (const rivalName of new Set([...removed].flatMap((server) => adders.get(server) ?? []))) {
    const rival = site.operations[rivalName]!;
    if (rivalName === name || !isUnconditional(rival)) continue;
    const contested = [...removed].filter((server) => reachOf(site, rivalName).added.has(server));
    if (!canComeTogether(site, event, rival.event)) continue;
    const message = `${name} takes out ${formatNames(contested, 3)} just when ${rivalName} brings them in; change the event or the servers of one`;
    yield { path, message };
  }
  if (event.kind !== 'finding' || event.finding.length > 1 || event.service?.length !== 1) return;
  const isOwn = (server: string): boolean => declaredFleet(site).server(server)!.service === event.service![0];
  const [adds, removes] = [[...added].some(isOwn), [...removed].some(isOwn)];
  if (event.finding[0] === 'shortage' && removes && !adds)
    yield { path, message: 'removing servers makes a shortage worse; did you mean "surplus"?' };
  if (event.finding[0] === 'surplus' && adds && !removes)
    yield { path, message: 'adding servers makes a surplus worse; did you mean "shortage"?' };
}

const runsUnattended = ({ event, approval }: Operation): boolean =>
  event.kind !== 'manual' && (approval.auto || approval.on_timeout === 'approve' || (approval.auto_up_to ?? 0) > 0);

function* oneWayTrips(site: PlanSite, name: string, wakers: Index): Generator<SiteFault> {
  const operation = site.operations[name]!;
  if (operation.permanent || operation.event.kind === 'manual') return;
  const fleet = declaredFleet(site);
  const stopped = [...reachOf(site, name).leftOff].filter((server) => {
    const { service, protected: isProtected } = fleet.server(server)!;
    return !isProtected && site.services.get(service)!.pool?.manage !== 'floor';
  });
  const wakersOf = (server: string): readonly string[] => wakers.get(server) ?? [];
  const stranded = stopped.filter((server) => wakersOf(server).length === 0);
  if (stranded.length > 0) {
    const message = `nothing reverses this: no operation starts ${formatNames(stranded, 3)} again; add one, or say "permanent: true"`;
    return yield { path: ['operations', name], message };
  }
  const asleep = runsUnattended(operation)
    ? stopped.filter((server) => !wakersOf(server).some((other) => runsUnattended(site.operations[other]!)))
    : [];
  if (asleep.length === 0) return;
  const waker = wakersOf(asleep[0]!)[0];
  const message = `${name} stops ${formatNames(asleep, 3)} by itself, but ${waker} needs a person to start them again; make ${waker} automatic too, or require approval here`;
  yield { path: ['operations', name, 'approval'], message };
}

/** A server that was stopped stays drained, so starting it is not enough. */
function* idleStarts(site: PlanSite, name: string, joiners: Index): Generator<SiteFault> {
  if (site.operations[name]!.event.kind === 'manual') return;
  const idle = [...reachOf(site, name).leftOn].filter((server) => {
    const { pool, balancers = [] } = site.services.get(declaredFleet(site).server(server)!.service)!;
    return !pool && balancers.length > 0 && !joiners.has(server);
  });
  if (idle.length === 0) return;
  const message = `${name} turns on ${formatNames(idle, 3)}, but no operation sends them traffic; follow turn-on with join`;
  yield { path: ['operations', name], message };
}

/** Operations that fight each other, and those that would leave servers off with nothing to wake them. */
export function* conflictFaults(site: PlanSite): Generator<SiteFault> {
  const [adders, wakers] = [indexOf(site, 'added'), indexOf(site, 'leftOn')];
  const joiners = indexOf(site, 'joined');
  for (const name of Object.keys(site.operations)) {
    yield* idleStarts(site, name, joiners);
    yield* fights(site, name, adders);
    yield* oneWayTrips(site, name, wakers);
  }
}
