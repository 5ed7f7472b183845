import { isServing, type FleetServer } from '../../knowledge/cms/fleet.js';
import { CapacityTally } from '../../knowledge/cms/reserve.js';
import type { SettingChange } from '../../knowledge/model/plan.js';
import type { Situation } from '../situation.js';
import type { Refusal } from './refusal.js';
import type { ServiceGuard } from './service-guard.js';

const lowers = ({ field, from, to }: SettingChange): boolean =>
  (field === 'cores' || field === 'memory') && from !== null && Number(to) < Number(from);

export const isDownsizing = (changes: readonly SettingChange[]): boolean => changes.some(lowers);

/** The share of its capacity that a server keeps. Less memory costs only what the design says it must. */
function shareKept({ needs }: Situation, { service }: ServiceGuard, { field, from, to }: SettingChange): number {
  if (field === 'cores') return Number(to) / Number(from);
  const { idle = 0, per_transaction, limit = 0 } = service.design.memory ?? {};
  if (Number(to) < Math.max(idle, limit)) return 0;
  const carried = needs.get(service.name)?.capacityPerServer ?? service.design.transactions_per_server;
  if (typeof per_transaction !== 'number' || !carried) return 1;
  return Math.min(1, (Number(to) - idle) / per_transaction / carried);
}

/** Making servers smaller removes capacity, so the floors apply. */
export function admitResize(
  situation: Situation,
  guard: ServiceGuard,
  servers: readonly FleetServer[],
  changes: readonly SettingChange[],
): Refusal | undefined {
  const resized = new Set(servers.filter(({ state }) => isServing(state)).map(({ name }) => name));
  if (!isDownsizing(changes) || resized.size === 0) return undefined;
  const kept = Math.min(...changes.filter(lowers).map((change) => shareKept(situation, guard, change)));
  const after = situation.fleet
    .serving(guard.service.name)
    .map((server) => (resized.has(server.name) ? { ...server, size: server.size * kept } : server));
  return guard.floors.doubt ?? guard.floors.broken(new CapacityTally(guard.service.reserve, after));
}
