import { Fleet } from '../../knowledge/cms/fleet.js';
import type { PlanSite } from '../site.js';
import { flatten, targetOf, type DeclaredAction, type Target } from './actions.js';
import type { Operation } from './operation.js';
import { declaredMatches, isReference, type Meaning } from './selection.js';

/** The servers that an operation could work on, whatever their state. A pool stands for all its members. */
export interface Reach {
  /** Those whose last power action, in some branch, turns them on; and those that it turns off and did not turn on. */
  readonly leftOn: ReadonlySet<string>;
  readonly leftOff: ReadonlySet<string>;
  /** Those that it may leave serving, and those that it may leave out of service. */
  readonly added: ReadonlySet<string>;
  readonly removed: ReadonlySet<string>;
  /** Both of those together. */
  readonly switched: ReadonlySet<string>;
  readonly touched: ReadonlySet<string>;
  readonly joined: ReadonlySet<string>;
  /** The services of the servers added, and of those removed. */
  readonly starts: ReadonlySet<string>;
  readonly stops: ReadonlySet<string>;
}

export const poolName = (service: string): string => `the pool of ${service}`;

const fleets = new WeakMap<PlanSite, Fleet>();

/** The site's listed servers, and one stand-in member for each pool. */
export function declaredFleet(site: PlanSite): Fleet {
  if (!fleets.has(site)) {
    const state = { power: 'on', traffic: 'joined', ready: true, maintenance: false, since: 0 } as const;
    const members = [...site.services.keys()].map((service) => ({ ...state, service, name: poolName(service) }));
    fleets.set(site, new Fleet(site, members));
  }
  return fleets.get(site)!;
}

/** For each action of a branch, the servers that it could work on. */
export function possibleServers(
  site: PlanSite,
  { event, conditions }: Operation,
  actions: readonly DeclaredAction[],
): Map<DeclaredAction, readonly string[]> {
  const fleet = declaredFleet(site);
  const allServices = (): string[] => [...site.services.keys()];
  const eventServices = (): string[] => ('service' in event && event.service) || allServices();
  const servicesOf = (word: string): readonly string[] =>
    word === 'finding.service' ? eventServices() : isReference(word) ? allServices() : [word];
  const named = new Map<string, readonly string[]>();
  const meaning: Meaning = {
    group: (word) => named.get(word)?.map((name) => fleet.server(name)!),
    values: (reference) =>
      (reference.startsWith('finding.') ? eventServices() : allServices()).flatMap((service) =>
        fleet.serversOf(service).map(({ name }) => name),
      ),
  };
  const resolve = ({ service, labels = {}, except, ...rest }: Target): string[] => {
    const target = {
      ...rest,
      service: service?.flatMap(servicesOf),
      labels: Object.fromEntries(Object.entries(labels).filter(([, values]) => !values.some(isReference))),
      except: except?.filter((word) => !isReference(word) && !named.has(word)),
    };
    // A pool's members have labels and names that the site does not know.
    const pools = target.service?.filter((name) => site.services.get(name)?.pool).map(poolName) ?? [];
    return [...new Set([...declaredMatches(fleet, target, meaning).map(({ name }) => name), ...pools])];
  };
  for (const [name, selection] of Object.entries(conditions)) named.set(name, resolve(selection));
  return new Map(
    flatten(actions).map((action) => {
      const target = action.action === 'provision' ? { service: [action.service] } : targetOf(action);
      const servers = target ? resolve(target) : [];
      if (action.as) named.set(action.as, servers);
      return [action, servers];
    }),
  );
}

const leavesServing: Partial<Record<DeclaredAction['action'], boolean>> = {
  'turn-on': true,
  join: true,
  provision: true,
  'turn-off': false,
  drain: false,
  deprovision: false,
};

function measure(site: PlanSite, operation: Operation): Reach {
  const [leftOn, leftOff, joined] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const [added, removed, touched] = [new Set<string>(), new Set<string>(), new Set<string>()];
  for (const { actions } of operation.branches) {
    const power = new Map<string, boolean>();
    const serving = new Map<string, boolean>();
    for (const [{ action }, servers] of possibleServers(site, operation, actions)) {
      const serves = leavesServing[action];
      for (const server of servers) {
        if (action !== 'verify') touched.add(server);
        if (action === 'join') joined.add(server);
        if (action === 'turn-on' || action === 'provision') power.set(server, true);
        if (action === 'turn-off' || action === 'deprovision') {
          if (power.get(server)) power.delete(server);
          else power.set(server, false);
        }
        // A join after a drain only puts back what was there.
        if (action === 'join' && serving.get(server) === false && !power.has(server)) serving.delete(server);
        else if (serves !== undefined) serving.set(server, serves);
      }
    }
    for (const [server, isOn] of power) (isOn ? leftOn : leftOff).add(server);
    for (const [server, serves] of serving) (serves ? added : removed).add(server);
  }
  const servicesOf = (servers: Set<string>): Set<string> =>
    new Set(Array.from(servers, (name) => declaredFleet(site).server(name)!.service));
  const switched = new Set([...added, ...removed]);
  return {
    leftOn,
    leftOff,
    added,
    removed,
    touched,
    joined,
    switched,
    starts: servicesOf(added),
    stops: servicesOf(removed),
  };
}

const reaches = new WeakMap<Operation, Reach>();

export function reachOf(site: PlanSite, name: string): Reach {
  const operation = site.operations[name]!;
  return reaches.getOrInsertComputed(operation, () => measure(site, operation));
}

const soleServices = new WeakMap<Operation, string | undefined>();

/** The one service that an operation is about, if there is just one. */
export function soleServiceOf(site: PlanSite, name: string): string | undefined {
  const operation = site.operations[name]!;
  if (!soleServices.has(operation)) {
    const { event, conditions } = operation;
    const fleet = declaredFleet(site);
    const services = new Set([
      ...(('service' in event && event.service) || []),
      ...Object.values(conditions).flatMap(({ service = [] }) => service),
      ...Array.from(reachOf(site, name).touched, (server) => fleet.server(server)!.service),
    ]);
    const [only = ''] = services;
    soleServices.set(operation, services.size === 1 && site.services.has(only) ? only : undefined);
  }
  return soleServices.get(operation);
}
