import type { ServerStatus } from '../../../analyze/capacity/status.js';
import type { FleetServer } from '../../../knowledge/cms/fleet.js';
import { capacityPerServer, conditionOf, ratio, statusOf, type Condition, type DetailedPicture } from './picture.js';

export const heatMeasures = ['load', 'cpu', 'memory', 'cost'] as const;
export type HeatMeasure = (typeof heatMeasures)[number];

/** One service's servers, as columns, which keeps a large fleet small on the wire. */
export interface HeatGroup {
  readonly service: string;
  readonly servers: readonly string[];
  /** In whole percent; null is unknown. */
  readonly values: readonly (number | null)[];
  readonly states: readonly Condition[];
}

export interface HeatMapView {
  readonly measure: HeatMeasure;
  readonly groups: readonly HeatGroup[];
}

/** Each measure as a share: of the server's capacity, or for `cost`, of the design. */
export const shares: Record<
  HeatMeasure,
  (status: ServerStatus, server: FleetServer, picture: DetailedPicture) => number | null
> = {
  load: (status, { service, size }, picture) =>
    ratio(status.transactions, (capacityPerServer(picture, service) ?? 0) * size),
  cpu: (status) => ratio(status.cpu, 100),
  memory: (status, { service, hardware }, { site }) =>
    ratio(status.memory, site.services.get(service)!.design.memory?.limit ?? hardware.memory),
  cost({ cpuCost, memoryCost }) {
    const [cpu, memory] = [ratio(cpuCost.mean, cpuCost.design), ratio(memoryCost.mean, memoryCost.design)];
    return cpu === null || memory === null ? (cpu ?? memory) : Math.max(cpu, memory);
  },
};

export function heatMap(picture: DetailedPicture, measure: HeatMeasure, services: Iterable<string>): HeatMapView {
  const percentOf = (server: FleetServer): number | null => {
    const status = statusOf(picture, server);
    const share = status ? shares[measure](status, server, picture) : null;
    return share === null ? null : Math.round(share * 100);
  };
  const groups = Array.from(services, (service) => {
    const servers = picture.fleet.serversOf(service);
    return {
      service,
      servers: servers.map(({ name }) => name),
      values: servers.map(percentOf),
      states: servers.map((server) => conditionOf(picture, server)),
    };
  });
  return { measure, groups: groups.filter(({ servers }) => servers.length > 0) };
}
