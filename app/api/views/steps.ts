import type { Retention } from '../../../knowledge/history/retention.js';

const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];
const MOST_POINTS = 750;
/** Each is one at which history has a roll-up, once it is long enough to need one. */
const STEPS_MS = [
  ...[1, 2, 5, 10, 15, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12, 24].map((count) => count * HOUR),
];

/** The finest step that history still holds for the range, and that a chart can show. */
export function stepFor(range: { from: number; to: number }, intervalMs: number, kept: Retention, now: number): number {
  const age = now - range.from;
  const finestKept = age > kept.five_minutes ? HOUR : age > kept.raw ? 5 * MINUTE : 0;
  const least = Math.max((range.to - range.from) / MOST_POINTS, intervalMs, finestKept);
  return STEPS_MS.find((step) => step >= least) ?? Math.ceil(least / HOUR) * HOUR;
}

/** Row numbers, with -1 wherever rows are missing, so that a chart shows a gap and draws no line across it. */
export function rowsWithGaps(times: ArrayLike<number>, stepMs: number): { rows: number[]; times: number[] } {
  const result = { rows: [] as number[], times: [] as number[] };
  for (let row = 0; row < times.length; row++) {
    // One empty step is only a sender's jitter.
    if (row > 0 && times[row]! - times[row - 1]! > 2 * stepMs) {
      result.rows.push(-1);
      result.times.push(times[row - 1]! + stepMs);
    }
    result.rows.push(row);
    result.times.push(times[row]!);
  }
  return result;
}
