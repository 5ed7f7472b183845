import { curveMeasures, type CurveMeasure, type Incident } from '../../knowledge/model/incident.js';
import { byMeasure, fromCurves, part, type Series } from './steps.js';

/** A lead-up has this many steps, and a server's last `WINDOW_STEPS` are held against stretches of it. */
export const LEAD_STEPS = 40;
export const WINDOW_STEPS = 30;
/** How many steps before the incident each stretch ends. The earlier ones give warning. */
const STRETCHES = [10, 5, 0];
/** The steps before the lead-up from which a server's usual wavering is learned. */
export const USUAL_STEPS = 4 * WINDOW_STEPS;
export const LEAST_SIMILARITY = 0.55;

/** The least movement that counts, as a root mean square share of the level. Load has a daily swing of its own. */
const LEAST_MOVEMENT: Readonly<Record<CurveMeasure, number>> = {
  transactions: 0.2,
  cpu: 0.08,
  memory: 0.02,
  latency: 0.08,
};
const TIMES_NOISE = 2.5;
/** A measure that was still is judged on this scale, so that only a movement that counts tells against a match. */
const STILL_FLOORS = 3;
const LEAST_PRESENT = 0.7;
const SMOOTHING_STEPS = 2;
const [TRANSACTIONS, CPU] = [curveMeasures.indexOf('transactions'), curveMeasures.indexOf('cpu')];

/** For each measure, its departures from its own mean as shares of it; undefined if too little of it is known. */
export type Shape = readonly (Float64Array | undefined)[];

function rms(values: Float64Array): number {
  let squares = 0;
  for (const value of values) squares += value * value;
  return Math.sqrt(squares / values.length);
}

function departures(values: Float64Array): Float64Array | undefined {
  const { length } = values;
  const known = values.filter(Number.isFinite);
  if (known.length < LEAST_PRESENT * length) return undefined;
  let last = known[0]!;
  const filled = values.map((value) => (Number.isFinite(value) ? (last = value) : last));
  // A median of three takes out a lone burst.
  const steady = filled.map((_, step) => {
    const middle = Math.min(length - 2, Math.max(1, step));
    const [a, b, c] = [filled[middle - 1]!, filled[middle]!, filled[middle + 1]!];
    return Math.max(Math.min(a, b), Math.min(Math.max(a, b), c));
  });
  const mean = steady.reduce((sum, value) => sum + value, 0) / length;
  return steady.map((_, step) => {
    const [from, to] = [Math.max(0, step - SMOOTHING_STEPS), Math.min(length, step + SMOOTHING_STEPS + 1)];
    let sum = 0;
    for (let near = from; near < to; near++) sum += steady[near]!;
    return mean > 0 ? sum / (to - from) / mean - 1 : 0;
  });
}

/** CPU counts per transaction where those are known, so that a rise in load is not taken for one in cost. */
export function shapeOf(series: Series): Shape {
  const cost = departures(series[CPU]!.map((cpu, step) => cpu / series[TRANSACTIONS]![step]!));
  return series.map((values, index) => (index === CPU && cost) || departures(values));
}

/** What is left when the straight line is taken out, since a slow leak may have begun long before. */
function wavering(curve: Float64Array): number {
  const places = curve.map((_, step) => step - (curve.length - 1) / 2);
  const slope = curve.reduce((sum, value, step) => sum + value * places[step]!, 0) / (curve.length * rms(places) ** 2);
  return rms(curve.map((value, step) => value - slope * places[step]!));
}

/** `before` has `USUAL_STEPS` steps. */
function noiseOf(before: Series): Incident['noise'] {
  const shapes: Shape[] = [];
  for (let from = 0; from < USUAL_STEPS; from += WINDOW_STEPS)
    shapes.push(shapeOf(part(before, from, from + WINDOW_STEPS)));
  return byMeasure((index) => {
    const sizes = shapes.flatMap((shape) => (shape[index] ? wavering(shape[index]) : [])).sort((a, b) => a - b);
    return sizes[sizes.length >> 1] ?? 0;
  });
}

export interface Match {
  /** 1 for equal shapes, 0 for unrelated ones. */
  readonly similarity: number;
  /** How many steps before the incident the stretch that it resembles ended. */
  readonly stepsBefore: number;
}

/** An incident's lead-up, ready to be compared. */
export class Signature {
  /** The measures that moved in it. With none, nothing can be said to resemble it. */
  readonly moved: readonly CurveMeasure[];
  private readonly noise: readonly number[];
  private readonly floors: readonly number[];
  private readonly stretches: readonly { stepsBefore: number; shape: Shape; sizes: readonly number[] }[];

  constructor({ curves, noise }: Pick<Incident, 'curves' | 'noise'>) {
    const series = fromCurves(curves);
    this.noise = curveMeasures.map((name) => noise[name]);
    this.floors = curveMeasures.map((name) => Math.max(LEAST_MOVEMENT[name], TIMES_NOISE * noise[name]));
    this.stretches = STRETCHES.map((stepsBefore) => {
      const shape = shapeOf(part(series, LEAD_STEPS - WINDOW_STEPS - stepsBefore, LEAD_STEPS - stepsBefore));
      return { stepsBefore, shape, sizes: shape.map((curve) => (curve ? rms(curve) : 0)) };
    }).filter(({ sizes }) => sizes.some((size, index) => size > this.floors[index]!));
    this.moved = curveMeasures.filter((_, index) =>
      this.stretches.some(({ sizes }) => sizes[index]! > this.floors[index]!),
    );
  }

  /** The measure that agrees least decides: what moved then must move alike, and what was still must be still. */
  match(shape: Shape): Match {
    let best: Match = { similarity: 0, stepsBefore: 0 };
    for (const { stepsBefore, shape: past, sizes } of this.stretches) {
      let similarity = 1;
      for (let index = 0; index < past.length && similarity > best.similarity; index++)
        similarity = Math.min(similarity, this.agreement(index, past[index], sizes[index]!, shape[index]));
      if (similarity > best.similarity) best = { similarity, stepsBefore };
    }
    return best;
  }

  private agreement(
    index: number,
    past: Float64Array | undefined,
    size: number,
    now: Float64Array | undefined,
  ): number {
    const floor = this.floors[index]!;
    if (!past || !now) return size > floor ? 0 : 1;
    // A gentle daily slope has the shape of a steep one.
    if (size > floor && rms(now) <= floor) return 0;
    let squares = 0;
    for (let step = 0; step < past.length; step++) squares += (past[step]! - now[step]!) ** 2;
    const beyondNoise = Math.max(0, squares / past.length - 2 * this.noise[index]! ** 2);
    return 1 - Math.sqrt(beyondNoise) / Math.max(size, rms(now), size > floor ? 0 : STILL_FLOORS * floor);
  }
}

/** From `USUAL_STEPS + LEAD_STEPS` steps that end at the incident. */
export const leadUpOf = (series: Series): { lead: Series; noise: Incident['noise'] } => ({
  lead: part(series, USUAL_STEPS),
  noise: noiseOf(part(series, 0, USUAL_STEPS)),
});
