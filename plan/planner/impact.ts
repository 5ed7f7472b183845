import { isServing, type FleetServer } from '../../knowledge/cms/fleet.js';
import { wattsAt } from '../../knowledge/energy/power-curve.js';
import type { FleetFigures, ServiceImpact, Step } from '../../knowledge/model/plan.js';
import type { Watts } from '../../knowledge/site/watts.js';
import type { Draft } from './draft.js';

export const changesSomething = ({ action }: Pick<Step, 'action'>): boolean =>
  action !== 'notify' && action !== 'wait' && action !== 'verify';

function figuresOf(servers: readonly FleetServer[], perServer: number | null, load: number | null): FleetFigures {
  let [serving, size] = [0, 0];
  for (const server of servers) {
    if (!isServing(server.state)) continue;
    serving++;
    size += server.size;
  }
  const capacity = perServer === null ? null : size * perServer;
  const use = capacity && load !== null ? load / capacity : 0;
  let watts: number | null = null;
  let pricePerHour: number | null = null;
  // Neighbours mostly share one power curve.
  let busy: { curve?: Watts; watts: number } = { watts: 0 };
  for (const { hardware, state } of servers) {
    const isOff = state.power === 'off';
    const curve = hardware.watts;
    if (curve && curve !== busy.curve) busy = { curve, watts: wattsAt(curve, use) };
    if (curve) watts = (watts ?? 0) + (isOff ? curve.off : isServing(state) ? busy.watts : curve.idle);
    if (hardware.price_per_hour !== undefined)
      pricePerHour = (pricePerHour ?? 0) + (isOff ? 0 : hardware.price_per_hour);
  }
  return { serving, capacity, watts, pricePerHour };
}

/** The service once the plan has run, with stand-ins for pool members that have no names yet. */
function serversAfter(draft: Draft, service: string, provisions: number): readonly FleetServer[] {
  const servers = draft.situation.fleet.serversOf(service).map(draft.current);
  if (provisions === 0) return servers;
  const guard = draft.guardOf(service);
  const serving = servers.filter(({ state }) => isServing(state));
  if (provisions < 0) return serving.slice(0, provisions);
  const state = {
    name: '',
    service,
    power: 'on',
    traffic: 'joined',
    ready: true,
    maintenance: false,
    since: 0,
  } as const;
  const hardware = guard.service.pool!.server;
  const member = {
    name: '',
    service,
    state,
    hardware,
    size: serving[0]?.size ?? 1,
    labels: {},
    protected: false,
    driven: true,
  };
  return [
    ...serving,
    ...Array.from({ length: guard.present - draft.situation.fleet.serving(service).length }, () => member),
  ];
}

function impactOn(draft: Draft, service: string, steps: readonly Step[]): ServiceImpact {
  const { site, fleet, needs } = draft.situation;
  const [adds, removes, writes] = [new Set<string>(), new Set<string>(), new Set<string>()];
  let provisions = 0;
  for (const step of steps) {
    const { action } = step;
    if (step.action === 'provision') provisions += step.count;
    if (step.action === 'deprovision' && step.floor !== undefined) provisions -= step.count;
    for (const server of step.servers) {
      writes.add(server);
      if (action === 'turn-on' || action === 'join') adds.add(server);
      if (action !== 'drain' && action !== 'turn-off' && action !== 'deprovision') continue;
      removes.add(server);
      adds.delete(server);
    }
  }
  const { load = null, peak = null, capacityPerServer } = needs.get(service) ?? {};
  const perServer = capacityPerServer ?? site.services.get(service)!.design.transactions_per_server ?? null;
  const before = figuresOf(fleet.serversOf(service), perServer, load);
  const after = figuresOf(serversAfter(draft, service, provisions), perServer, load);
  return {
    service,
    adds: [...adds],
    provisions,
    removes: [...removes],
    writes: [...writes],
    load,
    peak,
    before,
    after,
  };
}

/** For each service that the steps change, or that guards kept them from changing. */
export function impactOf(draft: Draft, steps: readonly Step[]): ServiceImpact[] {
  const changing = steps.filter(changesSomething);
  const refused = draft.rulings.flatMap(({ asked, services }) => (asked > 0 && steps.length === 0 ? services : []));
  const services = new Set([...changing.flatMap(({ service }) => service ?? []), ...refused]);
  return Array.from(services, (service) =>
    impactOn(
      draft,
      service,
      changing.filter((step) => step.service === service),
    ),
  );
}
