import { MINUTE_MS } from '../../knowledge/model/time.js';
import { Bill } from '../../plan/energy/bill.js';
import { PowerTally, type Mode } from '../../plan/energy/power-tally.js';
import type { Trial } from './trial.js';

/** What one policy did in each minute, and what that came to. */
export class Replay {
  readonly powered: Int32Array;
  readonly serving: Int32Array;
  /** What the serving servers could carry, in standard servers. */
  readonly carried: Float32Array;
  readonly bill: Bill;
  starts = 0;
  /** How often each guard held servers back, where the planner ran. */
  readonly guards = new Map<string, number>();
  #load = 0;

  constructor(private readonly trial: Trial) {
    const { length } = trial.demand.loads;
    this.powered = new Int32Array(length);
    this.serving = new Int32Array(length);
    this.carried = new Float32Array(length);
    this.bill = new Bill(trial.site);
  }

  record(minute: number, tally: PowerTally): void {
    const { demand, capacityPerServer } = this.trial;
    // Through a gap the servers still draw power, at the last load known.
    if (demand.loads[minute]! >= 0) this.#load = demand.loads[minute]! / capacityPerServer;
    this.powered[minute] = tally.powered;
    this.serving[minute] = tally.serving;
    this.carried[minute] = tally.servingSize;
    const time = demand.start + minute * MINUTE_MS;
    this.bill.add(time, time + MINUTE_MS, tally.wattsAt(this.#load), tally.pricePerHour);
  }
}

/** After seeing a minute, says how many servers to power from the next. */
export type Decide = (minute: number, now: Pick<PowerTally, 'powered' | 'serving' | 'servingSize'>) => number;

/** Applies a policy's counts as they are. The most efficient servers start first, and the latest started stop first. */
export function replayCounts(trial: Trial, first: number, decide: Decide): Replay {
  const { machines, bootMinutes, service } = trial;
  const replay = new Replay(trial);
  const tally = new PowerTally();
  const modes: Mode[] = machines.map(() => 'off');
  if (!service.pool) for (const machine of machines) tally.add(machine, 'off');
  const set = (index: number, mode: Mode): void => {
    // A pool's member that is off does not exist.
    if (!service.pool || modes[index] !== 'off') tally.add(machines[index]!, modes[index]!, -1);
    if (!service.pool || mode !== 'off') tally.add(machines[index]!, mode);
    modes[index] = mode;
  };
  const servesFrom = new Int32Array(machines.length);
  for (let index = 0; index < first; index++) set(index, 'serving');

  for (let minute = 0, wanted = first; minute < replay.powered.length; minute++) {
    while (tally.powered > wanted) set(tally.powered - 1, 'off');
    for (; tally.powered < wanted; replay.starts++) {
      servesFrom[tally.powered] = minute + bootMinutes;
      set(tally.powered, 'booting');
    }
    while (tally.serving < tally.powered && servesFrom[tally.serving]! <= minute) set(tally.serving, 'serving');
    replay.record(minute, tally);
    wanted = decide(minute, tally);
  }
  return replay;
}
