import { MINUTE_MS } from '../../knowledge/model/time.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { checkSpan } from '../../plan/energy/span.js';

export const DAY_MINUTES = 1440;
/** A row never stands for longer than this. */
const LONGEST_ROW_MINUTES = DAY_MINUTES;

/** A service's load as recorded: in any order, at any spacing, and NaN where it is not known. */
export interface LoadRows {
  readonly times: ArrayLike<number>;
  readonly loads: ArrayLike<number>;
}

/** A service's peak load in each minute from `start`; NaN in a gap. */
export interface Demand {
  readonly start: number;
  readonly loads: Float64Array;
}

/** Repeats each row for as long as the closest rows so far were apart. Interpolating would show the future. */
function holdCoarseRows(loads: Float64Array): void {
  let spacing = LONGEST_ROW_MINUTES;
  for (let minute = 1, last = 0; minute < loads.length; minute++) {
    if (Number.isNaN(loads[minute])) continue;
    spacing = Math.min(spacing, minute - last);
    loads.fill(loads[last]!, last + 1, last + spacing);
    last = minute;
  }
}

export function demandByMinute({ times, loads }: LoadRows, source: string): Demand {
  let [first, last] = [Infinity, -Infinity];
  for (let row = 0; row < times.length; row++) {
    if (!(loads[row]! >= 0)) continue;
    first = Math.min(first, times[row]!);
    last = Math.max(last, times[row]!);
  }
  if (first > last) throw new UserError(`There is no load in ${source}; check the service and the times.`, 'missing');
  checkSpan(first, last + 1);
  const start = Math.floor(first / MINUTE_MS) * MINUTE_MS;
  const peaks = new Float64Array(Math.floor((last - start) / MINUTE_MS) + 1).fill(NaN);
  for (let row = 0; row < times.length; row++) {
    const minute = Math.floor((times[row]! - start) / MINUTE_MS);
    if (loads[row]! >= 0 && !(peaks[minute]! >= loads[row]!)) peaks[minute] = loads[row]!;
  }
  holdCoarseRows(peaks);
  return { start, loads: peaks };
}

/** The first minute of [from, to) with the highest load. */
export function peakMinute(loads: Float64Array, from = 0, to = Infinity): number {
  let peak = from;
  for (let minute = from; minute < Math.min(to, loads.length); minute++) {
    if (loads[minute]! > loads[peak]! || Number.isNaN(loads[peak])) peak = minute;
  }
  return peak;
}
