import { HOUR_MS } from '../../../knowledge/model/time.js';
import type { Series, Trend } from './series.js';

/** A warm-up is given this long, in whichever is shorter. */
const PATIENCE = { ms: 3 * HOUR_MS, samples: 1080 };
/** With no load to explain it, growth must outlast the rising half of a day. */
const PATIENCE_WITHOUT_LOAD_MS = 14 * HOUR_MS;

/** Of two estimates of a transaction's cost, the one that leaves less growth over these points. */
export function neutralCost(series: Series, from: number, one: number, other: number): number {
  const last = series.pending > 0 ? series.length : series.length - 1;
  const hasRisen = series.load(last) > series.load(from);
  return Math.max(0, hasRisen ? Math.max(one, other) : Math.min(one, other));
}

export interface Terms {
  /** The least growth that stands out from this server's habits. */
  readonly least: number;
  readonly stepMs: number;
  readonly limit: number;
  readonly hasLoad: boolean;
  readonly isHeap: boolean;
  /** What the design, or an earlier life, says that memory should be now; NaN if neither does. */
  readonly healthy: number;
}

/** The line through the points from one on, if they follow it closely, have not slowed, and end at a new height. */
function steadyRise(series: Series, from: number, cost: number, straightness: number): Trend | undefined {
  const { length } = series;
  const trend = series.trend(from, length, cost);
  const { slope, error, span } = trend;
  const middle = (from + length) >> 1;
  if (!(slope > 8 * error) || series.trend(middle, length, cost).slope < straightness * slope) return undefined;
  if (series.trend(from, middle, cost).slope < 0.3 * slope) return undefined;
  const last = series.level(length - 1, cost);
  for (let i = 0; i < from; i++) if (series.level(i, cost) > last - (slope * span) / 2) return undefined;
  return trend;
}

/** The growth from one point on, if it has outlasted any warm-up; otherwise zero. */
export function lastingGrowth(series: Series, from: number, cost: number, terms: Terms): number {
  const { length } = series;
  if (length - from < 8) return 0;
  const start = series.level(from, 0);
  const span = series.time(length - 1) - series.time(from);
  const patience = terms.hasLoad ? Math.min(PATIENCE.ms, PATIENCE.samples * terms.stepMs) : PATIENCE_WITHOUT_LOAD_MS;
  if (span < patience && !(series.level(length - 1, 0) > 0.85 * terms.limit && span > 40 * terms.stepMs)) return 0;
  const slope = steadyRise(series, from, cost, span < 2 * patience && terms.hasLoad ? 0.88 : 0.7)?.slope ?? 0;
  const isMaterial = slope * span >= Math.max(terms.least, 0.05 * start) && slope * 24 * HOUR_MS >= 0.01 * start;
  return isMaterial ? slope * span : 0;
}

/** The growth from one point on, if it is too large to wait on, however young the process is; otherwise zero. */
export function runawayGrowth(series: Series, from: number, cost: number, terms: Terms): number {
  const { length } = series;
  const [start, level] = [series.level(from, 0), series.level(length - 1, 0)];
  const growth = series.level(length - 1, cost) - series.level(from, cost);
  if (length - from < 4 || growth < Math.max(terms.least, 0.3 * start)) return 0;
  const trend = steadyRise(series, from, cost, 0.88);
  if (!trend || series.trend(from, from + 2, cost).slope < 0.25 * trend.slope) return 0;
  if (terms.healthy > 0) return level > 1.4 * terms.healthy ? growth : 0;
  // With nothing to say where it should be, a rise with the load may be the load's, and a heap's may be its warm-up.
  if (!terms.hasLoad || series.load(length - 1) > 1.5 * series.load(Math.max(0, from - 1)) + 1) return 0;
  const before = from >= 3 ? series.trend(from >> 2, from + 1, cost) : undefined;
  const wasSteady = before !== undefined && before.slope + 2 * before.error < trend.slope / 5;
  const hasTripled = !terms.isHeap && level > 3 * start && trend.span >= 90 * terms.stepMs;
  return (wasSteady && growth > start / 2) || hasTripled ? growth : 0;
}
