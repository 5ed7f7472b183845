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

export type LatestRow = { readonly time: number } & Numbers<'transactions' | 'cpu' | 'memory' | 'latency' | 'users'>;

export interface DeployRow {
  readonly service: string;
  readonly time: number;
  readonly version: string | null;
}

const orNull = (value: number): number | null => (Number.isNaN(value) ? null : value);

const windowNames = ['mean', 'variance', 'count', 'margin'];
const allNames = [...new Set([...Object.values(resultNames).flat(), ...windowNames])];

/** A row that reads its columns in place, since a review looks at few of them. One class for all keeps that quick. */
class View {
  constructor(
    readonly columns: readonly Float64Array[],
    readonly index: number,
  ) {}
}
allNames.forEach((name, position) =>
  Object.defineProperty(View.prototype, name, {
    get(this: View) {
      return orNull(this.columns[position]![this.index]!);
    },
  }),
);

/** The rows of the columns `PREFIX_NAME`. */
function viewsOf<Shape>(batch: Batch, prefix: string): (row: number) => Shape {
  const columns = allNames.map((name) => batch.columns[`${prefix}_${name}`] as Float64Array);
  return (row) => new View(columns, row) as Shape;
}

/** A relation with a row for each server. */
export interface ByServer<Shape> {
  get(server: string): Shape | undefined;
}

/** For each query, where each server's row was. The order seldom changes, and checking it is cheaper than a new map. */
export type ServerIndexes = Map<string, { readonly servers: readonly string[]; readonly rows: Map<string, number> }>;

type RowReader<Shape> = (batch: Batch) => (row: number) => Shape;

const latestIn: RowReader<LatestRow> = ({ columns }) => {
  const { time, transactions, cpu, memory, latency, users } = columns as Record<keyof LatestRow, Float64Array>;
  return (row) => ({
    time: time[row]!,
    transactions: orNull(transactions[row]!),
    cpu: orNull(cpu[row]!),
    memory: orNull(memory[row]!),
    latency: orNull(latency[row]!),
    users: orNull(users[row]!),
  });
};

const healthIn: RowReader<Health> = (batch) => {
  const cpu = viewsOf<CostResults>(batch, 'cpu');
  const latency = viewsOf<ShiftResults>(batch, 'latency');
  const memory = viewsOf<LeakResults>(batch, 'memory');
  const cpuTrend = viewsOf<TrendResults>(batch, 'cpu_trend');
  const memoryTrend = viewsOf<TrendResults>(batch, 'memory_trend');
  return (row) => ({
    cpu: cpu(row),
    latency: latency(row),
    memory: memory(row),
    trends: { cpu: cpuTrend(row), memory: memoryTrend(row) },
  });
};

const movingIn: RowReader<Moving> = (batch) => {
  const [cpu, memory] = [viewsOf<WindowResults>(batch, 'cpu'), viewsOf<WindowResults>(batch, 'memory')];
  const loads = batch.columns.load as Float64Array;
  return (row) => ({ load: orNull(loads[row]!), cpu: cpu(row), memory: memory(row) });
};

/** What the capacity queries hold at one instant. Each is read when first asked for. */
export class Results {
  #latest?: ByServer<LatestRow>;
  #health?: ByServer<Health>;
  #deploys?: Map<string, DeployRow[]>;
  #classLoads?: Map<string, Map<string, number>>;
  readonly #moving = new Map<number, ByServer<Moving>>();

  constructor(
    private readonly engine: Engine,
    private readonly indexes: ServerIndexes,
  ) {}

  get latest(): ByServer<LatestRow> {
    return (this.#latest ??= this.byServer('latest', latestIn));
  }

  get health(): ByServer<Health> {
    return (this.#health ??= this.byServer('health', healthIn));
  }

  moving(width: number): ByServer<Moving> {
    return this.#moving.getOrInsertComputed(width, () => this.byServer(movingName(width), movingIn));
  }

  /** By service. */
  get deploys(): ReadonlyMap<string, readonly DeployRow[]> {
    return (this.#deploys ??= Map.groupBy(this.engine.rows<DeployRow>('recent_deploys'), ({ service }) => service));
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

  private byServer<Shape>(query: string, reader: RowReader<Shape>): ByServer<Shape> {
    const batch = this.engine.snapshot(query);
    const { dictionary, codes } = batch.columns.server as TextColumn;
    let index = this.indexes.get(query);
    if (index?.servers.length !== batch.length || index.servers.some((name, row) => name !== dictionary[codes[row]!])) {
      const servers = Array.from(codes, (code) => dictionary[code]!);
      this.indexes.set(query, (index = { servers, rows: new Map(servers.map((name, row) => [name, row])) }));
    }
    const [{ rows }, rowAt] = [index, reader(batch)];
    return {
      get(server) {
        const row = rows.get(server);
        return row === undefined ? undefined : rowAt(row);
      },
    };
  }
}
