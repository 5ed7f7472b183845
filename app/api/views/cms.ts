import { dependentsOf } from '../../../knowledge/cms/dependencies.js';
import type { FleetServer } from '../../../knowledge/cms/fleet.js';
import { formatCount, formatPercent } from '../../../knowledge/model/format.js';
import type { ServerState } from '../../../knowledge/model/server-state.js';
import { shares } from './heat-map.js';
import {
  conditionOf,
  statusOf,
  type Condition,
  type DetailedPicture,
  type Picture,
  type SiteService,
} from './picture.js';

export interface ServiceEntry {
  readonly name: string;
  readonly mode: 'shadow' | 'live';
  readonly servers: number;
  readonly serving: number;
  readonly minServers: number;
  readonly maxServers: number | null;
  readonly reserve: string;
  /** The pool's driver. */
  readonly pool: string | null;
  readonly dependsOn: readonly string[];
  readonly neededBy: readonly string[];
}

export interface ServerRow extends Pick<ServerState, 'name' | 'service' | 'power' | 'traffic'> {
  readonly condition: Condition;
  readonly labels: Readonly<Record<string, string>>;
  readonly protected: boolean;
  readonly transactions: number | null;
  readonly cpu: number | null;
  readonly memory: number | null;
  /** Cost per transaction over the design's, for the resource where that is highest. */
  readonly cost: number | null;
}

export const serverOrders = ['name', 'transactions', 'cpu', 'memory', 'cost'] as const;
export const conditions = ['serving', 'standby', 'off', 'silent', 'maintenance'] as const satisfies Condition[];

export interface ServerFilter {
  readonly service?: string;
  readonly condition?: Condition;
  /** Part of a name, or of a `label=value`. */
  readonly search?: string;
  /** Figures go from high to low. */
  readonly sort: (typeof serverOrders)[number];
}

function describeReserve({ reserve }: SiteService): string {
  if ('servers' in reserve) return formatCount(reserve.servers, 'server');
  return 'share' in reserve ? formatPercent(reserve.share) : `any one ${reserve.lose}`;
}

export function serviceEntries({ site, fleet }: Picture): ServiceEntry[] {
  return Array.from(site.services.values(), (service) => ({
    name: service.name,
    mode: service.mode,
    servers: fleet.serversOf(service.name).length,
    serving: fleet.serving(service.name).length,
    minServers: service.min_servers,
    maxServers: service.max_servers ?? null,
    reserve: describeReserve(service),
    pool: service.pool?.driver ?? null,
    dependsOn: service.depends_on,
    neededBy: dependentsOf(site, service.name),
  }));
}

function rowOf(picture: DetailedPicture, server: FleetServer): ServerRow {
  const status = statusOf(picture, server);
  return {
    name: server.name,
    service: server.service,
    condition: conditionOf(picture, server),
    power: server.state.power,
    traffic: server.state.traffic,
    labels: server.labels,
    protected: server.protected,
    transactions: status?.transactions ?? null,
    cpu: status?.cpu ?? null,
    memory: status?.memory ?? null,
    cost: status ? shares.cost(status, server, picture) : null,
  };
}

export function serverRows(picture: DetailedPicture, filter: ServerFilter): ServerRow[] {
  const { service, condition, sort } = filter;
  const search = filter.search?.trim().toLowerCase();
  const isFound = ({ name, labels }: FleetServer): boolean =>
    !search ||
    [name, ...Object.entries(labels).map((label) => label.join('='))].some((text) =>
      text.toLowerCase().includes(search),
    );
  const rows = (service === undefined ? picture.fleet.all() : picture.fleet.serversOf(service))
    .filter(isFound)
    .map((server) => rowOf(picture, server))
    .filter((row) => condition === undefined || row.condition === condition);
  if (sort !== 'name') rows.sort((a, b) => (b[sort] ?? -Number.MAX_VALUE) - (a[sort] ?? -Number.MAX_VALUE));
  return rows;
}
