import { DictionaryBuilder, type Batch } from '../../analyze/cql/batch.js';
import type { Measure } from './measures.js';

export interface StreamBatch {
  readonly stream: 'samples' | 'classes';
  readonly batch: Batch;
}

/** Every term of the measures, in the order that `addSample` takes their sums. */
export const termsOf = (measures: readonly Measure[]): Measure['terms'] => measures.flatMap((measure) => measure.terms);

/** Applies a service's measures to its servers' totals, and gathers the rows. */
export class SampleRows {
  private readonly samples = { time: [] as number[], server: [] as number[] };
  private readonly values: number[][];
  private readonly classes = {
    time: [] as number[],
    server: [] as number[],
    name: [] as number[],
    load: [] as number[],
  };
  private readonly classNames = new DictionaryBuilder();
  private readonly totals = new Float64Array(8);

  constructor(private readonly measures: readonly Measure[]) {
    this.values = measures.map(() => []);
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
    const { measures, values } = this;
    const row = this.samples.time.length;
    let isKnown = false;
    for (let index = 0, at = offset; index < measures.length; index++) {
      const measure = measures[index]!;
      for (let term = 0; term < measure.terms.length; term++, at++) {
        const count = counts[at]!;
        this.totals[term] = count === 0 ? NaN : measure.terms[term]!.combine === 'sum' ? sums[at]! : sums[at]! / count;
      }
      const value = measure.value(this.totals, cores);
      values[index]![row] = value;
      isKnown ||= value === value;
    }
    if (!isKnown) return false;
    this.samples.time.push(time);
    this.samples.server.push(server);
    return true;
  }

  addClass(time: number, server: number, name: string, total: number): void {
    const load = this.measures[0]!.value([total], NaN);
    if (Number.isNaN(load)) return;
    this.classes.time.push(time);
    this.classes.server.push(server);
    this.classes.name.push(this.classNames.code(name));
    this.classes.load.push(load);
  }

  /** `dictionary` names the servers that the rows were given by number. */
  batches(dictionary: readonly string[]): StreamBatch[] {
    const { samples, classes } = this;
    const keyed = ({ time, server }: typeof samples): Batch['columns'] => ({
      time: new Float64Array(time),
      server: { dictionary, codes: new Int32Array(server) },
    });
    const { length } = samples.time;
    const measured = this.measures.map(({ name }, index) => [
      name,
      new Float64Array(this.values[index]!).subarray(0, length),
    ]);
    const byClass = {
      class: { dictionary: this.classNames.dictionary, codes: new Int32Array(classes.name) },
      transactions: new Float64Array(classes.load),
    };
    const both: StreamBatch[] = [
      { stream: 'samples', batch: { length, columns: { ...keyed(samples), ...Object.fromEntries(measured) } } },
      { stream: 'classes', batch: { length: classes.time.length, columns: { ...keyed(classes), ...byClass } } },
    ];
    return both.filter(({ batch }) => batch.length > 0);
  }
}
