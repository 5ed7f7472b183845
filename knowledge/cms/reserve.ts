import type { Service } from '../site/schema.js';
import type { FleetServer } from './fleet.js';

type Sized = Pick<FleetServer, 'size' | 'labels'>;

/** Sums of sizes are compared within this, since sizes are ratios. */
export const SIZE_TOLERANCE = 1e-9;

/** In standard servers. */
export const capacityOf = (servers: readonly Sized[]): number => servers.reduce((sum, { size }) => sum + size, 0);

/** A set of servers that can say cheaply, as it changes, how much of its capacity is left beyond the reserve. */
export class CapacityTally {
  count = 0;
  capacity = 0;
  /** Capacity by the label that the reserve names, or else the number of servers by size. */
  readonly #groups = new Map<string | number, number>();
  #largestEver = 0;

  constructor(
    private readonly reserve: Service['reserve'],
    servers: Iterable<Sized> = [],
  ) {
    for (const server of servers) this.add(server);
  }

  add(server: Sized, sign: 1 | -1 = 1): void {
    this.count += sign;
    this.capacity += sign * server.size;
    if ('share' in this.reserve) return;
    const [key, amount] =
      'lose' in this.reserve ? [server.labels[this.reserve.lose] ?? '', server.size] : [server.size, 1];
    const total = (this.#groups.get(key) ?? 0) + sign * amount;
    this.#groups.set(key, total);
    this.#largestEver = Math.max(this.#largestEver, total);
  }

  remove(server: Sized): void {
    this.add(server, -1);
  }

  /** The need, in standard servers, that these can meet with the reserve still whole. */
  get usable(): number {
    if ('share' in this.reserve) return this.capacity / (1 + this.reserve.share);
    let reserved = 0;
    if ('lose' in this.reserve) {
      for (const capacity of this.#groups.values()) reserved = Math.max(reserved, capacity);
      return this.capacity - reserved;
    }
    let left = this.reserve.servers;
    if (left > this.count) return this.count - left;
    for (const size of [...this.#groups.keys()].map(Number).sort((a, b) => b - a)) {
      const lost = Math.min(left, this.#groups.get(size)!);
      reserved += lost * size;
      left -= lost;
    }
    return this.capacity - reserved;
  }

  covers(needed: number): boolean {
    // Far from the edge there is no need to look through every group.
    if ('lose' in this.reserve && this.capacity - this.#largestEver >= needed) return true;
    return this.usable >= needed - SIZE_TOLERANCE;
  }
}

/**
 * Deals servers out across the label that the reserve names: to start, from the group with the least serving; to stop,
 * from the group with the most. Within a group, and with any other reserve, the given order holds.
 */
export function spreadForReserve<T extends Sized>(
  { reserve }: Pick<Service, 'reserve'>,
  candidates: readonly T[],
  serving: readonly Sized[],
  direction: 'start' | 'stop',
): readonly T[] {
  if (!('lose' in reserve)) return candidates;
  const sign = direction === 'start' ? 1 : -1;
  const levels = new Map<string | undefined, number>();
  const raise = ({ labels, size }: Sized, by: number): number => {
    const level = levels.get(labels[reserve.lose]) ?? 0;
    levels.set(labels[reserve.lose], level + by * size);
    return level;
  };
  for (const server of serving) raise(server, sign);
  return candidates
    .map((server) => ({ server, level: raise(server, 1) }))
    .sort((a, b) => a.level - b.level)
    .map(({ server }) => server);
}

/**
 * How many servers should serve to meet `needed`, with the reserve and within the service's limits. They are taken
 * from `servers` in order; past those, standard servers are imagined, so the answer can exceed what the service has.
 */
export function serversWanted(service: Service, servers: readonly Sized[], needed: number): number {
  const { reserve, min_servers: least, max_servers: most = Infinity } = service;
  const tally = new CapacityTally(reserve);
  const ordered = spreadForReserve(service, servers, [], 'start');
  for (const server of ordered) {
    if (tally.covers(needed)) break;
    tally.add(server);
  }
  const groups = 'lose' in reserve ? new Set(servers.map(({ labels }) => labels[reserve.lose])).size : 0;
  const usableOfEach = 'share' in reserve ? 1 / (1 + reserve.share) : groups > 1 ? 1 - 1 / groups : 1;
  const beyond = Math.max(0, Math.ceil((needed - tally.usable) / usableOfEach - SIZE_TOLERANCE));
  return Math.min(most, Math.max(least, tally.count + beyond));
}
