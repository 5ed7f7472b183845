import type { Hardware } from '../site/schema.js';
import { wattsAt } from './power-curve.js';

export interface Candidate {
  readonly hardware: Pick<Hardware, 'watts' | 'price_per_hour'>;
  /** What it can carry, in any unit that the candidates share. */
  readonly size: number;
  /** When its power last changed. */
  readonly since: number;
}

// Servers are compared at the load that a well-sized pool runs at.
const TYPICAL_USE = 0.7;

/** A server with nothing to say what it costs counts as the dearest. */
function runningCost({ hardware: { watts, price_per_hour }, size }: Candidate, byWatts: boolean): number {
  const cost = byWatts ? watts && wattsAt(watts, TYPICAL_USE) - watts.off : price_per_hour;
  return cost === undefined ? Number.MAX_VALUE : cost / size;
}

function ordered<T>(servers: readonly T[], describe: (server: T) => Candidate, direction: 1 | -1): T[] {
  const candidates = servers.map(describe);
  const byWatts = candidates.some(({ hardware }) => hardware.watts);
  const costs = candidates.map((candidate) => direction * runningCost(candidate, byWatts));
  const since = candidates.map((candidate) => candidate.since);
  const before = (a: number, b: number): number => {
    if (costs[a] !== costs[b]) return costs[a]! < costs[b]! ? -1 : 1;
    return since[a] === since[b] ? direction * (a - b) : since[a]! < since[b]! ? -1 : 1;
  };
  return servers
    .map((_, index) => index)
    .sort(before)
    .map((index) => servers[index]!);
}

/** The most efficient first. Among equals the one that has rested longest, which spreads starts and running hours. */
export const inStartOrder = <T>(servers: readonly T[], describe: (server: T) => Candidate): T[] =>
  ordered(servers, describe, 1);

/** The least efficient first. Among equals the one that has run longest. */
export const inStopOrder = <T>(servers: readonly T[], describe: (server: T) => Candidate): T[] =>
  ordered(servers, describe, -1);
