import { HOUR_MS } from '../../../knowledge/model/time.js';

/** History with points further apart than this has a gap there. */
const COARSEST_MS = HOUR_MS;

/** Gives the peak of each step of a history in time order. Steps between coarse points are filled in along a line. */
export function forEachStep(
  times: Float64Array,
  loads: Float64Array,
  stepMs: number,
  take: (step: number, load: number, isInterpolated: boolean) => void,
): void {
  let [step, peak, isCoarse] = [NaN, 0, false];
  for (let row = 0; row < times.length; row++) {
    const [next, load] = [Math.floor(times[row]! / stepMs), loads[row]!];
    if (!(load >= 0 && load < Infinity)) continue;
    if (next > step) {
      take(step, peak, isCoarse);
      isCoarse = next - step > 1 && (next - step) * stepMs <= COARSEST_MS;
      for (let between = step + 1; isCoarse && between < next; between++) {
        take(between, peak + ((load - peak) * (between - step)) / (next - step), true);
      }
    }
    peak = next === step ? Math.max(peak, load) : load;
    step = next;
  }
  if (!Number.isNaN(step)) take(step, peak, isCoarse);
}
