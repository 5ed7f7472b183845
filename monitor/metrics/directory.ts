import { DictionaryBuilder, isText, type Batch } from '../../analyze/cql/batch.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import type { Site } from '../../knowledge/site/schema.js';
import type { Labels } from './labels.js';

export const withoutPort = (instance: string): string =>
  /^\[(.+)\](?::\d+)?$/.exec(instance)?.[1] ?? instance.replace(/^([^:]+):\d+$/, '$1');

const SHARED = '';

/** Finds a service's server from a label's value, by name, address or alias. */
export class ServerDirectory {
  /** For each name, address and alias: the server that it means in each service. */
  private readonly byKey = new Map<string, Map<string, string>>();
  private readonly services = new Map<string, string>();
  private readonly sizes = new Map<string, number>();

  constructor(site: Site, states: readonly ServerState[] = []) {
    const listed = [...site.servers.values()].map(({ name, service, address, aliases, labels }) => {
      const filled = (text: string): string =>
        text.replace(/\{(?:server|labels\.([^}]+))\}/g, (_, label?: string) => (label ? (labels[label] ?? '') : name));
      return { name, service, others: [...(address ? [address] : []), ...aliases].map(filled) };
    });
    const members = states.flatMap(({ name, service, member }) =>
      member ? [{ name, service, others: [member.id, ...(member.address ? [member.address] : [])] }] : [],
    );
    const servers = [...listed, ...members];
    // Later passes win: a name beats an alias, and an alias beats the same one less its port.
    this.enter(servers, ({ name, others }) => [name, ...others].map(withoutPort));
    this.enter(servers, ({ others }) => others);
    this.enter(servers, ({ name }) => [name]);
    for (const { name, service } of servers) {
      this.services.set(name, service);
      this.sizes.set(service, this.sizeOf(service) + 1);
    }
  }

  private enter<Server extends { name: string; service: string }>(
    servers: readonly Server[],
    keysOf: (server: Server) => string[],
  ): void {
    const owners = new Map<string, string>();
    for (const server of servers) {
      const { name, service } = server;

      for (const key of keysOf(server).map((text) => text.toLowerCase())) {
        const owner = owners.get(`${service} ${key}`) ?? name;
        owners.set(`${service} ${key}`, owner === name ? name : SHARED);
        this.byKey.getOrInsertComputed(key, () => new Map()).set(service, owner === name ? name : SHARED);
      }
    }
  }

  find(service: string, labels: Labels, serverLabels: readonly string[]): string | undefined {
    for (const label of serverLabels) {
      const value = labels.get(label)?.toLowerCase();
      const server = value && (this.byKey.get(value)?.get(service) ?? this.byKey.get(withoutPort(value))?.get(service));
      if (server) return server;
    }
    return undefined;
  }

  /** The services in which any of these labels names a server. */
  servicesNamedIn(labels: Labels, serverLabels: Iterable<string>): Set<string> {
    const services = new Set<string>();
    for (const label of serverLabels) {
      const value = labels.get(label)?.toLowerCase();
      for (const key of value ? [value, withoutPort(value)] : []) {
        for (const service of this.byKey.get(key)?.keys() ?? []) services.add(service);
      }
    }
    return services;
  }

  /** Posted rows under their servers' own names. A name that could mean several servers stays as it is. */
  withOwnNames(batch: Batch): Batch {
    const { server } = batch.columns;
    if (!server || !isText(server) || server.dictionary.every((name) => this.services.has(name))) return batch;
    const names = new DictionaryBuilder();
    const recoded = server.dictionary.map((name) => {
      const meant = this.services.has(name) ? [] : [...(this.byKey.get(name.toLowerCase())?.values() ?? [])];
      return names.code(meant.length === 1 && meant[0] !== SHARED ? meant[0]! : name);
    });
    const codes = server.codes.map((code) => recoded[code] ?? code);
    return { ...batch, columns: { ...batch.columns, server: { dictionary: names.dictionary, codes } } };
  }

  serviceOf(server: string): string | undefined {
    return this.services.get(server);
  }

  sizeOf(service: string): number {
    return this.sizes.get(service) ?? 0;
  }
}

/** NaN where the site does not say. */
export const coresOf = (site: Site, service: string, server: string): number =>
  (site.servers.get(server) ?? site.services.get(service)?.pool?.server)?.cores ?? NaN;
