import { dependentsOf } from '../../knowledge/cms/dependencies.js';
import { isStarting } from '../../knowledge/cms/fleet.js';
import { reachOf } from '../dsl/reach.js';
import type { PlanSite } from '../site.js';
import { nextFirings } from '../timers/firings.js';
import type { Draft } from './draft.js';
import { longestBoot } from './timeouts.js';

/** The services that other timers start, and stop, at this same instant. */
export function switchedAlongside(
  site: PlanSite,
  operation: string,
  due: number,
): Record<'starting' | 'stopping', Set<string>> {
  const found = { starting: new Set<string>(), stopping: new Set<string>() };
  if (![...site.services.values()].some(({ depends_on }) => depends_on.length > 0)) return found;
  for (const other of nextFirings(site, due - 1)) {
    if (other.time > due) break;
    if (other.operation === operation) continue;
    const { starts, stops } = reachOf(site, other.operation);
    for (const service of starts) found.starting.add(service);
    for (const service of stops) found.stopping.add(service);
  }
  return found;
}

/** A service starts after those it needs. If nothing is starting one of them, holding back would help nobody. */
export function awaitDependencies(draft: Draft, service: string): void {
  for (const needed of draft.guardOf(service).service.depends_on) {
    const servers = draft.situation.fleet.serversOf(needed);
    if (servers.length === 0 || draft.servingIn(needed) > 0 || draft.steps.some((step) => step.service === needed))
      continue;
    const guard = draft.guardOf(needed);
    if (draft.options.starting.has(needed) || guard.rivals.growing || servers.some(({ state }) => isStarting(state))) {
      draft.add({ action: 'wait', durationMs: longestBoot(guard.service, servers) + 60_000 });
      draft.reasons.push(`${service} waits for ${needed}, which it depends on, to start.`);
    } else draft.reasons.push(`${service} depends on ${needed}, which has no server serving.`);
  }
}

/** A service stops after those that need it. */
export function awaitDependents(draft: Draft, service: string): void {
  const { site } = draft.situation;
  if (draft.options.stopping.size === 0 || draft.guardOf(service).tally.count > 0) return;
  if (draft.steps.some((step) => step.service === service)) return;
  const users = dependentsOf(site, service).filter(
    (user) => draft.options.stopping.has(user) && draft.servingIn(user) > 0,
  );
  if (users.length === 0) return;
  const stopTime = (user: string): number =>
    site.services.get(user)!.limits.drain_timeout +
    Math.max(
      0,
      ...dependentsOf(site, user)
        .filter((next) => draft.options.stopping.has(next))
        .map(stopTime),
    );
  draft.add({ action: 'wait', durationMs: Math.max(...users.map(stopTime)) });
  draft.reasons.push(`${service} waits for ${users.join(' and ')}, which another timer stops now.`);
}
