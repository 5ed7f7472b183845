import { firstAtOrAfter } from '../../knowledge/history/arrange.js';
import type { Replay } from './replay.js';
import type { Trial } from './trial.js';

export interface Score {
  /** The share of demand above what the serving servers could carry. */
  readonly unserved: number;
  readonly minutesShort: number;
  /** Powered server-time above the fewest that would have carried each minute's demand, as a share of the latter. */
  readonly waste: number;
  readonly serverMinutes: number;
}

/** The fewest servers, taken in starting order, that carry a load in standard servers. */
function fewestServers({ machines }: Trial): (load: number) => number {
  if (machines.every(({ size }) => size === 1)) return Math.ceil;
  let total = 0;
  const totals = Float64Array.from(machines, ({ size }) => (total += size));
  return (load) =>
    load > total ? totals.length + Math.ceil(load - total) : firstAtOrAfter(totals, totals.length, load) + 1;
}

/** Minutes with no recorded load count towards neither share. */
export function scoreOf(trial: Trial, { powered, carried }: Replay, firstMinute = 0): Score {
  const fewest = fewestServers(trial);
  let [demanded, unserved, minutesShort, least, scored, serverMinutes] = [0, 0, 0, 0, 0, 0];
  for (let minute = firstMinute; minute < powered.length; minute++) {
    serverMinutes += powered[minute]!;
    const load = trial.demand.loads[minute]! / trial.capacityPerServer;
    if (Number.isNaN(load)) continue;
    demanded += load;
    least += Math.max(1, fewest(load));
    scored += powered[minute]!;
    if (load <= carried[minute]! * (1 + 1e-7)) continue;
    unserved += load - carried[minute]!;
    minutesShort++;
  }
  return {
    unserved: demanded > 0 ? unserved / demanded : 0,
    minutesShort,
    waste: Math.max(0, scored / least - 1),
    serverMinutes,
  };
}
