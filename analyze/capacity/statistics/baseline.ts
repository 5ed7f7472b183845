import { clamp, record } from './record.js';

/** Observations that the line and the noise remember. */
const LINE_MEMORY = 10_000;
const NOISE_MEMORY = 3000;
/** Observations over which slow wander is measured. */
const WANDER_SPAN = 24;
const OUTLIER = 4;

/** An innovation counts for no more than this many standard deviations. */
export const CLIP = 3;

/** How much more a long mean varies at this lag-one correlation than at none. */
const longRunOf = (correlation: number): number => 2 / (1 - clamp(correlation, 0, 0.97)) - 1;

/**
 * What is usual for one measure: a line `idle + cost × load` kept by a Kalman filter, and the noise around it.
 * The noise has a flat part and one that grows with load, each with its lag-one correlation, and a slow wander.
 */
export class Baseline extends record(
  'count',
  'idle',
  'cost',
  'idleVariance',
  'covariance',
  'costVariance',
  'widestCostVariance',
  'flatNoise',
  'loadNoise',
  'meanShare',
  'shareVariance',
  'lowLoad',
  'meanLoad',
  'highLoad',
  'flatCorrelation',
  'loadCorrelation',
  'correlation',
  'mixture',
  'previous',
  'smoothed',
  'wander',
) {
  start(idle: number, idleSpread: number, cost: number, costSpread: number): void {
    this.idle = idle;
    this.cost = cost;
    this.idleVariance = idleSpread ** 2;
    this.covariance = 0;
    this.costVariance = this.widestCostVariance = costSpread ** 2;
  }

  /** A first guess at the noise, which a few dozen observations outweigh. */
  guessNoise(load: number, flat: number, withLoad: number): void {
    this.count = this.previous = this.smoothed = 0;
    this.flatNoise = flat ** 2;
    this.loadNoise = withLoad ** 2;
    this.lowLoad = this.meanLoad = this.highLoad = load;
    this.flatCorrelation = 0.3;
    this.loadCorrelation = this.correlation = 0.6;
    this.wander = this.mixture = 1;
    this.meanShare = 0.7;
    this.shareVariance = 0.05;
  }

  expected(load: number): number {
    return this.idle + this.cost * load;
  }

  /** The standard error of `expected`. */
  error(load: number): number {
    return Math.sqrt(Math.max(0, this.idleVariance + load * (2 * this.covariance + load * this.costVariance)));
  }

  /** The standard deviation, given the load or whatever else the noise grows with. */
  noise(driver: number): number {
    return Math.sqrt(this.flatNoise + this.loadNoise * driver * driver);
  }

  /** The same at a load, assuming the worst outside the loads seen so far. */
  noiseAt(load: number): number {
    const high = this.highLoad;
    const noise = this.noise(clamp(load, this.lowLoad, high));
    return load > high && high > 0 ? (noise * load) / high : noise;
  }

  /** The share of the noise that comes with the load. */
  private loadShare(load: number): number {
    const fromLoad = this.loadNoise * load * load;
    return fromLoad / (this.flatNoise + fromLoad);
  }

  /** How much more a sum of innovations varies than it would if they were independent. */
  get inflation(): number {
    return this.mixture * clamp(this.wander / (1 + 9 / Math.sqrt(Math.min(this.count + 1, NOISE_MEMORY))), 1, 8);
  }

  /** By how much to discount evidence, since the noise is known from few samples. Correlated ones count for less. */
  get inexperience(): number {
    return 1 + (20 * Math.max(3, longRunOf(Math.min(this.loadCorrelation, 0.9)))) / this.count;
  }

  /** What is new in a standardised residual, given the one before. Call it once for each observation. */
  innovation(residual: number, driver: number): number {
    const share = this.loadShare(driver);
    const correlation = clamp(share * this.loadCorrelation + (1 - share) * this.flatCorrelation, 0, 0.97);
    this.correlation = correlation;
    // The sum of two noises stays correlated for longer than its lag-one correlation says.
    const longRun = share * longRunOf(this.loadCorrelation) + (1 - share) * longRunOf(this.flatCorrelation);
    this.mixture = clamp(longRun / longRunOf(correlation), 1, 4);
    return (residual - correlation * this.previous) / Math.sqrt(1 - correlation * correlation);
  }

  /** Moves the line towards an observation that stands for `weight` samples. */
  learnLine(value: number, load: number, noise: number, weight = 1, fading = 1 / LINE_MEMORY): void {
    const longRun = this.inflation * longRunOf(this.correlation);
    const onIdle = this.idleVariance + load * this.covariance;
    const onCost = this.covariance + load * this.costVariance;
    const uncertainty = Math.max(0, onIdle + load * onCost);
    const total = uncertainty + noise * noise * (weight > 1 ? Math.min(1, longRun / weight) : longRun);
    const reach = OUTLIER * Math.sqrt(uncertainty + noise * noise);
    const gain = clamp(value - this.expected(load), -reach, reach) / total;
    const fade = this.costVariance < this.widestCostVariance ? 1 + fading : 1;
    this.idle += onIdle * gain;
    this.cost += onCost * gain;
    this.idleVariance = fade * (this.idleVariance - (onIdle * onIdle) / total);
    this.covariance = fade * (this.covariance - (onIdle * onCost) / total);
    this.costVariance = fade * (this.costVariance - (onCost * onCost) / total);
  }

  /** `residual` is standardised; `least` is the smallest noise to believe in. */
  learnNoise(residual: number, innovation: number, driver: number, least: number, pace = 1): void {
    const count = ++this.count;
    const rate = pace * Math.max(2 / (count + 4), 1 / NOISE_MEMORY);
    const now = clamp(residual, -OUTLIER, OUTLIER);
    const before = clamp(this.previous, -OUTLIER, OUTLIER);
    const share = this.loadShare(driver);
    // A regression on the share: the parts move together with the mean surprise, and apart with its slope.
    const offset = share - this.meanShare;
    this.meanShare += rate * offset;
    this.shareVariance += rate * (offset * offset - this.shareVariance);
    const slope = offset / (this.shareVariance + 0.02);
    const ofFlat = 1 - this.meanShare * slope;
    const ofLoad = ofFlat + slope;
    const surprise = rate * (now * now - 1);
    this.flatNoise = Math.max(least * least, this.flatNoise * clamp(1 + ofFlat * surprise, 0.7, 3));
    this.loadNoise *= clamp(1 + ofLoad * surprise, 0.7, 3);
    const pull = Math.min(0.03, rate) * before * clamp(innovation, -CLIP, CLIP) * Math.sqrt(1 - this.correlation ** 2);
    this.flatCorrelation = clamp(this.flatCorrelation + ofFlat * pull, -0.1, 1);
    this.loadCorrelation = clamp(this.loadCorrelation + ofLoad * pull, -0.1, 1);
    this.smoothed += (clamp(innovation, -CLIP, CLIP) / Math.sqrt(this.mixture) - this.smoothed) / WANDER_SPAN;
    const wander = Math.min(this.smoothed ** 2 * (2 * WANDER_SPAN - 1), 9 * this.inflation);
    this.wander += Math.min(rate, 1 / WANDER_SPAN) * (wander - this.wander);
  }

  learnLoad(load: number): void {
    this.meanLoad += (load - this.meanLoad) * Math.max(2 / (this.count + 4), 1 / NOISE_MEMORY);
    this.highLoad += (load - this.highLoad) * (load > this.highLoad ? 0.2 : 1 / LINE_MEMORY);
    this.lowLoad += (load - this.lowLoad) * (load < this.lowLoad ? 0.2 : 1 / LINE_MEMORY);
  }

  /** Turns the line about the usual load, so that its cost is at least this. */
  raiseCost(least: number): void {
    if (this.cost >= least) return;
    this.idle -= (least - this.cost) * this.meanLoad;
    this.cost = least;
  }

  /** The line has moved: it is put through `value`, the mean of `weight` observations. */
  relearn(value: number, load: number, noise: number, weight: number, shareOfCost: number): void {
    const room = (3 * (value - this.expected(load))) ** 2;
    const ofCost = load > 0 ? shareOfCost : 0;
    this.idleVariance += room * (1 - ofCost);
    if (ofCost > 0) this.costVariance += (room * ofCost) / load ** 2;
    this.learnLine(value, load, noise, weight);
    this.previous = this.smoothed = 0;
  }
}
