import type { FleetServer } from '../../knowledge/cms/fleet.js';
import type { Effect } from '../../knowledge/model/plan.js';
import { MINUTE_MS } from '../../knowledge/model/time.js';
import type { PlanService } from '../site.js';

const USUAL_MS = 10 * MINUTE_MS;

export const longestBoot = (service: PlanService, servers: readonly FleetServer[]): number =>
  servers.reduce(
    (longest, { hardware, state }) => Math.max(longest, hardware.boot, state.measuredBootMs ?? 0),
    service.pool?.server.boot ?? 0,
  );

export function usualTimeout(
  effect: Effect,
  service: (PlanService & { ready?: { timeout?: number } }) | undefined,
  servers: readonly FleetServer[],
): number {
  if (effect.action === 'wait') return effect.durationMs + MINUTE_MS;
  if (effect.action === 'notify') return MINUTE_MS;
  if (!service) return USUAL_MS;
  const startUp = (): number => 2 * longestBoot(service, servers) + (service.ready?.timeout ?? USUAL_MS);
  const joining = USUAL_MS / 2 + (service.warmup ?? 0);
  switch (effect.action) {
    case 'drain':
      return service.limits.drain_timeout;
    case 'join':
      return joining;
    case 'turn-on':
      return startUp();
    case 'provision':
      return startUp() + joining;
    case 'restart':
    case 'verify':
      return startUp() + USUAL_MS;
    default:
      return USUAL_MS;
  }
}

/** A step that is not known to be safe to repeat is tried once. */
export function usualRetries(effect: Effect): number {
  if (effect.action === 'run') return effect.repeatable ? 2 : 0;
  return effect.action === 'restart' || effect.action === 'wait' || effect.action === 'verify' ? 0 : 2;
}
