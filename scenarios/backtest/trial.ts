import { NeedPolicy } from '../../analyze/capacity/forecast/need-policy.js';
import { Fleet } from '../../knowledge/cms/fleet.js';
import { serversWanted, spreadForReserve } from '../../knowledge/cms/reserve.js';
import { inStartOrder } from '../../knowledge/energy/server-order.js';
import { MINUTE_MS } from '../../knowledge/model/time.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { MAX_SERVERS } from '../../knowledge/site/ranges.js';
import type { Hardware } from '../../knowledge/site/schema.js';
import { suggest } from '../../knowledge/site/suggest.js';
import type { Machine } from '../../plan/energy/power-tally.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import type { Demand } from './demand.js';

export type WholeService = NonNullable<ReturnType<WholeSite['services']['get']>>;

/** Settings to try in place of the site's. */
export interface WhatIf {
  /** The objective, as a share. */
  readonly unserved?: number;
  /** In servers. */
  readonly reserve?: number;
  /** In milliseconds. */
  readonly boot?: number;
  /** What one server can carry. */
  readonly capacity?: number;
  /** The share by which all recorded load is raised. */
  readonly growth?: number;
}

export function serviceOf(site: WholeSite, name: string): WholeService {
  const service = site.services.get(name);
  if (!service)
    throw new UserError(`There is no service "${name}"; ${suggest(name, [...site.services.keys()])}`, 'missing');
  return service;
}

function siteWith(site: WholeSite, given: WholeService, whatIf: WhatIf): WholeSite {
  const booted = <T extends Hardware>(hardware: T): T => ({ ...hardware, boot: whatIf.boot ?? hardware.boot });
  const service: WholeService = {
    ...given,
    interval: MINUTE_MS,
    unserved: whatIf.unserved ?? given.unserved,
    reserve: whatIf.reserve === undefined ? given.reserve : { servers: whatIf.reserve },
    pool: given.pool && { ...given.pool, server: booted(given.pool.server) },
  };
  return {
    ...site,
    services: new Map(site.services).set(service.name, service),
    servers: new Map(
      [...site.servers].map(([name, server]) => [name, server.service === service.name ? booted(server) : server]),
    ),
  };
}

/** One service of a site, set up to have recorded demand played against it. */
export class Trial {
  readonly site: WholeSite;
  readonly service: WholeService;
  readonly demand: Demand;
  /** The servers it can have, in the order in which they start. */
  readonly machines: readonly (Machine & { readonly name?: string })[];
  /** The machine that takes longest to boot. */
  readonly slowest: Hardware;
  readonly bootMinutes: number;
  readonly #wanted: number[] = [];
  readonly #listed;

  constructor(
    site: WholeSite,
    name: string,
    demand: Demand,
    readonly capacityPerServer: number,
    whatIf: WhatIf = {},
  ) {
    this.site = siteWith(site, serviceOf(site, name), whatIf);
    const service = (this.service = serviceOf(this.site, name));
    const { growth = 0 } = whatIf;
    this.demand = growth === 0 ? demand : { ...demand, loads: demand.loads.map((load) => load * (1 + growth)) };
    const byEfficiency = inStartOrder(new Fleet(this.site).serversOf(name), (server) => ({ ...server, since: 0 }));
    this.#listed = spreadForReserve(service, byEfficiency, [], 'start');
    const member = service.pool && { hardware: service.pool.server, size: 1 };
    this.machines = member ? new Array<Machine>(service.max_servers ?? MAX_SERVERS).fill(member) : this.#listed;
    if (this.machines.length === 0)
      throw new UserError(`${name} has no servers and no pool; give it either in the site.`);
    this.slowest = this.machines.reduce((slowest, next) =>
      next.hardware.boot > slowest.hardware.boot ? next : slowest,
    ).hardware;
    this.bootMinutes = Math.ceil(this.slowest.boot / MINUTE_MS);
  }

  /** The servers that `needed` standard ones come to with the reserve, within the limits and what there is. */
  wanted(needed: number): number {
    const most = this.machines.length;
    const bounded = Math.min(needed, 100 * most);
    return (this.#wanted[bounded] ??= Math.min(most, serversWanted(this.service, this.#listed, bounded)));
  }

  /** Every policy begins with the same servers, already serving. */
  get firstNeed(): number {
    return Math.ceil((1.2 * this.demand.loads[0]!) / this.capacityPerServer);
  }

  newPolicy(): NeedPolicy {
    return new NeedPolicy(this.service, this.site);
  }
}
