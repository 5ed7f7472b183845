import { clamp, record } from './record.js';

/** Teeth that are remembered. */
const MEMORY = 40;

/** How fast garbage builds up, as a line against load, learned from whole teeth. */
export class GarbageRate extends record('teeth', 'meanLoad', 'meanRate', 'loadVariance', 'covariance', 'missSquares') {
  /** `rate` is a tooth's bytes for each of its samples. */
  learn(rate: number, load: number): void {
    const miss = this.teeth++ === 0 ? 0.3 : Math.min(1, Math.abs(this.atLoad(load) / rate - 1));
    this.missSquares += Math.max(2 / (this.teeth + 1), 2 / MEMORY) * (miss * miss - this.missSquares);
    const share = 1 / Math.min(this.teeth, MEMORY);
    const [ofLoad, ofRate] = [load - this.meanLoad, rate - this.meanRate];
    this.meanLoad += share * ofLoad;
    this.meanRate += share * ofRate;
    this.loadVariance = (1 - share) * (this.loadVariance + share * ofLoad * ofLoad);
    this.covariance = (1 - share) * (this.covariance + share * ofLoad * ofRate);
  }

  /** Bytes a sample for each transaction. Until the load has varied, half of the garbage is put down to it. */
  get perLoad(): number {
    if (!(this.meanLoad > 0)) return 0;
    const most = this.meanRate / this.meanLoad;
    const prior = (0.05 * this.meanLoad) ** 2;
    return clamp((this.covariance + (prior * most) / 2) / (this.loadVariance + prior), 0, most);
  }

  atLoad(load: number): number {
    return this.meanRate + this.perLoad * (load - this.meanLoad);
  }

  /** By what share the line usually misses a tooth's rate. */
  get miss(): number {
    return Math.sqrt(this.missSquares);
  }
}
