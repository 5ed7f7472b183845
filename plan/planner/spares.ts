import { isServing, type FleetServer } from '../../knowledge/cms/fleet.js';
import type { Target } from '../dsl/actions.js';
import { inOrderOfChoice } from './choose.js';
import type { Draft } from './draft.js';

/**
 * A service that has just what it needs could never restart a server. For each such service this finds a spare that
 * can stand in meanwhile, and has its guards count on it.
 */
export function borrowSpares(draft: Draft, target: Target): Map<string, FleetServer> {
  const spares = new Map<string, FleetServer>();
  const tried = new Set<string>();
  for (const server of draft.scope.select(target, draft.current)) {
    const guard = draft.guardOf(server.service);
    if (tried.has(server.service) || !guard.service.limits.borrow_spare || !isServing(server.state)) continue;
    if (guard.admitWrite(server, 'restart', 'removal') || guard.canSpare(server)) continue;
    tried.add(server.service);
    const resting = draft.situation.fleet
      .serversOf(server.service)
      .map(draft.current)
      .filter(({ state }) => state.power === 'off');
    const spare = inOrderOfChoice(draft, server.service, resting, 'growth').find(
      (candidate) =>
        guard.canSpare(server, candidate) &&
        !(
          guard.admitWrite(candidate, 'turn-off', 'removal') ??
          guard.pace.wornOut(candidate.name) ??
          guard.admitGrowth(candidate, 'turn-on')
        ),
    );
    if (!spare) continue;
    guard.restore(spare);
    spares.set(server.service, spare);
  }
  return spares;
}

/** Brings the spare in, lets `work` add its steps, and takes the spare out again if the guards allow. */
export function withSpare(draft: Draft, spare: FleetServer | undefined, work: () => void): void {
  if (!spare) return work();
  const { name, service } = spare;
  draft.reasons.push(`${service} has no server to spare, so ${name} stands in meanwhile.`);
  draft.standIns.add(name);
  draft.add({ action: 'turn-on' }, service, [spare]);
  if (!isServing(draft.current(spare).state)) draft.add({ action: 'join' }, service, [spare]);
  work();
  if (draft.guardOf(service).admitRemoval(draft.current(spare), { action: 'turn-off' })) return;
  draft.add({ action: 'drain' }, service, [spare]);
  draft.add({ action: 'turn-off' }, service, [spare]);
}
