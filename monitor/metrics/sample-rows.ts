import { batchFromRows, type Batch, type Column, type Row } from '../../analyze/cql/batch.js';
import { inputStreams } from '../../knowledge/model/streams.js';
import type { Measure } from './measures.js';

export interface StreamBatch {
  readonly stream: 'samples' | 'classes';
  readonly batch: Batch;
}

/** Every term of the measures, in the order that `addSample` takes their sums. */
export const termsOf = (measures: readonly Measure[]): Measure['terms'] => measures.flatMap((measure) => measure.terms);

/** Applies a service's measures to its servers' totals, and gathers the rows. */
export class SampleRows {
  private length = 0;
  private readonly servers: Int32Array;
  /** The times, and then each measure. */
  private readonly numbers: Float64Array;
  private readonly classes: Row[] = [];
  private readonly totals = new Float64Array(8);

  /** `capacity` is the most samples that there can be. */
  constructor(
    private readonly measures: readonly Measure[],
    private readonly dictionary: readonly string[],
    private readonly capacity: number,
  ) {
    this.servers = new Int32Array(capacity);
    this.numbers = new Float64Array(capacity * (1 + measures.length));
  }

  /** From `offset` lie each term's sum and number of series. Says whether any measure was known. */
  addSample(
    time: number,
    server: number,
    cores: number,
    sums: Float64Array,
    counts: Int32Array,
    offset: number,
  ): boolean {
    const { measures, numbers, capacity, totals, length: row } = this;
    let isKnown = false;
    for (let index = 0, at = offset; index < measures.length; index++) {
      const measure = measures[index]!;
      for (let term = 0; term < measure.terms.length; term++, at++) {
        const count = counts[at]!;
        totals[term] = count === 0 ? NaN : measure.terms[term]!.combine === 'sum' ? sums[at]! : sums[at]! / count;
      }
      const value = measure.value(totals, cores);
      numbers[(1 + index) * capacity + row] = value;
      isKnown ||= value === value;
    }
    if (!isKnown) return false;
    numbers[row] = time;
    this.servers[this.length++] = server;
    return true;
  }

  addClass(time: number, server: number, name: string, total: number): void {
    this.totals[0] = total;
    const transactions = this.measures[0]!.value(this.totals, NaN);
    if (transactions >= 0) this.classes.push({ time, server: this.dictionary[server], class: name, transactions });
  }

  batches(): StreamBatch[] {
    const { length, capacity, dictionary } = this;
    const part = (index: number): Float64Array => this.numbers.subarray(index * capacity, index * capacity + length);
    const columns: Record<string, Column> = {
      time: part(0),
      server: { dictionary, codes: this.servers.subarray(0, length) },
    };
    this.measures.forEach(({ name }, index) => (columns[name] = part(1 + index)));
    const batches: StreamBatch[] = length > 0 ? [{ stream: 'samples', batch: { length, columns } }] : [];
    if (this.classes.length > 0)
      batches.push({ stream: 'classes', batch: batchFromRows(inputStreams.classes.columns, this.classes) });
    return batches;
  }
}
