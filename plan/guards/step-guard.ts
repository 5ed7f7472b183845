import { isServing, type FleetServer } from '../../knowledge/cms/fleet.js';
import { CapacityTally } from '../../knowledge/cms/reserve.js';
import type { Plan, Step } from '../../knowledge/model/plan.js';
import type { Situation } from '../situation.js';
import { Floors } from './floors.js';
import { closedGate, rivalAutoscaler } from './gates.js';
import type { Direction, Refusal } from './refusal.js';
import { admitResize, isDownsizing } from './resize.js';
import { ServiceGuard } from './service-guard.js';

export interface StepVerdict {
  readonly allowed: readonly string[];
  readonly refused: readonly (Refusal & { readonly server: string })[];
  /** Servers that this plan has drained and may not go on with: they must serve again. */
  readonly rejoin: readonly string[];
  /** For a step that sizes a pool, how many members it may add or let go. */
  readonly count?: number;
  /** Set when none of the step may run. */
  readonly blocked?: Refusal;
}

type Judged = Pick<Plan, 'id' | 'impact'>;

const gone: Refusal = { guard: 'driver', reason: 'It is no longer in the service.', lasting: true };
const notDrained: Refusal = {
  guard: 'drained',
  reason: 'It is taking traffic, and is never stopped before it is drained.',
};

const drainedBy = ({ activity }: Situation, { id }: Judged): Set<string> =>
  new Set(activity.changes.filter(({ plan, action }) => plan === id && action === 'drain').map(({ server }) => server));

/** A server that an edit has moved is another service's, whose guards and approvers this plan has not met. */
function memberOf({ fleet }: Situation, service: string, name: string): FleetServer | undefined {
  const server = fleet.server(name);
  return server?.service === service ? server : undefined;
}

/** On and able, but out of the balancers or on its way out. */
const canRejoin = ({ state }: FleetServer): boolean =>
  state.power === 'on' && state.ready && state.traffic !== 'joined' && !state.maintenance;

function directionOf(step: Step): Direction | undefined {
  if (step.action === 'notify' || step.action === 'wait' || step.action === 'verify') return undefined;
  if (step.action === 'turn-on' || step.action === 'join' || step.action === 'provision') return 'growth';
  if (step.action === 'reconfigure') return isDownsizing(step.changes) ? 'removal' : 'other';
  return step.action === 'run' ? 'other' : 'removal';
}

function unusable({ site, simulated }: Situation, name: string | undefined): Refusal | undefined {
  const service = name === undefined ? undefined : site.services.get(name);
  if (name !== undefined && !service) return gone;
  if (simulated || (service ?? site).mode === 'live') return undefined;
  return { guard: 'shadow', reason: `${name ?? 'The site'} is in shadow mode.`, lasting: true };
}

function guardPoolStep(situation: Situation, guard: ServiceGuard, step: Step): Pick<StepVerdict, 'count' | 'blocked'> {
  const { name } = guard.service;
  if (step.action === 'provision') {
    // A floor names the size itself, so members that have come meanwhile do not count twice.
    if (step.floor !== undefined) return { count: step.count, blocked: guard.gate('growth') };
    const { count, refusal } = guard.admitMembers(step.count);
    return { count, blocked: count === 0 ? refusal : undefined };
  }
  if (step.action === 'deprovision') {
    const left = situation.fleet.serving(name).slice(0, step.floor);
    const short = guard.floors.broken(new CapacityTally(guard.service.reserve, left));
    return {
      count: step.count,
      blocked: guard.gate('removal') ?? rivalAutoscaler(situation, name) ?? guard.floors.doubt ?? short,
    };
  }
  const members = situation.fleet.serving(name);
  const resize = step.action === 'reconfigure' ? admitResize(situation, guard, members, step.changes) : undefined;
  return { blocked: guard.gate(directionOf(step)!) ?? resize };
}

/** The judge of each server of a step, in turn. */
function judgeOf(
  situation: Situation,
  guard: ServiceGuard,
  step: Step,
  servers: readonly FleetServer[],
  ownDrains: ReadonlySet<string>,
): (server: FleetServer) => Refusal | undefined {
  const { action } = step;
  // Putting back what this plan took out is never refused for a freeze or a limit.
  if (action === 'join' || action === 'turn-on') {
    return (server) =>
      ownDrains.has(server.name) && !server.state.maintenance ? undefined : guard.admitGrowth(server, action);
  }
  if (action === 'run') return (server) => guard.admitWrite(server, action, 'other');
  if (action === 'reconfigure') {
    const tooSmall = admitResize(situation, guard, servers, step.changes);
    return (server) => guard.admitWrite(server, action, directionOf(step)!) ?? tooSmall;
  }
  const temporary = action === 'restart' || (action === 'drain' && step.temporary === true);
  // What this plan has drained is judged as if it still served, so that present need decides whether it goes.
  const drained = new Set(
    servers.filter((server) => ownDrains.has(server.name) && canRejoin(server) && !guard.rivals.writerOf(server.name)),
  );
  for (const server of drained) guard.restore(server);
  let room = guard.pace.room();
  return (server) => {
    // An earlier try of this step has already done its work.
    if (action !== 'restart' && (server.state.power === 'off' || server.state.power === 'stopping'))
      return guard.admitWrite(server, action, 'other');
    if (action !== 'drain' && isServing(server.state)) return notDrained;
    if (action === 'drain' && room <= 0 && !drained.has(server)) return guard.pace.atOnceLimit;
    const refusal = guard.admitRemoval(server, { action, temporary, isResumed: drained.has(server) });
    if (!refusal && !drained.has(server)) room--;
    return refusal;
  };
}

/** May this step run now, and on which of its servers? Findings, timers and people all pass through here. */
export function guardStep(situation: Situation, plan: Judged, step: Step, names = step.servers): StepVerdict {
  const direction = directionOf(step);
  if (!direction) return { allowed: names, refused: [], rejoin: [] };
  const { service } = step;
  const closed =
    unusable(situation, service) ?? (service === undefined ? closedGate(situation, service, direction) : undefined);
  if (service === undefined || closed === gone) {
    return { allowed: [], refused: names.map((server) => ({ ...gone, server })), rejoin: [], blocked: closed };
  }
  const guard = new ServiceGuard(situation, service, { plan: plan.id });
  if (step.servers.length === 0) {
    return {
      allowed: [],
      refused: [],
      rejoin: [],
      ...(closed ? { blocked: closed } : guardPoolStep(situation, guard, step)),
    };
  }

  // Not all that the plan names: another plan may have drained some of those.
  const ownDrains = drainedBy(situation, plan);
  const servers = names.flatMap((name) => memberOf(situation, service, name) ?? []);
  const judge = closed ? () => closed : judgeOf(situation, guard, step, servers, ownDrains);
  const verdict = { allowed: [] as string[], refused: [] as (Refusal & { server: string })[], rejoin: [] as string[] };
  for (const name of names) {
    const server = memberOf(situation, service, name);
    const refusal = server ? judge(server) : gone;
    if (refusal) verdict.refused.push({ ...refusal, server: name });
    else verdict.allowed.push(name);
    if (refusal && server && ownDrains.has(name) && canRejoin(server) && refusal.guard !== 'one-writer')
      verdict.rejoin.push(name);
  }
  return { ...verdict, blocked: verdict.allowed.length === 0 ? verdict.refused[0] : undefined };
}

/** Which of the servers that a failed plan added may be taken out again. One that now serves a need stays. */
export function guardUndo(situation: Situation, plan: Judged, service: string, names: readonly string[]): string[] {
  if (unusable(situation, service)) return [];
  const guard = new ServiceGuard(situation, service, { plan: plan.id });
  const action = guard.service.pool ? 'deprovision' : 'turn-off';
  return names.filter((name) => {
    const server = memberOf(situation, service, name);
    if (!server) return false;
    if (isServing(server.state)) return !guard.admitRemoval(server, { action });
    return !(guard.admitWrite(server, action, 'removal') ?? guard.pace.wornOut(name));
  });
}

/** Of these servers on their way out, those that the service is short without. Those still draining come back first. */
export function wantedBack(situation: Situation, name: string, leaving: Iterable<string>): string[] {
  const service = situation.site.services.get(name);
  const candidates = [...leaving].flatMap((server) => situation.fleet.server(server) ?? []).filter(canRejoin);
  if (!service || candidates.length === 0) return [];
  const floors = new Floors(situation, service);
  const tally = new CapacityTally(service.reserve, situation.fleet.serving(name));
  return candidates
    .sort((a, b) => Number(b.state.traffic === 'draining') - Number(a.state.traffic === 'draining'))
    .filter((server) => floors.broken(tally) !== undefined && (tally.add(server), true))
    .map((server) => server.name);
}

/** The servers that this plan is taking out and that present need wants back. A restart is left to finish. */
export function drainsToCancel(situation: Situation, plan: Judged): string[] {
  return plan.impact.flatMap(({ service, adds, removes }) => {
    const returning = new Set(adds);
    return wantedBack(
      situation,
      service,
      removes.filter((server) => !returning.has(server)),
    );
  });
}
