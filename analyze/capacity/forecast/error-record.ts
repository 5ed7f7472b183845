import { clamp } from '../statistics/record.js';
import type { Forecast } from './load-model.js';

interface Histogram {
  readonly counts: Float32Array;
  /** For each bin's value v, the expected amount by which an error exceeds v. */
  readonly excess: Float32Array;
}

/** How wrong past forecasts were. No shape is assumed: it gives the chance that any one server will be used. */
export interface ErrorRecord {
  /** In units of the forecast's spread. */
  readonly ordinary: Histogram;
  /** Errors far above the spread, in units of its surge scale. */
  readonly surges: Histogram;
  count: number;
  /** The latest episode of surges, and the most forecasts that any one has spoiled. */
  readonly episode: { began: number; surges: number; most: number };
  /** The 5th and 95th percentiles, in spreads. */
  low: number;
  high: number;
}

// Bins are spaced by the square root: fine near zero, and reaching far into the tail.
const BINS = 200;
const ZERO_BIN = 40;
const BINS_PER_ROOT = 12;
const values = Float64Array.from({ length: BINS }, (_, bin) => {
  const root = (bin - ZERO_BIN) / BINS_PER_ROOT;
  return root * Math.abs(root);
});
const positionOf = (value: number): number =>
  ZERO_BIN + BINS_PER_ROOT * (value < 0 ? -Math.sqrt(-value) : Math.sqrt(value));

const SURGE_SPREADS = 6;
const MEMORY_STEPS = 10_000;
const REFRESH_STEPS = 30;
const PRIOR_OBSERVATIONS = 10;
/** Surges this soon after a first are the same episode. */
const EPISODE_STEPS = 60;

export function newErrorRecord(): ErrorRecord {
  const histogram = (): Histogram => ({ counts: new Float32Array(BINS), excess: new Float32Array(BINS) });
  const episode = { began: -Infinity, surges: 0, most: 0 };
  const record = { ordinary: histogram(), surges: histogram(), episode, count: 0, low: 0, high: 0 };
  for (let bin = 1; bin < BINS - 1; bin++) {
    const heavyTailedDensity = 0.34 * (1 + values[bin]! ** 2 / 5) ** -2.5;
    record.ordinary.counts[bin] = (PRIOR_OBSERVATIONS * heavyTailedDensity * (values[bin + 1]! - values[bin - 1]!)) / 2;
  }
  refresh(record);
  return record;
}

function integrate({ counts, excess }: Histogram, total: number, ignored: number): void {
  let above = -ignored;
  for (let bin = BINS - 2; bin >= 0; bin--) {
    above += counts[bin + 1]!;
    excess[bin] = excess[bin + 1]! + (Math.max(0, above) / total) * (values[bin + 1]! - values[bin]!);
  }
}

function refresh(record: ErrorRecord): void {
  const { ordinary, surges } = record;
  const kept = 1 - REFRESH_STEPS / MEMORY_STEPS;
  let total = 0;
  for (let bin = 0; bin < BINS; bin++) total += (ordinary.counts[bin]! *= kept) + (surges.counts[bin]! *= kept);
  integrate(ordinary, total, 0);
  // One episode is no pattern, so that many of the largest surges are left out.
  integrate(surges, total, (record.episode.most *= kept) * 1.001);
  for (let bin = 0, below = 0; bin < BINS && below < 0.95 * total; bin++) {
    if (ordinary.counts[bin]! > 0 && values[bin]! <= SURGE_SPREADS) record.high = values[bin]!;
    if (below < 0.05 * total) record.low = values[bin]!;
    below += ordinary.counts[bin]!;
  }
}

export function recordError(record: ErrorRecord, { expected, spread, surgeScale }: Forecast, load: number): void {
  const error = load - expected;
  const isSurge = error > SURGE_SPREADS * spread;
  const bin = clamp(Math.round(positionOf(error / (isSurge ? surgeScale : spread))), 0, BINS - 1);
  (isSurge ? record.surges : record.ordinary).counts[bin]!++;
  if (isSurge) {
    const { episode, count } = record;
    if (count - episode.began >= EPISODE_STEPS) [episode.began, episode.surges] = [count, 0];
    episode.most = Math.max(episode.most, ++episode.surges);
  }
  if (++record.count % REFRESH_STEPS === 0) refresh(record);
}

function excessOver({ excess }: Histogram, margin: number, scale: number): number {
  const value = margin / scale;
  const position = positionOf(value);
  if (position >= BINS - 1) return 0;
  // Far below the forecast, every further unit of margin given up is a unit unserved.
  if (position <= 0) return scale * (excess[0]! + (values[0]! - value) * shareOf(excess));
  const bin = position | 0;
  const toNext = (value - values[bin]!) / (values[bin + 1]! - values[bin]!);
  return scale * (excess[bin]! + toNext * (excess[bin + 1]! - excess[bin]!));
}

/** The share of all errors that a histogram holds. */
const shareOf = (excess: Float32Array): number => (excess[0]! - excess[1]!) / (values[1]! - values[0]!);

/** The load expected to go unserved with this much capacity. */
export function expectedShortfall({ ordinary, surges }: ErrorRecord, forecast: Forecast, capacity: number): number {
  const margin = capacity - forecast.expected;
  const ofSurges = surges.excess[0] === 0 ? 0 : excessOver(surges, margin, forecast.surgeScale);
  return excessOver(ordinary, margin, forecast.spread) + ofSurges;
}
