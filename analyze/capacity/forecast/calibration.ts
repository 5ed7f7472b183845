import { clamp } from '../statistics/record.js';
import { nextCount, type Outlook } from './server-count.js';

/** A fleet that exists only on paper, run at one setting to see what it would have left unserved. */
interface Trial {
  /** Its powered servers at each of the latest steps; the fewest of them are serving. */
  readonly powered: number[];
  unserved: number;
}

/**
 * Finds the `leastUse` that just meets the objective. It learns from paper fleets and never from the real one, so a
 * plan that waits for approval, or a pool that has run out, does not wind the margin up.
 */
export interface Calibration {
  /** From the boldest setting to the most careful. */
  readonly trials: readonly Trial[];
  /** Follows the settings that were really chosen. */
  readonly chosen: Trial;
  demand: number;
  /** The allowance of unserved demand that is still unspent; below zero after a bad week. */
  balance: number;
  steps: number;
  leastUse: number;
}

const TRIALS = 10;
const BOLDEST_USE = 0.7;
const FIRST_USE = 0.02;
const STEPS_BEFORE_CHOOSING = 200;
const TRIAL_MEMORY_STEPS = 4000;
const BALANCE_MEMORY_STEPS = 40_000;
/** The first day's errors are those of a model still learning, and are not held against the weeks after. */
const STEPS_BEFORE_BALANCE = 1440;
const REPAYMENT = 0.4;
/** One step counts for at most this many steps' allowance, or an ordinary error, so one surge is repaid slowly, through the balance. */
const WORST_STEP = 60;

const newTrial = (): Trial => ({ powered: [], unserved: 0 });

export const newCalibration = (): Calibration => ({
  trials: Array.from({ length: TRIALS }, newTrial),
  chosen: newTrial(),
  demand: 0,
  balance: 0,
  steps: 0,
  leastUse: FIRST_USE,
});

/** A server used less often than the objective allows demand to go unserved is never worth keeping. */
const mostCarefulUse = (objective: number): number => clamp(objective, 1e-5, 0.01);
const ratioOfTrials = (objective: number): number => (mostCarefulUse(objective) / BOLDEST_USE) ** (1 / (TRIALS - 1));

/** Returns the load that the trial failed to serve at this step, and decides its next. */
function advance({ powered }: Trial, outlook: Outlook, load: number, leastUse: number, leadSteps: number): number {
  let serving = Infinity;
  for (const count of powered) serving = Math.min(serving, count);
  powered.push(nextCount(outlook, powered[powered.length - 1] ?? 0, leastUse));
  while (powered.length > leadSteps) powered.shift();
  return Math.max(0, load - serving * outlook.capacityPerServer);
}

function choose({ trials, demand, balance }: Calibration, objective: number): number {
  const allowance = objective * demand;
  if (allowance <= 0) return mostCarefulUse(objective);
  const target = allowance * Math.min(2, Math.exp((REPAYMENT * balance) / allowance));
  const first = trials.findIndex(({ unserved }) => unserved <= target);
  if (first <= 0) return first === 0 ? BOLDEST_USE : mostCarefulUse(objective);
  const [bolder, careful] = [trials[first - 1]!.unserved, trials[first]!.unserved];
  return BOLDEST_USE * ratioOfTrials(objective) ** (first - (target - careful) / (bolder - careful));
}

export function calibrate(
  state: Calibration,
  outlook: Outlook,
  load: number,
  objective: number,
  leadSteps: number,
): void {
  const kept = 1 - 1 / TRIAL_MEMORY_STEPS;
  const ratio = ratioOfTrials(objective);
  const worst = Math.max(WORST_STEP * Math.max(objective, 0.001) * load, 1.5 * outlook.forecasts[0]!.spread);
  let leastUse = BOLDEST_USE;
  for (const trial of state.trials) {
    trial.unserved = kept * trial.unserved + Math.min(worst, advance(trial, outlook, load, leastUse, leadSteps));
    leastUse *= ratio;
  }
  state.demand = kept * state.demand + load;
  const unserved = advance(state.chosen, outlook, load, state.leastUse, leadSteps);
  if (++state.steps > STEPS_BEFORE_BALANCE) {
    state.balance = (1 - 1 / BALANCE_MEMORY_STEPS) * state.balance + objective * load - unserved;
  }
  if (state.steps <= STEPS_BEFORE_CHOOSING) state.leastUse = Math.min(FIRST_USE, 20 * mostCarefulUse(objective));
  else if (state.steps % 10 === 0) state.leastUse = choose(state, objective);
}
