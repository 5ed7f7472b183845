import { record } from './record.js';

/** Samples over which each mean fades. A ramp shows best in the one that is about a third of its length. */
const SPANS = [15, 45, 150];
/** Blocks that the learned scatter remembers. */
const MEMORY = 2000;
/** A block counts for no more than this many standard deviations in the learned scatter. */
const LARGEST = 4;
/** A calm past may be luck, so it lowers the bar only a little. */
const LEAST_SCATTER = 0.9;

/** A block of samples beside the line. */
export interface Departure {
  readonly samples: number;
  readonly excess: number;
  /** The block's own standard deviation, and the line's, which no averaging lessens. */
  readonly noise: number;
  readonly error: number;
  /** With the block before. */
  readonly correlation: number;
}

/** A fading mean of the excess, weighted by precision, and how much its score has really scattered. */
class FadingMean extends record('sum', 'weight', 'variance', 'scatter', 'pending', 'score') {
  /** The mean in standard errors, were this block added. */
  scoreWith(span: number, { samples, excess, noise, error, correlation }: Departure, keeps: boolean): number {
    const fade = Math.exp(-samples / span);
    const precision = 1 / noise ** 2;
    const sum = fade * this.sum + precision * excess;
    const weight = fade * this.weight + precision;
    const variance = fade * fade * this.variance + precision;
    const longRun = (1 + correlation * fade) / (1 - correlation * fade);
    const score = sum / Math.sqrt(variance * longRun + (error * weight) ** 2);
    if (!keeps) return score;
    this.sum = sum;
    this.weight = weight;
    this.variance = variance;
    this.pending += Math.min(score ** 2, LARGEST ** 2 * Math.max(1, this.scatter));
    return (this.score = score);
  }
}

const Fields = record('blocks', 'pendingBlocks');

/**
 * How surely memory is ramping away from its line, in standard deviations that are checked against this server's past.
 * A rise teaches the scatter only once it has proved harmless: so a leak does not hide itself, and yet the large
 * swings of a healthy server are not left out of what is usual.
 */
export class Ramp extends Fields {
  static readonly size = Fields.width + SPANS.length * FadingMean.width;
  private readonly means = SPANS.map(() => new FadingMean());

  override at(cells: Float64Array, base: number): this {
    for (let i = 0; i < SPANS.length; i++) this.means[i]!.at(cells, base + Fields.width + i * FadingMean.width);
    return super.at(cells, base);
  }

  add(block: Departure): void {
    this.means.forEach((mean, i) => mean.scoreWith(SPANS[i]!, block, true));
    this.pendingBlocks++;
  }

  /** As of the last block, or with one more that is not yet over. Few blocks to go by lower it, as in Student's t. */
  certainty(unfinished?: Departure): number {
    let best = 0;
    this.means.forEach((mean, i) => {
      const score = unfinished ? mean.scoreWith(SPANS[i]!, unfinished, false) : mean.score;
      best = Math.max(best, score / Math.sqrt(Math.max(LEAST_SCATTER, mean.scatter)));
    });
    return best / (1 + 10 / (this.blocks + 5));
  }

  /** The blocks since the last call were healthy. */
  accept(): void {
    const { pendingBlocks } = this;
    if (pendingBlocks === 0) return;
    this.blocks = Math.min(this.blocks + pendingBlocks, MEMORY);
    const rate = Math.min(1, (2 * pendingBlocks) / (this.blocks + 2));
    for (const mean of this.means) {
      mean.scatter += rate * (mean.pending / pendingBlocks - mean.scatter);
      mean.pending = 0;
    }
    this.pendingBlocks = 0;
  }

  /** The line has moved, or the process is another. */
  forget(): void {
    for (const mean of this.means) mean.sum = mean.weight = mean.variance = mean.pending = mean.score = 0;
    this.pendingBlocks = 0;
  }
}
