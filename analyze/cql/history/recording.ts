import { concatBatches, sliceRows, takeRows, type Batch } from '../batch.js';

/** Rows in memory, for a history port to answer from. */
export class Recording {
  private readonly batch: Batch;
  private readonly times: Float64Array;

  constructor(batches: readonly Batch[], timeColumn: string) {
    const timesOf = ({ columns }: Batch): Float64Array => (columns[timeColumn] ?? new Float64Array()) as Float64Array;
    const given = concatBatches(batches);
    const times = timesOf(given);
    let sorted = 1;
    while (sorted < times.length && times[sorted - 1]! <= times[sorted]!) sorted++;
    // Files come in long runs, which the stable sort of an array finds.
    this.batch =
      sorted >= times.length
        ? given
        : takeRows(
            given,
            [...times.keys()].sort((a, b) => times[a]! - times[b]!),
          );
    this.times = timesOf(this.batch);
  }

  /** Those stamped in [from, to), in time order. */
  between(from: number, to: number): Batch {
    return sliceRows(this.batch, this.countBefore(from), this.countBefore(Math.max(from, to)));
  }

  private countBefore(time: number): number {
    let low = 0;
    for (let high = this.times.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.times[middle]! < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
