import { concatBatches, takeRows, type Batch } from '../batch.js';

/** Rows in memory, for a history port to answer from. */
export class Recording {
  private readonly batch: Batch;
  private readonly times: Float64Array;
  private readonly order: Int32Array;

  constructor(batches: readonly Batch[], timeColumn: string) {
    this.batch = concatBatches(batches);
    const times = (this.times = (this.batch.columns[timeColumn] as Float64Array | undefined) ?? new Float64Array());
    this.order = new Int32Array(this.batch.length).map((_, row) => row);
    if (times.some((time, row) => time < times[row - 1]!)) this.order.sort((a, b) => times[a]! - times[b]! || a - b);
  }

  /** Those stamped in [from, to), in time order. */
  between(from: number, to: number): Batch {
    return takeRows(this.batch, this.order.subarray(this.countBefore(from), this.countBefore(to)));
  }

  private countBefore(time: number): number {
    let low = 0;
    for (let high = this.order.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.times[this.order[middle]!]! < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
