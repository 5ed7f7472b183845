import type { Hardware } from '../../knowledge/site/schema.js';
import { Engine, type Batch } from '../cql/index.js';
import type { AnalyzeService } from '../site.js';
import { Statements, streamDeclarations } from '../statements.js';
import { classCosts, designCost, designRow, type Costed } from './designs.js';
import { costQueries, movingName } from './queries.js';

/** One value for each row given. NaN is unknown, as at zero transactions. */
export interface CostColumns {
  readonly cost: Float64Array;
  readonly mean: Float64Array;
  readonly variance: Float64Array;
  /** The confidence interval of the mean. */
  readonly low: Float64Array;
  readonly high: Float64Array;
  /** Null where the design gives no single cost. */
  readonly design: number | null;
}

export interface CostSeries extends Readonly<Record<Costed, CostColumns>> {
  readonly time: Float64Array;
}

const SERVER = 'server';

/**
 * Cost per transaction with its moving statistics, by the queries that the analysis runs.
 * `samples` are one server's rows, or a service's means, in time order and one to an instant.
 */
export function costSeries(service: AnalyzeService, samples: Batch, hardware: Partial<Hardware> = {}): CostSeries {
  const { length } = samples;
  const time = (samples.columns.time as Float64Array | undefined)?.subarray(0, length) ?? new Float64Array(0);
  const blank = (): Float64Array => new Float64Array(length).fill(NaN);
  const columnsOf = (resource: Costed): CostColumns => ({
    ...{ cost: blank(), mean: blank(), variance: blank(), low: blank(), high: blank() },
    design: classCosts(service, resource) ? null : (designCost(service, resource, hardware) ?? null),
  });
  const series = { time, cpu: columnsOf('cpu'), memory: columnsOf('memory') };
  if (length === 0) return series;

  const { window } = service.detection;
  const engine = new Engine();
  new Statements(engine).set('capacity', { ...streamDeclarations(), ...costQueries([window]) });
  engine.insert('designs', [designRow(service, SERVER, hardware)]);
  const resources: Costed[] = service.design.memory?.model === 'heap' ? ['cpu'] : ['cpu', 'memory'];
  const indexOf = new Map(Array.from(time, (at, index) => [Math.floor(at), index]));
  engine.subscribe<Record<`${Costed}_cost`, number | null>>('costs', ({ at, row }) => {
    for (const resource of resources) series[resource].cost[indexOf.get(at)!] = row[`${resource}_cost`] ?? NaN;
  });
  const moved = new Uint8Array(length);
  engine.subscribe<Record<`${Costed}_${'mean' | 'variance' | 'margin'}`, number | null>>(
    movingName(window),
    ({ at, sign, row }) => {
      const index = indexOf.get(at);
      if (sign === '-' || index === undefined) return;
      moved[index] = 1;
      for (const resource of resources) {
        const { mean, variance, low, high } = series[resource];
        const margin = row[`${resource}_margin`] ?? NaN;
        mean[index] = row[`${resource}_mean`] ?? NaN;
        variance[index] = row[`${resource}_variance`] ?? NaN;
        low[index] = mean[index]! - margin;
        high[index] = mean[index]! + margin;
      }
    },
  );
  const { transactions, cpu, memory } = samples.columns;
  const server = { dictionary: [SERVER], codes: new Int32Array(length) };
  engine.push('samples', { length, columns: { time, server, transactions, cpu, memory } });
  engine.advance(time[length - 1]!);

  // A relation reports only what changes.
  for (const resource of resources) {
    const { mean, variance, low, high } = series[resource];
    for (let i = 1; i < length; i++)
      if (!moved[i]) for (const column of [mean, variance, low, high]) column[i] = column[i - 1]!;
  }
  return series;
}
