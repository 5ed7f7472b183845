import { linearRegression, sum } from 'simple-statistics';
import { jstat } from '../../cql/functions/libraries.js';

/** A weekly peak, and the range that holds it nine times in ten. */
export interface PeakRange {
  readonly low: number;
  readonly expected: number;
  readonly high: number;
}

/** The weekly peak, by weeks after the last one recorded. */
export type Growth = (weeksAhead: number) => PeakRange;

export const FEWEST_WEEKS = 3;
export const WEEKS_A_YEAR = 365.25 / 7;
const FITTED_WEEKS = 52;
/** The share of the squared error that compound growth must remove to be taken whole. */
const CLEAR_ADVANTAGE = 0.4;

type Point = [week: number, peak: number];

/** Weeks are counted from the last, so they are zero or less. NaN is a week with too few data. */
const pointsOf = (peaks: readonly number[]): Point[] =>
  peaks.flatMap((peak, index): Point[] => (peak >= 0 ? [[index + 1 - peaks.length, peak]] : [])).slice(-FITTED_WEEKS);

/** A straight line through the points as `scale` shows them. */
function fitLine(
  points: readonly Point[],
  scale: (peak: number) => number,
  unscale: (value: number) => number,
): Growth {
  const scaled = points.map(([week, peak]): Point => [week, scale(peak)]);
  const count = scaled.length;
  const meanWeek = sum(scaled.map(([week]) => week)) / count;
  const spread = sum(scaled.map(([week]) => (week - meanWeek) ** 2));
  const fitted = linearRegression(scaled);
  const residuals = scaled.map(([week, value]) => value - fitted.b - fitted.m * week);
  const squares = sum(residuals.map((residual) => residual ** 2));
  const variance = squares / (count - 2);
  // A busy week follows a busy week, so the weeks are fewer independent facts than they seem.
  const lagged = sum(residuals.slice(1).map((residual, index) => residual * residuals[index]!));
  const correlation = Math.min(0.9, Math.max(0, lagged / squares || 0));
  const inflation = (1 + correlation) / (1 - correlation);
  const width = jstat().studentt.inv(0.95, count - 2) * Math.sqrt(variance);
  return (weeks) => {
    const centre = fitted.b + fitted.m * weeks;
    const ofSlope = (weeks - meanWeek) ** 2 / spread;
    const margin = width * Math.sqrt(1 + inflation * (1 / count + ofSlope));
    const [low, expected, high] = [centre - margin, centre, centre + margin].map((value) =>
      Math.max(0, unscale(value)),
    );
    return { low: low!, expected: expected!, high: high! };
  };
}

const same = (value: number): number => value;

/**
 * Fits steady and compound growth. The expected peak leans to the closer fit, and the range covers both, since a year
 * of data seldom tells them apart. Undefined with too few weeks.
 */
export function fitGrowth(weeklyPeaks: readonly number[]): Growth | undefined {
  const points = pointsOf(weeklyPeaks);
  if (points.length < FEWEST_WEEKS) return undefined;
  const steady = fitLine(points, same, same);
  if (points.some(([, peak]) => peak === 0)) return steady;
  const compound = fitLine(points, Math.log, Math.exp);
  const misfit = (growth: Growth): number => sum(points.map(([week, peak]) => (growth(week).expected - peak) ** 2));
  // Compounding a few weeks' rise over years takes clear evidence, and a little more of it moves the answer a little.
  const advantage = points.length >= 13 ? 1 - misfit(compound) / misfit(steady) || 0 : 0;
  const share = Math.min(1, Math.max(0, advantage / CLEAR_ADVANTAGE));
  return (weeks) => {
    const [one, other] = [steady(weeks), compound(weeks)];
    return {
      low: Math.min(one.low, other.low),
      expected: one.expected + (share && share * (other.expected - one.expected)),
      high: Math.max(one.high, other.high),
    };
  };
}

/** Today's level, growing by a stated share each year. */
export function assumedGrowth(weeklyPeaks: readonly number[], yearly: number): Growth | undefined {
  const highest = Math.max(...pointsOf(weeklyPeaks).map(([, peak]) => peak));
  const today = fitGrowth(weeklyPeaks)?.(0) ?? { low: highest, expected: highest, high: highest };
  if (!(today.expected >= 0)) return undefined;
  return (weeks) => {
    const factor = (1 + yearly) ** (weeks / WEEKS_A_YEAR);
    return { low: today.low * factor, expected: today.expected * factor, high: today.high * factor };
  };
}

export interface PastError {
  readonly weeksAhead: number;
  readonly forecasts: number;
  /** The mean size of the error, as a share of the peak that came. */
  readonly meanError: number;
  readonly shareInRange: number;
}

/** Makes the forecast again as of each past week, and compares it with what came. */
export function pastError(weeklyPeaks: readonly number[]): PastError | undefined {
  const weeksAhead = weeklyPeaks.length >= 30 ? 13 : weeklyPeaks.length >= 10 ? 4 : 1;
  const trials = weeklyPeaks.flatMap((peak, week) => {
    const range =
      peak > 0 ? fitGrowth(weeklyPeaks.slice(0, Math.max(0, week + 1 - weeksAhead)))?.(weeksAhead) : undefined;
    return range
      ? {
          error: Math.abs(range.expected / peak - 1),
          isInRange: range.low <= peak * (1 + 1e-9) && peak <= range.high * (1 + 1e-9),
        }
      : [];
  });
  if (trials.length === 0) return undefined;
  const meanError = sum(trials.map(({ error }) => error)) / trials.length;
  return {
    weeksAhead,
    forecasts: trials.length,
    meanError,
    shareInRange: trials.filter(({ isInRange }) => isInRange).length / trials.length,
  };
}
