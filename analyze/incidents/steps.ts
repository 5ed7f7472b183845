import { curveMeasures, type CurveMeasure, type Curves } from '../../knowledge/model/incident.js';
import { valueAt, type Batch } from '../cql/batch.js';

/** Each measure's means over equal steps, in the order of `curveMeasures`. NaN is a step with no sample. */
export type Series = readonly Float64Array[];

export const emptySeries = (steps: number): Series => curveMeasures.map(() => new Float64Array(steps).fill(NaN));

export const byMeasure = <Value>(valueOf: (index: number) => Value): Record<CurveMeasure, Value> =>
  Object.fromEntries(curveMeasures.map((name, index) => [name, valueOf(index)])) as Record<CurveMeasure, Value>;

export const toCurves = (series: Series): Curves =>
  byMeasure((index) => Array.from(series[index]!, (value) => (Number.isNaN(value) ? null : value)));

export const fromCurves = (curves: Curves): Series =>
  curveMeasures.map((name) => Float64Array.from(curves[name], (value) => value ?? NaN));

export const part = (series: Series, from: number, to?: number): Series => series.map((own) => own.subarray(from, to));

/** Averages stored samples over the steps that end at `end`, as a sliding window of the engine would have. */
export class StepMeans {
  /** The samples that it takes, as [from, to). */
  readonly span: { readonly from: number; readonly to: number };
  private readonly servers = new Map<string, { sums: Series; counts: Series }>();

  constructor(
    end: number,
    readonly stepMs: number,
    private readonly steps: number,
  ) {
    this.span = { from: end - steps * stepMs + 1, to: end + 1 };
  }

  add({ length, columns }: Batch): this {
    const zeros = (): Series => curveMeasures.map(() => new Float64Array(this.steps));
    const measures = curveMeasures.map((name) => columns[name] as Float64Array | undefined);
    for (let row = 0; row < length; row++) {
      const step = Math.floor(((columns.time as Float64Array)[row]! - this.span.from) / this.stepMs);
      if (step < 0 || step >= this.steps) continue;
      const server = valueAt(columns.server, row) as string;
      if (!this.servers.has(server)) this.servers.set(server, { sums: zeros(), counts: zeros() });
      const { sums, counts } = this.servers.get(server)!;
      for (let index = 0; index < measures.length; index++) {
        const value = measures[index]?.[row] ?? NaN;
        if (Number.isNaN(value)) continue;
        sums[index]![step]! += value;
        counts[index]![step]!++;
      }
    }
    return this;
  }

  means(): Map<string, Series> {
    return new Map(
      Array.from(this.servers, ([server, { sums, counts }]) => [
        server,
        sums.map((own, index) => own.map((sum, step) => sum / counts[index]![step]!)),
      ]),
    );
  }
}
