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

/** Undefined when nothing says what the server costs to run. */
function runningCost({ hardware: { watts, price_per_hour }, size }: Candidate, byWatts: boolean): number | undefined {
  const cost = byWatts ? watts && wattsAt(watts, TYPICAL_USE) - watts.off : price_per_hour;
  return cost === undefined ? undefined : cost / size;
}

function ordered<T>(servers: readonly T[], describe: (server: T) => Candidate, direction: 1 | -1): T[] {
  const candidates = servers.map(describe);
  const byWatts = candidates.some(({ hardware }) => hardware.watts);
  return candidates
    .map((candidate, index) => ({ index, since: candidate.since, cost: runningCost(candidate, byWatts) ?? 1e300 }))
    .sort((a, b) => direction * (a.cost - b.cost) || a.since - b.since || direction * (a.index - b.index))
    .map(({ index }) => servers[index]!);
}

/** The most efficient first. Among equals the one that has rested longest, which spreads starts and running hours. */
export const inStartOrder = <T>(servers: readonly T[], describe: (server: T) => Candidate): T[] =>
  ordered(servers, describe, 1);

/** The least efficient first. Among equals the one that has run longest. */
export const inStopOrder = <T>(servers: readonly T[], describe: (server: T) => Candidate): T[] =>
  ordered(servers, describe, -1);
