import { linearRegression, median, medianAbsoluteDeviation, sampleVariance } from 'simple-statistics';
import { jstat } from '../cql/functions/libraries.js';
import type { Line } from './designs.js';

/** Parts that the data are cut into, each left out in turn. */
const PARTS = 16;
const FEWEST_POINTS = 8;
/** Median absolute deviations past which a point is a fault or a burst, and no part of the design. */
const OUTLIER = 6;

/** The mean of a few samples of one server. */
export interface Point {
  readonly time: number;
  readonly server: number;
  readonly load: number;
  readonly use: number;
}

/** A value with its 95% confidence interval. */
export interface Estimate {
  readonly value: number;
  readonly low: number;
  readonly high: number;
}

export interface Fit {
  readonly idle: Estimate;
  readonly cost: Estimate;
  /** The share of points left out as outliers. */
  readonly outliers: number;
}

function lineThrough(points: readonly Point[]): Line {
  const { m, b } = linearRegression(points.map(({ load, use }) => [load, use]));
  return { idle: b, cost: m };
}

function withoutOutliers(points: readonly Point[]): readonly Point[] {
  let kept = points;
  for (let pass = 0; pass < 4; pass++) {
    const { idle, cost } = lineThrough(kept);
    // Noise grows with use, so residuals are compared as shares of it.
    const floor = median(kept.map(({ use }) => use)) / 4;
    const residualOf = ({ load, use }: Point): number =>
      (use - idle - cost * load) / (Math.abs(idle + cost * load) + floor);
    const residuals = kept.map(residualOf);
    const [center, reach] = [median(residuals), OUTLIER * medianAbsoluteDeviation(residuals) + 1e-9];
    kept = points.filter((point) => Math.abs(residualOf(point) - center) <= reach);
    if (kept.length < FEWEST_POINTS) return points;
  }
  return kept;
}

/** Half the width of the interval, by the jackknife. Whole parts are left out, since neighbours are correlated. */
function marginOf(points: readonly Point[], partOf: (point: Point, index: number) => number): Line {
  const parts = [...new Set(points.map(partOf))];
  if (parts.length < 4) return { idle: 0, cost: 0 };
  const lines = parts.map((part) => lineThrough(points.filter((point, index) => partOf(point, index) !== part)));
  const scale = (jstat().studentt.inv(0.975, parts.length - 1) * (parts.length - 1)) / Math.sqrt(parts.length);
  const margin = (key: keyof Line): number => scale * Math.sqrt(sampleVariance(lines.map((line) => line[key])));
  return { idle: margin('idle'), cost: margin('cost') };
}

/** Use against load, from points in time order. Undefined when they are too few, or the load never varies. */
export function fitLine(all: readonly Point[]): Fit | undefined {
  if (all.length < FEWEST_POINTS || all.every(({ load }) => load === all[0]!.load)) return undefined;
  const points = withoutOutliers(all);
  const line = lineThrough(points);
  const overTime = marginOf(points, (_, index) => Math.floor((index * PARTS) / points.length));
  const overServers = marginOf(points, ({ server }) => server % PARTS);
  const estimate = (key: keyof Line): Estimate => {
    const margin = Math.hypot(overTime[key], overServers[key]);
    return { value: line[key], low: line[key] - margin, high: line[key] + margin };
  };
  const fit = { idle: estimate('idle'), cost: estimate('cost'), outliers: 1 - points.length / all.length };
  return Number.isFinite(fit.cost.low) ? fit : undefined;
}
