import type { Series } from './series.js';

const HOUR_MS = 3_600_000;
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

interface Terms {
  /** The least growth that stands out from this server's habits. */
  readonly least: number;
  readonly stepMs: number;
  readonly limit: number;
  readonly hasLoad: boolean;
}

/** The growth of a series from one point on, if it is long, straight, large and to a new height; otherwise zero. */
export function lastingGrowth(series: Series, from: number, cost: number, terms: Terms): number {
  const { length } = series;
  if (length - from < 8) return 0;
  const start = series.level(from, 0);
  const last = series.level(length - 1, cost);
  const least = Math.max(terms.least, 0.05 * start);
  if (last - series.level(from, cost) < least) return 0;

  const { slope, error, span } = series.trend(from, length, cost);
  const patience = terms.hasLoad ? Math.min(PATIENCE.ms, PATIENCE.samples * terms.stepMs) : PATIENCE_WITHOUT_LOAD_MS;
  const isNearLimit = series.level(length - 1, 0) > 0.85 * terms.limit;
  const growth = slope * span;
  if (span < patience && !isNearLimit) return 0;
  if (growth < least || slope < 8 * error || slope * 24 * HOUR_MS < 0.01 * start) return 0;

  const middle = (from + length) >> 1;
  const straightness = span < 2 * patience ? 0.88 : 0.75;
  if (series.trend(middle, length, cost).slope < straightness * slope) return 0;
  if (series.trend(from, middle, cost).slope < 0.4 * slope) return 0;
  for (let i = 0; i < from; i++) if (series.level(i, cost) > last - growth / 2) return 0;
  return growth;
}
