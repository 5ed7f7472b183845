import type { Row } from '../cql/batch.js';
import type { AnalyzeService } from '../site.js';
import { classCosts, designCost, type Costed } from './designs.js';

/** Classes past this many are taken to cost what the usual request does. */
export const MOST_CLASSES = 32;
/** Intervals that set the usual mix, and that the present one is averaged over. */
const USUAL_SPAN = 360;
const PRESENT_SPAN = 3;
const OUTLIER = 4;
/** Intervals of surprise in a row after which every class is taken to have changed its cost alike. */
const LASTING = 8;

/** Plain data, for a checkpoint. Lists run by class. */
export interface MixState {
  readonly classes: string[];
  readonly usual: number[];
  readonly present: number[];
  /** The CPU cost of each class as a multiple of `unit`, and the covariance of those estimates. */
  readonly costs: number[];
  readonly covariance: number[][];
  unit: number;
  noise: number;
  count: number;
  surprises: number;
  lastSeen: number;
}

export const newMix = (): MixState => ({
  ...{ classes: [], usual: [], present: [], costs: [], covariance: [] },
  ...{ unit: 0, noise: 0.05 ** 2, count: 0, surprises: 0, lastSeen: -Infinity },
});

const dot = (one: readonly number[], other: readonly number[]): number =>
  one.reduce((sum, value, index) => sum + value * other[index]!, 0);

function addClass(state: MixState, name: string): void {
  state.classes.push(name);
  state.usual.push(0);
  state.present.push(0);
  state.costs.push(1);
  for (const row of state.covariance) row.push(0);
  state.covariance.push([...state.covariance.map(() => 0), 100]);
}

/**
 * A Kalman filter on cost = Σ share × class cost. A change of shares that has never been seen teaches the class costs;
 * a change of cost at known shares cannot, and is left for the drift check to find.
 */
function learnCosts(state: MixState, shares: readonly number[], cost: number): void {
  const { costs, covariance } = state;
  state.unit ||= cost;
  const expected = dot(costs, shares);
  const reach = covariance.map((row) => dot(row, shares));
  const total = dot(reach, shares) + state.noise;
  const surprise = cost / state.unit - expected;
  const isOutlier = surprise ** 2 > OUTLIER ** 2 * total;
  state.surprises = isOutlier ? state.surprises + 1 : 0;
  if (state.surprises >= LASTING && expected > 0) state.unit = cost / expected;
  state.noise *= 1 + (Math.min(surprise ** 2 / total, 9) - 1) / Math.min(state.count + 4, 200);
  state.noise = Math.max(state.noise, 0.005 ** 2);
  if (isOutlier) return;
  reach.forEach((gain, i) => {
    costs[i]! += (gain * surprise) / total;
    reach.forEach((other, j) => (covariance[i]![j]! -= (gain * other) / total));
  });
}

/** Takes one interval's transactions by class, and what a transaction cost in CPU, if that is known. */
export function observeMix(
  state: MixState,
  time: number,
  loads: ReadonlyMap<string, number>,
  cost: number | null,
): void {
  for (const name of [...loads.keys()].sort()) {
    if (!state.classes.includes(name) && state.classes.length < MOST_CLASSES) addClass(state, name);
  }
  const counts = state.classes.map((name) => loads.get(name) ?? 0);
  const total = counts.reduce((sum, count) => sum + count, 0);
  if (total <= 0) return;
  const shares = counts.map((count) => count / total);
  const count = ++state.count;
  state.lastSeen = time;
  // The usual mix stops following once the present one costs something else.
  const isUsual = count <= 30 || Math.abs(dot(state.costs, state.present) / dot(state.costs, state.usual) - 1) < 0.05;
  shares.forEach((share, index) => {
    if (count <= USUAL_SPAN && isUsual) state.usual[index]! += (share - state.usual[index]!) / count;
    state.present[index]! += (share - state.present[index]!) / Math.min(count, PRESENT_SPAN);
  });
  if (cost !== null && cost > 0) learnCosts(state, shares, cost);
}

/** What each class weighs: against the design's unit where it gives class costs, or else against the usual mix. */
export function weightsOf(state: MixState, service: AnalyzeService, resource: Costed): (name: string) => number {
  const designed = classCosts(service, resource);
  const unit = designCost(service, resource);
  if (designed) return (name) => (Object.hasOwn(designed, name) && unit ? designed[name]! / unit : 1);
  const costs = state.costs.map((cost) => Math.max(0, cost));
  const usual = dot(costs, state.usual);
  return (name) => (resource === 'cpu' && usual > 0 ? (costs[state.classes.indexOf(name)] ?? usual) / usual : 1);
}

/** The weight of the average request, in the present mix or the usual one. */
export function mixWeight(
  state: MixState,
  service: AnalyzeService,
  resource: Costed,
  which: 'present' | 'usual',
): number {
  return state.count === 0 ? 1 : dot(state.classes.map(weightsOf(state, service, resource)), state[which]) || 1;
}

/** Rows of the `class_weights` table, rounded so that they seldom change. */
export function weightRows(state: MixState, service: AnalyzeService): Row[] {
  const [cpu, memory] = [weightsOf(state, service, 'cpu'), weightsOf(state, service, 'memory')];
  const designed = Object.keys({ ...classCosts(service, 'cpu'), ...classCosts(service, 'memory') });
  return [...new Set([...designed, ...state.classes])].map((name) => ({
    service: service.name,
    class: name,
    cpu: Number(cpu(name).toPrecision(3)),
    memory: Number(memory(name).toPrecision(3)),
  }));
}

/** The class whose change of share added the most cost. */
export function risenClass(state: MixState, service: AnalyzeService): { name: string; from: number; to: number } {
  const weigh = weightsOf(state, service, 'cpu');
  const added = state.classes.map((name, index) => weigh(name) * (state.present[index]! - state.usual[index]!));
  const index = added.indexOf(Math.max(...added));
  return { name: state.classes[index]!, from: state.usual[index]!, to: state.present[index]! };
}
