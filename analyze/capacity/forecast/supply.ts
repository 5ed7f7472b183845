import { isServing, isStarting, type Fleet, type FleetServer } from '../../../knowledge/cms/fleet.js';
import { CapacityTally, serversWanted, spreadForReserve } from '../../../knowledge/cms/reserve.js';
import { breakEvenMs } from '../../../knowledge/energy/power-curve.js';
import { inStartOrder, inStopOrder, type Candidate } from '../../../knowledge/energy/server-order.js';
import type { Hardware, Service } from '../../../knowledge/site/schema.js';

/** A service's servers as the policy sees them. */
export interface Supply {
  readonly serving: number;
  /** What the serving servers carry together, in standard servers. */
  readonly servingSize: number;
  /** Powered and on their way to serving. */
  readonly starting: number;
  /** Their driver has not said whether they are on. */
  readonly unobserved: number;
  /** From the decision to start a server until it serves. */
  readonly bootMs: number;
  /** How long a server must stay off to save the energy that starting it again costs. */
  readonly breakEvenMs: number;
  /** How many servers should serve to meet `needed` standard ones, with the reserve and the minimum. */
  wanted(needed: number): number;
}

const candidateOf = ({ hardware, size, state }: FleetServer): Candidate => ({ hardware, size, since: state.since });

/** Where servers differ, the count depends on which are on, and on which would be started or stopped next. */
function wantedOfMixed(service: Service, servers: readonly FleetServer[], needed: number): number {
  const present = servers.filter(({ state }) => isServing(state) || isStarting(state));
  const tally = new CapacityTally(service.reserve, present);
  if (tally.covers(needed)) {
    for (const server of spreadForReserve(service, inStopOrder(present, candidateOf), present, 'stop')) {
      tally.remove(server);
      if (!tally.covers(needed)) return Math.max(service.min_servers, tally.count + 1);
    }
    return service.min_servers;
  }
  const spare = servers.filter(({ state }) => !isServing(state) && !isStarting(state) && !state.maintenance);
  for (const server of spreadForReserve(service, inStartOrder(spare, candidateOf), present, 'start')) {
    tally.add(server);
    if (tally.covers(needed)) return Math.max(service.min_servers, tally.count);
  }
  return serversWanted(service, [...present, ...spare], needed);
}

const unlimitedServices = new WeakMap<Service, { service: Service; plainCounts: Map<number, number> }>();

/** The service without its maximum, and the counts worked out so far for standard servers, which no state changes. */
function unlimited(given: Service): { service: Service; plainCounts: Map<number, number> } {
  return unlimitedServices.getOrInsertComputed(given, () => ({
    service: { ...given, max_servers: undefined },
    plainCounts: new Map(),
  }));
}

/** Good until the fleet next changes. */
export function supplyOf(fleet: Fleet, name: string): Supply {
  const { service, plainCounts } = unlimited(fleet.site.services.get(name)!);
  const servers = fleet.serversOf(name);
  let [serving, servingSize, starting, unobserved] = [0, 0, 0, 0];
  let isMixed = 'lose' in service.reserve;
  const measuredBoots: number[] = [];
  let slowest: Hardware | undefined = service.pool?.server;
  for (const { state, size, hardware } of servers) {
    if (isServing(state)) {
      serving++;
      servingSize += size;
    } else if (isStarting(state)) starting++;
    else if (state.power === 'unknown') unobserved++;
    isMixed ||= size !== 1;
    if (state.measuredBootMs !== undefined) measuredBoots.push(state.measuredBootMs);
    if (!slowest || hardware.boot > slowest.boot) slowest = hardware;
  }
  // The upper quartile, so that one boot that hung does not set the lead for all.
  const measured = measuredBoots.sort((a, b) => a - b)[Math.floor(0.75 * measuredBoots.length - 0.01)];
  const bootMs = measured ?? slowest?.boot ?? 0;
  const counts = isMixed ? new Map<number, number>() : plainCounts;
  const listed = isMixed ? [...servers] : [];
  return {
    serving,
    servingSize,
    starting,
    unobserved,
    bootMs,
    breakEvenMs: breakEvenMs({ watts: slowest?.watts, boot: bootMs }),
    wanted(needed) {
      return counts.getOrInsertComputed(needed, () =>
        (isMixed ? wantedOfMixed : serversWanted)(service, listed, needed),
      );
    },
  };
}
