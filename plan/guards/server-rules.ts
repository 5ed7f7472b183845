import type { FleetServer } from '../../knowledge/cms/fleet.js';
import type { Action } from '../../knowledge/model/plan.js';
import type { PlanService } from '../site.js';
import type { Situation } from '../situation.js';
import type { Refusal } from './refusal.js';

const refusals = {
  protected: { guard: 'protected', reason: 'A protected server is never taken out of service.', lasting: true },
  ownHost: { guard: 'protected', reason: 'Headroom never powers off its own host.', lasting: true },
  maintenance: { guard: 'maintenance', reason: 'A server in maintenance is left alone.', lasting: true },
  noDriver: {
    guard: 'driver',
    reason: 'A server with no power driver cannot be switched; give it "power".',
    lasting: true,
  },
  member: {
    guard: 'driver',
    reason: "A pool's member has no power switch; use provision and deprovision.",
    lasting: true,
  },
  listed: { guard: 'driver', reason: 'A listed server is not a member of a pool; use turn-off.', lasting: true },
  noRestart: { guard: 'driver', reason: 'Nothing says how to restart it; give its service "restart".', lasting: true },
  unknown: { guard: 'driver', reason: 'A server whose power state is not known is not taken out.' },
  off: { guard: 'driver', reason: 'A server that is off cannot do this; turn it on first.' },
} satisfies Record<string, Refusal>;

export const { maintenance: inMaintenance, unknown: unknownPower, off: poweredOff } = refusals;

/** A restart without a task is a power cycle. */
export const cutsPower = (service: PlanService, action: Action): boolean =>
  action === 'turn-off' || (action === 'restart' && !service.restart);

/** What the site itself forbids, at any time. */
export function forbidden(
  situation: Situation,
  service: PlanService,
  server: FleetServer,
  action: Action,
): Refusal | undefined {
  const removes = action === 'drain' || action === 'turn-off' || action === 'restart' || action === 'deprovision';
  if (removes && server.protected) return refusals.protected;
  const isOwnHost = situation.ownHosts?.some((host) => host === server.name || host === server.state.member?.address);
  if (action === 'deprovision') return service.pool ? (isOwnHost ? refusals.ownHost : undefined) : refusals.listed;
  if (action !== 'turn-on' && !cutsPower(service, action)) return undefined;
  if (removes && isOwnHost) return refusals.ownHost;
  if (service.pool) return action === 'restart' ? refusals.noRestart : refusals.member;
  if (server.driven || situation.simulated || service.mode === 'shadow') return undefined;
  return action === 'restart' ? refusals.noRestart : refusals.noDriver;
}
