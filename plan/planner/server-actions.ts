import { isServing, isStarting, type FleetServer } from '../../knowledge/cms/fleet.js';
import type { DeclaredAction, ServerAction, Target } from '../dsl/actions.js';
import { flatten, targetOf } from '../dsl/actions.js';
import { serversIn } from '../guards/pace.js';
import type { Refusal } from '../guards/refusal.js';
import { poweredOff } from '../guards/server-rules.js';
import type { Removal, ServiceGuard } from '../guards/service-guard.js';
import { choose, inBatches } from './choose.js';
import { awaitDependencies, awaitDependents } from './dependency-waits.js';
import type { Draft } from './draft.js';
import { borrowSpares, withSpare } from './spares.js';

export type OnServers = DeclaredAction & { readonly action: ServerAction };

export const isOff = ({ state }: FleetServer): boolean => state.power === 'off' || state.power === 'stopping';

/** Calls `work` for each batch, with the target's pause between them. */
export function eachBatch(
  draft: Draft,
  { pause }: Target,
  batches: readonly FleetServer[][],
  work: (batch: FleetServer[]) => void,
): void {
  batches.forEach((batch, index) => {
    if (index > 0 && pause) draft.add({ action: 'wait', durationMs: pause });
    work(batch);
  });
}

export const batchSize = ({ batch }: Target, total: number, usual = total): number =>
  batch ? serversIn(batch, total) : usual;

export function grow(draft: Draft, declared: OnServers, action: 'turn-on' | 'join'): void {
  const chosen = choose(draft, {
    ...declared,
    direction: 'growth',
    isDone({ name, state }, { service, rivals }) {
      if (isServing(state) || (rivals.adds.has(name) && !draft.changed.has(name))) return true;
      return (
        action === 'turn-on' && (isStarting(state) || (state.power === 'on' && (service.balancers?.length ?? 0) > 0))
      );
    },
    admit: (server, guard) => (action === 'join' && isOff(server) ? poweredOff : guard.admitGrowth(server, action)),
  });
  for (const [service, servers] of chosen) {
    if (action === 'turn-on') awaitDependencies(draft, service);
    const batches = inBatches(servers, batchSize(declared.target, servers.length));
    eachBatch(draft, declared.target, batches, (batch) => draft.add({ action }, service, batch, declared));
  }
}

/** A drain is judged for what follows it, so that no server is drained for a step that it would be refused. */
function purposeOf({ as, target }: OnServers, later: readonly DeclaredAction[]): Removal {
  const sameServers = flatten(later).filter((other) => {
    const { from, count, keep } = targetOf(other) ?? {};
    return (count ?? keep) === undefined && from?.some((word) => word === as || target.from?.includes(word));
  });
  const find = (...actions: ServerAction[]): ServerAction | undefined =>
    actions.find((action) => sameServers.some((other) => other.action === action));
  return {
    action: find('turn-off', 'deprovision', 'restart') ?? 'drain',
    temporary: !find('turn-off', 'deprovision') && find('join') !== undefined,
  };
}

const isDrainedBy = (draft: Draft, { name }: FleetServer): boolean =>
  draft.changed.get(name)?.state.traffic === 'drained';

/** The limit on servers disrupted at once makes batches, and refuses only when others have used it up. */
function admitter(removal: Removal): (server: FleetServer, guard: ServiceGuard) => Refusal | undefined {
  return (server, guard) => (guard.room > 0 ? guard.admitRemoval(server, removal) : guard.pace.atOnceLimit);
}

export function shrink(
  draft: Draft,
  declared: OnServers,
  action: 'drain' | 'turn-off' | 'deprovision',
  later: readonly DeclaredAction[],
): void {
  const removal = action === 'drain' ? purposeOf(declared, later) : { action };
  const chosen = choose(draft, {
    ...declared,
    direction: 'removal',
    isDone: (server, { rivals }) =>
      isOff(server) ||
      rivals.isLeaving(server.name) ||
      (removal.action === 'drain' && !removal.temporary && server.state.traffic === 'drained'),
    admit: admitter(removal),
  });
  for (const [service, servers] of chosen) {
    awaitDependents(draft, service);
    const size = Math.min(batchSize(declared.target, servers.length), draft.guardOf(service).room);
    eachBatch(draft, declared.target, inBatches(servers, size), (batch) => {
      const drain = { action: 'drain', ...(removal.temporary && { temporary: true }) } as const;
      if (action === 'drain') return draft.add(drain, service, batch, declared);
      draft.add(
        drain,
        service,
        batch.filter((server) => !isDrainedBy(draft, server)),
      );
      draft.add(action === 'turn-off' ? { action } : { action, count: batch.length }, service, batch, declared);
    });
  }
}

/** Unless the target says, a tenth of the service at a time; always few enough that the rest can carry the load. */
export function rollingBatches(
  draft: Draft,
  target: Target,
  service: string,
  servers: readonly FleetServer[],
): FleetServer[][] {
  const guard = draft.guardOf(service);
  const usual = Math.max(1, Math.floor(guard.tally.count / 10));
  return guard.batchesThatFit(servers, Math.max(1, Math.min(batchSize(target, servers.length, usual), guard.room)));
}

export function restart(draft: Draft, declared: OnServers): void {
  const admit = admitter({ action: 'restart', temporary: true });
  const spares = borrowSpares(draft, declared.target);
  const chosen = choose(draft, {
    ...declared,
    direction: 'removal',
    isDone: isOff,
    admit(server, guard) {
      const refusal = admit(server, guard);
      // It is back before the next goes.
      if (!refusal && isServing(server.state)) guard.restore(server);
      return refusal;
    },
  });
  for (const [service, servers] of chosen) {
    const batches = rollingBatches(draft, declared.target, service, servers);
    withSpare(draft, spares.get(service), () =>
      eachBatch(draft, declared.target, batches, (batch) => restartBatch(draft, declared, service, batch)),
    );
  }
}

function restartBatch(draft: Draft, declared: OnServers, service: string, batch: readonly FleetServer[]): void {
  // One that a failed health check keeps out of the balancers comes back too.
  const inService = batch.filter(
    (server) => !isDrainedBy(draft, server) && (server.state.traffic !== 'drained' || !server.state.ready),
  );
  draft.add({ action: 'drain', temporary: true }, service, inService);
  draft.add({ action: 'restart' }, service, batch, declared);
  draft.add({ action: 'join' }, service, inService);
}
