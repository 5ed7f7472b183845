import { clamp, record } from './record.js';

const MEMORY = 6000;
/** The mean size of Gaussian noise, as a share of its standard deviation. Heavier tails make it smaller. */
const GAUSSIAN_SHARE = Math.sqrt(2 / Math.PI);
/** A burst is no part of the tails. */
const LARGEST = 7;

/** Student's t, fitted to innovations. It errs towards heavy tails, and the more so the less it has seen. */
export class Tails extends record('count', 'size', 'square', 'freedom') {
  learn(innovation: number): void {
    const size = Math.min(Math.abs(innovation), LARGEST);
    const seen = Math.min(++this.count, MEMORY);
    this.size += (size - this.size) / seen;
    this.square += (size * size - this.square) / seen;
    const deficit = Math.max(0, GAUSSIAN_SHARE - this.size / Math.sqrt(this.square) || 0);
    this.freedom = clamp(1.8 + 0.2 / (1.3 * deficit + 0.3 / Math.sqrt(seen)), 3, 30);
  }

  /** The log of how much likelier an innovation is around `mean` than around zero. */
  favours(innovation: number, mean: number): number {
    const { freedom } = this;
    const width = (freedom - 2) * Math.max(this.square, 0.8);
    return ((freedom + 1) / 2) * Math.log((width + innovation ** 2) / (width + (innovation - mean) ** 2));
  }
}
