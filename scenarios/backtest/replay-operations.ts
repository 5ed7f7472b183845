import { supplyOf } from '../../analyze/capacity/forecast/supply.js';
import { Fleet } from '../../knowledge/cms/fleet.js';
import type { Finding } from '../../knowledge/model/finding.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import { MINUTE_MS } from '../../knowledge/model/time.js';
import { isTimer } from '../../plan/dsl/events.js';
import { declaredFleet, reachOf } from '../../plan/dsl/reach.js';
import { Rehearsal, restingState } from '../../plan/energy/rehearsal.js';
import { operationsFor } from '../../plan/planner/triggers.js';
import { firings } from '../../plan/timers/firings.js';
import { Replay } from './replay.js';
import type { Trial } from './trial.js';

/** A finding that nothing could be done about is planned again this often, or sooner if something changes. */
const REPLAN_MS = 5 * MINUTE_MS;

const gapFinding = (kind: 'shortage' | 'surplus', service: string, time: number): Finding => ({
  id: `${kind}-${time}`,
  time,
  state: 'open',
  kind,
  cause: 'demand',
  service,
  summary: '',
  evidence: {},
});

/** The operations that demand or the clock can start, and that add or remove the service's servers. */
export function operationsOn({ site, service }: Trial): string[] {
  const answering = (['shortage', 'surplus'] as const).flatMap((kind) =>
    operationsFor(site, gapFinding(kind, service.name, 0)),
  );
  const own = declaredFleet(site).serversOf(service.name);
  return Object.keys(site.operations).filter(
    (name) =>
      (answering.includes(name) || isTimer(site.operations[name]!.event)) &&
      own.some((server) => reachOf(site, name).switched.has(server.name)),
  );
}

/** Where only timers add servers, all begin on, as they would be before the first timer ran. */
function firstStates(trial: Trial, operations: readonly string[]): ServerState[] {
  const { site, service, machines } = trial;
  const grows = operationsFor(site, gapFinding('shortage', service.name, 0)).some((name) => operations.includes(name));
  const count = grows || service.pool ? trial.wanted(trial.firstNeed) : machines.length;
  const others = new Fleet(site).all().filter((server) => server.service !== service.name);
  const own = machines
    .slice(0, service.pool ? count : undefined)
    .map(({ name }, index) => restingState(name ?? `${service.name}-${index + 1}`, service.name, index < count));
  return [...others.map((server) => restingState(server.name, server.service, true)), ...own];
}

/** The live policy raises findings, and the live planner and guards answer them and the timers. */
export function replayOperations(trial: Trial): Replay {
  const { site, service, demand, capacityPerServer } = trial;
  const operations = operationsOn(trial);
  const rehearsal = new Rehearsal(site, firstStates(trial, operations), demand.start);
  const timers = firings(site, demand.start, demand.start + demand.loads.length * MINUTE_MS, operations).reverse();
  const [policy, replay] = [trial.newPolicy(), new Replay(trial)];
  let [supply, supplied] = [supplyOf(rehearsal.fleet, service.name), rehearsal.revision];
  let open: Finding | undefined;
  let [attempt, planned, plannedAt] = [0, -1, 0];

  for (let minute = 0; minute < demand.loads.length; minute++) {
    const time = demand.start + minute * MINUTE_MS;
    replay.record(minute, rehearsal.tallies.get(service.name)!);
    if (supplied !== rehearsal.revision)
      [supply, supplied] = [supplyOf(rehearsal.fleet, service.name), rehearsal.revision];
    const { need, gap } = policy.observe({ time, load: demand.loads[minute]!, capacityPerServer, supply });
    rehearsal.needs.set(service.name, need);

    const now = time + MINUTE_MS;
    while (timers.length > 0 && timers.at(-1)!.time <= now) rehearsal.fire(timers.pop()!);
    rehearsal.advanceTo(now);
    rehearsal.cancelDrains();
    const isNews = gap?.kind !== open?.kind || gap?.servers !== open?.servers || planned !== rehearsal.revision;
    if (gap?.kind !== open?.kind) [open, attempt] = [gap ? gapFinding(gap.kind, service.name, now) : undefined, 0];
    if (!gap || !open || (!isNews && now < plannedAt + REPLAN_MS)) continue;
    const finding: Finding = (open = { ...open, ...gap, time: now });
    attempt++;
    for (const name of operationsFor(site, finding)) {
      if (operations.includes(name)) rehearsal.start(name, { kind: 'finding', finding }, attempt);
    }
    [planned, plannedAt] = [rehearsal.revision, now];
  }
  replay.starts = rehearsal.starts.get(service.name) ?? 0;
  for (const [guard, count] of rehearsal.objections) replay.guards.set(guard, count);
  return replay;
}
