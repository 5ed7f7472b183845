import type { ServerState } from '../model/server-state.js';
import { inNaturalOrder } from '../site/ranges.js';
import type { Hardware, Service, Site } from '../site/schema.js';

/** A configuration item: what the site declares of a server, and what has been observed of it. */
export interface FleetServer {
  readonly name: string;
  readonly service: string;
  readonly state: ServerState;
  readonly hardware: Hardware;
  /** In standard servers: 1, unless its `transactions` differ from the design's. */
  readonly size: number;
  readonly labels: Readonly<Record<string, string>>;
  readonly protected: boolean;
  /** A driver can switch it, or it is a member of a pool. */
  readonly driven: boolean;
}

export const isServing = (state: ServerState): boolean =>
  state.power === 'on' && state.ready && state.traffic === 'joined' && !state.maintenance;

/** On its way to serving: booting, pending, or on and not yet ready. */
export const isStarting = (state: ServerState): boolean =>
  !state.maintenance && (state.power === 'starting' || (state.power === 'on' && !state.ready));

/** Until it is observed, a server with a driver is unknown; one with none is taken to be serving. */
export function unobservedState(name: string, service: string, driven: boolean): ServerState {
  const power = driven ? 'unknown' : 'on';
  return { name, service, power, traffic: 'joined', ready: !driven, maintenance: false, since: 0 };
}

const sizeOf = (hardware: Hardware, service: Service): number => {
  const standard = service.design.transactions_per_server;
  return hardware.transactions !== undefined && standard !== undefined ? hardware.transactions / standard : 1;
};

// Loops over a large fleet are several times quicker when its objects all have one shape.
const hardwareOf = ({ cores, memory, boot, watts, price_per_hour, transactions }: Hardware): Hardware => ({
  cores,
  memory,
  boot,
  watts,
  price_per_hour,
  transactions,
});

/** The same server in another state. */
export function inState(server: FleetServer, state: ServerState): FleetServer {
  const { name, service, hardware, size, driven } = server;
  return {
    name,
    service,
    state,
    hardware,
    size,
    labels: state.member?.labels ?? server.labels,
    protected: server.protected,
    driven,
  };
}

/** The CMS: the site and the observed states together. */
export class Fleet {
  readonly #servers = new Map<string, FleetServer>();
  readonly #lists = new Map<string, FleetServer[]>();
  readonly #positions = new Map<string, number>();
  readonly #serving = new Map<string, readonly FleetServer[]>();

  constructor(
    readonly site: Site,
    states: Iterable<ServerState> = [],
  ) {
    for (const name of site.services.keys()) this.#lists.set(name, []);
    for (const server of site.servers.values()) {
      const { name, service, labels } = server;
      // A site that is still being checked may name a service that it lacks.
      if (!site.services.has(service)) continue;
      const driven = server.power !== undefined;
      const state = unobservedState(name, service, driven);
      const size = sizeOf(server, site.services.get(service)!);
      this.#servers.set(name, {
        name,
        service,
        state,
        hardware: hardwareOf(server),
        size,
        labels,
        protected: server.protected,
        driven,
      });
      this.#positions.set(name, this.#lists.get(service)!.push(this.#servers.get(name)!) - 1);
    }
    this.update(states);
  }

  /** States of servers that the site does not know are ignored. Lists given out earlier must be read again. */
  update(changed: Iterable<ServerState>, removed: Iterable<string> = []): void {
    const regrouped = new Map<string, Set<string>>();
    const membersOf = (service: string): Set<string> => {
      return regrouped.getOrInsertComputed(service, () => new Set(this.serversOf(service).map(({ name }) => name)));
    };
    for (const state of changed) {
      const known = this.#servers.get(state.name);
      const server = known ? withState(known, state) : this.#newMember(state);
      if (!server) continue;
      this.#servers.set(state.name, server);
      this.#serving.delete(server.service);
      if (!known) membersOf(server.service).add(state.name);
      else if (!regrouped.has(server.service))
        this.#lists.get(server.service)![this.#positions.get(state.name)!] = server;
    }
    for (const name of removed) {
      const server = this.#servers.get(name);
      if (!server || this.site.servers.has(name)) continue;
      membersOf(server.service).delete(name);
      this.#servers.delete(name);
      this.#positions.delete(name);
      this.#serving.delete(server.service);
    }
    for (const [service, names] of regrouped) {
      const members = inNaturalOrder(names).map((name) => this.#servers.get(name)!);
      members.forEach(({ name }, position) => this.#positions.set(name, position));
      this.#lists.set(service, members);
    }
  }

  server(name: string): FleetServer | undefined {
    return this.#servers.get(name);
  }

  /** A service's listed servers or its pool's members, in natural order of name. */
  serversOf(service: string): readonly FleetServer[] {
    return this.#lists.get(service) ?? [];
  }

  serving(service: string): readonly FleetServer[] {
    let serving = this.#serving.get(service);
    if (!serving)
      this.#serving.set(service, (serving = this.serversOf(service).filter(({ state }) => isServing(state))));
    return serving;
  }

  all(): FleetServer[] {
    return [...this.#lists.values()].flat();
  }

  #newMember(state: ServerState): FleetServer | undefined {
    const service = this.site.services.get(state.service);
    if (!service?.pool) return undefined;
    const hardware = service.pool.server;
    const labels = state.member?.labels ?? {};
    const size = sizeOf(hardware, service);
    return { name: state.name, service: service.name, state, hardware, size, labels, protected: false, driven: true };
  }
}

function withState(server: FleetServer, observed: ServerState): FleetServer {
  const isAssumed = !server.driven && observed.power === 'unknown';
  const state: ServerState = isAssumed ? { ...observed, power: 'on', ready: true } : observed;
  return inState(server, state);
}
