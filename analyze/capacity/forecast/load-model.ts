import { clamp } from '../statistics/record.js';
import { correct, newRegression, predict, type Regression } from './regression.js';
import {
  addUsualRises,
  addUsualSurprises,
  learnRise,
  learnSurprise,
  newSeasons,
  RISE_FEATURES,
  SURPRISE_FEATURES,
  type Phase,
  type Seasons,
} from './seasons.js';

/** Moving averages of the load, from the latest step to several hours. The two of averages give the trend. */
interface Levels {
  latest: number;
  quick: number;
  base: number;
  steady: number;
  slow: number;
  hour: number;
  hours: number;
  ofBase: number;
  ofSteady: number;
}

/** Two regressions: one for the load a fixed time ahead, and one for how wrong the first is about to be. */
export interface LoadModel {
  readonly mean: Regression;
  readonly spread: Regression;
  readonly seasons: Seasons;
  levels: Levels;
  steps: number;
  dayLevel: number;
  lastSpread: number;
  hasCollapsed: boolean;
  /** Mean sizes of errors, and of changes from one step to the next, over a few steps up to a day. */
  readonly errors: { quick: number; steady: number; slow: number; day: number };
  readonly changes: { quick: number; steady: number };
}

/** The load at one later step, as a distribution: `expected` plus an error of typical size `spread`. */
export interface Forecast {
  readonly expected: number;
  readonly spread: number;
  /** Surges come out of a quiet hour as readily as a noisy one, so they are measured against the load. */
  readonly surgeScale: number;
}

/** A forecast with what is needed to learn from its outcome. */
export interface Prediction extends Forecast {
  readonly base: number;
  /** The features are in this unit, so that the weights hold at any size of service. */
  readonly unit: number;
  /** The spread before its limits, which is what the regression answers for. */
  readonly freeSpread: number;
  readonly seasonScale: number;
  readonly meanFeatures: readonly number[];
  readonly spreadFeatures: readonly number[];
}

const TINY = 1e-9;
/** Errors beyond this many spreads teach no more than one of this size. */
const OUTLIER = 3;
/** A fall is never projected below this share of the present load. */
const LOWEST = 0.75;
const LARGEST_JUMP = 8;

const zeros = (count: number): number[] => new Array<number>(count).fill(0);

/** A sudden fall is little reason to expect a rise, so it counts for no more than a few usual moves. */
const sizeOf = (move: number, usual: number): number => (move >= 0 ? move : Math.min(-move, OUTLIER * usual));

const levelsAt = (load: number): Levels => ({
  latest: load,
  quick: load,
  base: load,
  steady: load,
  slow: load,
  hour: load,
  hours: load,
  ofBase: load,
  ofSteady: load,
});

export function newLoadModel(load: number): LoadModel {
  const error = 0.03 * load;
  return {
    mean: newRegression([0.5, ...zeros(9 + RISE_FEATURES)], 0.1),
    spread: newRegression([0, 0, 0.4, 0.3, ...zeros(5 + SURPRISE_FEATURES)], 0.02),
    seasons: newSeasons(),
    levels: levelsAt(load),
    steps: 0,
    dayLevel: load,
    lastSpread: error,
    hasCollapsed: false,
    errors: { quick: error, steady: error, slow: error, day: error },
    changes: { quick: error, steady: error },
  };
}

/** After a gap the old levels would read as a steep trend. */
export function restartLevels(model: LoadModel, load: number): void {
  model.levels = levelsAt(load);
}

/** A load many times any seen lately is believed over a few steps, so that one absurd sample leaves no mark. */
export function believedLoad({ levels, dayLevel }: LoadModel, load: number): number {
  return Math.min(load, LARGEST_JUMP * Math.max(levels.latest, levels.slow, dayLevel) || load);
}

export function followLoad(model: LoadModel, load: number): void {
  const { levels, changes } = model;
  const change = sizeOf(load - levels.latest, changes.steady + model.errors.day);
  changes.quick += 0.3 * (change - changes.quick);
  changes.steady += 0.06 * (change - changes.steady);
  levels.latest = load;
  levels.quick += 0.5 * (load - levels.quick);
  levels.base += 0.25 * (load - levels.base);
  levels.steady += 0.12 * (load - levels.steady);
  levels.slow += 0.05 * (load - levels.slow);
  levels.hour += 0.015 * (load - levels.hour);
  levels.hours += 0.004 * (load - levels.hours);
  levels.ofBase += 0.25 * (levels.base - levels.ofBase);
  levels.ofSteady += 0.12 * (levels.steady - levels.ofSteady);
  model.dayLevel += (load - model.dayLevel) / Math.min(1440, ++model.steps);
}

export function forecastLoad(model: LoadModel, now: Phase, then: Phase): Prediction {
  const { levels, errors, changes, seasons, dayLevel } = model;
  const { base } = levels;
  const unit = Math.max(errors.day, 0.002 * Math.max(dayLevel, levels.steady), TINY);
  const seasonScale = base + 0.5 * dayLevel + TINY;

  // A trend well clear of the noise carries on further than a faint one, and a rise differently from a fall.
  const trend = (levels.quick - levels.steady) / unit;
  const clearTrend = (trend * Math.abs(trend)) / (Math.abs(trend) + 2);
  const meanFeatures = [
    (levels.latest - base) / unit,
    (levels.quick - base) / unit,
    (levels.steady - base) / unit,
    (levels.slow - base) / unit,
    (levels.hour - base) / unit,
    (levels.hours - base) / unit,
    (levels.ofBase - base) / unit,
    (levels.ofSteady - base) / unit,
    clearTrend,
    Math.max(0, clearTrend),
  ];
  addUsualRises(meanFeatures, seasons, now, then, seasonScale / unit);
  const expected = Math.max(LOWEST * Math.min(base, levels.latest), base + predict(model.mean, meanFeatures) * unit);
  const rise = (expected - base) / unit;

  const spreadFeatures = [
    1,
    Math.log(errors.quick / unit + 0.1),
    Math.log(errors.steady / unit + 0.1),
    Math.log(errors.slow / unit + 0.1),
    Math.log(changes.quick / unit + 0.1),
    Math.log(changes.steady / unit + 0.1),
    Math.log((base + 0.01 * dayLevel + TINY) / (1.01 * dayLevel + TINY)),
    Math.log(1 + Math.max(0, rise)),
    Math.log(1 + Math.max(0, -rise)),
  ];
  addUsualSurprises(spreadFeatures, seasons, then);
  const freeSpread = unit * Math.exp(clamp(predict(model.spread, spreadFeatures), -20, 20));
  // A load that has just collapsed is a surprise, but none to start servers for.
  model.hasCollapsed = levels.latest < (model.hasCollapsed ? 0.9 : 0.6) * levels.slow;
  const widest = model.hasCollapsed ? model.lastSpread : 0.5 * Math.max(dayLevel, levels.quick, levels.slow);
  model.lastSpread = Math.min(clamp(freeSpread, unit / 20, 50 * unit), widest + TINY);
  const lately = Math.max(base, levels.slow);

  return {
    expected,
    spread: model.lastSpread,
    freeSpread,
    surgeScale: 0.1 * Math.sqrt(lately * Math.sqrt(lately * dayLevel)) + TINY,
    base,
    unit,
    seasonScale,
    meanFeatures,
    spreadFeatures,
  };
}

/** Learns only the calendar's shape: for history too coarse to say how noisy the load is. */
export function learnShape(model: LoadModel, made: Prediction, load: number, phase: Phase): void {
  learnRise(model.seasons, phase, clamp((load - made.base) / made.seasonScale, -1, 3));
}

/** `phase` is left out during an announced event, which is no part of the usual shape. */
export function learnOutcome(model: LoadModel, made: Prediction, load: number, phase: Phase | undefined): void {
  const { errors, seasons } = model;
  const { base, unit, spread, expected, meanFeatures } = made;
  const error = load - expected;
  const size = sizeOf(error, errors.steady + unit);

  const residual = (load - base) / unit - predict(model.mean, meanFeatures);
  // Neither a wild outcome nor the wild features that follow it may rewrite the weights.
  const leverage = 1 + (meanFeatures[0]! ** 2 + meanFeatures[4]! ** 2) / 2500;
  const trust = Math.min(1, (OUTLIER * spread) / (unit * Math.abs(residual))) / leverage;
  correct(model.mean, meanFeatures, residual, 0.5 * trust * Math.sqrt(unit / spread));
  // Fisher scoring for the logarithm of a Laplace scale.
  correct(model.spread, made.spreadFeatures, Math.min(2 * OUTLIER, (size + unit / 50) / made.freeSpread) - 1, 0.5);

  errors.quick += 0.25 * (size - errors.quick);
  errors.steady += 0.05 * (size - errors.steady);
  errors.slow += 0.01 * (size - errors.slow);
  errors.day += (Math.min(size, 10 * unit) - errors.day) / Math.min(1440, model.steps + 5);

  if (!phase) return;
  const believed = expected + clamp(error, -OUTLIER * spread, OUTLIER * spread);
  learnRise(seasons, phase, (believed - base) / made.seasonScale);
  learnSurprise(seasons, phase, Math.min(8, size / (errors.slow + TINY)) - 1);
}
