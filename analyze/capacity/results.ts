import type { Batch, Engine, TextColumn } from '../cql/index.js';
import type { Costed } from './designs.js';
import { movingName } from './queries.js';
import {
  resultNames,
  type CostResults,
  type LeakResults,
  type ShiftResults,
  type TrendResults,
} from './statistics/aggregates.js';

/** A server's row of `health`, with the results of each call together. */
export interface Health {
  readonly cpu: CostResults;
  readonly latency: ShiftResults;
  readonly memory: LeakResults;
  readonly trends: Readonly<Record<Costed, TrendResults>>;
}

type Numbers<Name extends string> = Readonly<Record<Name, number | null>>;
type WindowResults = Numbers<'mean' | 'variance' | 'count' | 'margin'>;

export type Moving = Numbers<'load'> & Readonly<Record<Costed, WindowResults>>;

export type LatestRow = { readonly server: string; readonly time: number } & Numbers<
  'transactions' | 'cpu' | 'memory' | 'latency' | 'users'
>;

export interface DeployRow {
  readonly service: string;
  readonly time: number;
  readonly version: string | null;
}

/** Gives rows that read the columns `PREFIX_NAME` in place, since a review looks at few of them. */
function viewOf<Shape>(names: readonly string[]): (batch: Batch, prefix: string) => (index: number) => Shape {
  class View {
    constructor(
      readonly columns: readonly Float64Array[],
      readonly index: number,
    ) {}
  }
  names.forEach((name, position) =>
    Object.defineProperty(View.prototype, name, {
      get(this: View) {
        const value = this.columns[position]![this.index]!;
        return Number.isNaN(value) ? null : value;
      },
    }),
  );
  return (batch, prefix) => {
    const columns = names.map((name) => batch.columns[`${prefix}_${name}`] as Float64Array);
    return (index) => new View(columns, index) as Shape;
  };
}

const views = {
  cost: viewOf<CostResults>(resultNames.cost_shift),
  latency: viewOf<ShiftResults>(resultNames.latency_shift),
  memory: viewOf<LeakResults>(resultNames.memory_growth),
  trend: viewOf<TrendResults>(resultNames.fading_trend),
  window: viewOf<WindowResults>(['mean', 'variance', 'count', 'margin']),
};

function byServer<Shape>({ length, columns }: Batch, rowAt: (index: number) => Shape): Map<string, Shape> {
  const { dictionary, codes } = columns.server as TextColumn;
  const rows = new Map<string, Shape>();
  for (let index = 0; index < length; index++) rows.set(dictionary[codes[index]!]!, rowAt(index));
  return rows;
}

function healthOf(batch: Batch): Map<string, Health> {
  const [cpu, latency, memory] = [
    views.cost(batch, 'cpu'),
    views.latency(batch, 'latency'),
    views.memory(batch, 'memory'),
  ];
  const [cpuTrend, memoryTrend] = [views.trend(batch, 'cpu_trend'), views.trend(batch, 'memory_trend')];
  return byServer(batch, (row) => ({
    cpu: cpu(row),
    latency: latency(row),
    memory: memory(row),
    trends: { cpu: cpuTrend(row), memory: memoryTrend(row) },
  }));
}

function movingOf(batch: Batch): Map<string, Moving> {
  const [cpu, memory] = [views.window(batch, 'cpu'), views.window(batch, 'memory')];
  const loads = batch.columns.load as Float64Array;
  return byServer(batch, (row) => ({
    load: Number.isNaN(loads[row]) ? null : loads[row]!,
    cpu: cpu(row),
    memory: memory(row),
  }));
}

/** What the capacity queries hold at one instant. Each is read when first asked for. */
export class Results {
  #latest?: ReadonlyMap<string, LatestRow>;
  #health?: ReadonlyMap<string, Health>;
  #deploys?: Map<string, DeployRow[]>;
  #classLoads?: Map<string, Map<string, number>>;
  readonly #moving = new Map<number, ReadonlyMap<string, Moving>>();

  constructor(private readonly engine: Engine) {}

  get latest(): ReadonlyMap<string, LatestRow> {
    if (this.#latest) return this.#latest;
    const latest = new Map<string, LatestRow>();
    for (const row of this.engine.rows<LatestRow>('latest')) latest.set(row.server, row);
    return (this.#latest = latest);
  }

  get health(): ReadonlyMap<string, Health> {
    return (this.#health ??= healthOf(this.engine.snapshot('health')));
  }

  moving(width: number): ReadonlyMap<string, Moving> {
    if (!this.#moving.has(width)) this.#moving.set(width, movingOf(this.engine.snapshot(movingName(width))));
    return this.#moving.get(width)!;
  }

  /** By service, in time order. */
  get deploys(): ReadonlyMap<string, readonly DeployRow[]> {
    if (this.#deploys) return this.#deploys;
    this.#deploys = new Map();
    for (const row of this.engine.rows<DeployRow>('recent_deploys').sort((a, b) => a.time - b.time)) {
      if (!this.#deploys.get(row.service)?.push(row)) this.#deploys.set(row.service, [row]);
    }
    return this.#deploys;
  }

  /** Transactions by service and class. */
  get classLoads(): ReadonlyMap<string, ReadonlyMap<string, number>> {
    if (this.#classLoads) return this.#classLoads;
    this.#classLoads = new Map();
    for (const row of this.engine.rows<{ service: string; class: string | null; transactions: number | null }>(
      'class_loads',
    )) {
      const loads = this.#classLoads.get(row.service) ?? new Map<string, number>();
      this.#classLoads.set(row.service, loads.set(row.class ?? '', row.transactions ?? 0));
    }
    return this.#classLoads;
  }
}
