import { costSeries } from '../../../analyze/capacity/cost-series.js';
import type { Batch } from '../../../analyze/cql/batch.js';
import type { History } from '../../../knowledge/history/history.js';
import { formatTime } from '../../../knowledge/model/format.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import type { SeriesMark } from './marks.js';
import { capacityPerServer, serviceNamed, type DetailedPicture, type SiteService } from './picture.js';
import { rowsWithGaps, stepFor } from './steps.js';

type Values = readonly (number | null)[];

export interface CostValues {
  readonly cost: Values;
  readonly mean: Values;
  readonly variance: Values;
  readonly low: Values;
  readonly high: Values;
  readonly design: number | null;
  /** The site gives no design value, so this one was learned. */
  readonly learned: boolean;
}

/** Columns of one length. CPU and memory are means over the servers; load and users are totals. */
export interface ServiceSeries {
  readonly service: string;
  readonly server: string | null;
  readonly from: string;
  readonly to: string;
  readonly stepMs: number;
  /** Epoch milliseconds. */
  readonly times: readonly number[];
  readonly columns: Readonly<Record<SeriesColumn, Values>>;
  readonly cpuCost: CostValues;
  readonly memoryCost: CostValues;
  readonly marks: readonly SeriesMark[];
}

export interface SeriesQuery {
  readonly service: string;
  readonly server?: string;
  readonly from: number;
  readonly to: number;
}

const seriesColumns = [
  'transactions',
  'transactions_max',
  'transactions_per_server',
  'users',
  'cpu',
  'memory',
  'latency',
  'serving',
  'capacity',
  'forecast',
  'forecast_low',
  'forecast_high',
] as const;
type SeriesColumn = (typeof seriesColumns)[number];

const numbersOf = (batch: Batch, name: string): Float64Array =>
  (batch.columns[name] as Float64Array | undefined) ?? new Float64Array(batch.length).fill(NaN);

/**
 * The load of one server that the stored cost implies. The total over those reporting is only the fallback, since it is
 * wrong for a step within which their number changed.
 */
function loadOfEach(stored: Batch, { design }: SiteService): Float64Array {
  const quotient = (above: string, below: string, less = 0): Float64Array => {
    const divisors = numbersOf(stored, below);
    return numbersOf(stored, above).map((value, row) => (value - less) / divisors[row]!);
  };
  // Where the design has no idle CPU, the stored cost takes off a learned one, and so implies nothing.
  const implied = [
    quotient('cpu', 'cpu_cost', design.cpu?.idle ?? NaN),
    quotient('memory', 'memory_cost', design.memory?.idle),
  ];
  return quotient('transactions', 'reporting').map(
    (load, row) => implied.find((loads) => loads[row]! > 0 && loads[row]! < Infinity)?.[row] ?? load,
  );
}

export async function serviceSeries(
  history: History,
  picture: DetailedPicture,
  query: SeriesQuery,
): Promise<Omit<ServiceSeries, 'marks'>> {
  const { from, to } = query;
  const service = serviceNamed(picture.site, query.service);
  const server = query.server === undefined ? undefined : picture.fleet.server(query.server);
  // A pool's past members are gone from the CMS, and still in history.
  if (query.server !== undefined && (server ? server.service !== service.name : !service.pool)) {
    throw new UserError(`${service.name} has no server "${query.server}".`, 'missing');
  }
  if (from >= to) throw new UserError('The range is empty; "from" must come before "to".');

  const stepMs = stepFor(query, service.interval, picture.site.history, picture.now);
  const stream = query.server === undefined ? 'services' : 'samples';
  const stored = await history.readAll({ stream, keys: [query.server ?? service.name], from, to, stepMs });
  const column = (name: string): Float64Array => numbersOf(stored, name);
  const derived: Partial<Record<SeriesColumn, Float64Array>> = {};
  if (query.server === undefined) {
    derived.transactions_per_server = loadOfEach(stored, service);
  } else {
    derived.transactions_per_server = column('transactions');
    derived.capacity = column('time').map(
      () => (capacityPerServer(picture, service.name) ?? NaN) * (server?.size ?? 1),
    );
  }

  const { rows, times } = rowsWithGaps(column('time'), stepMs);
  const valuesOf = (values: Float64Array): Values =>
    rows.map((row) => (Number.isFinite(values[row]) ? Number(values[row]!.toPrecision(5)) : null));
  const perServer = {
    time: column('time'),
    transactions: derived.transactions_per_server,
    cpu: column('cpu'),
    memory: column('memory'),
  };
  const costs = costSeries(service, { length: stored.length, columns: perServer }, server?.hardware);
  const sampled = (server ? [server] : picture.fleet.serversOf(service.name)).find(({ name }) =>
    picture.statuses.get(name),
  );
  const status = sampled && picture.statuses.get(sampled.name);
  const costOf = (resource: 'cpu' | 'memory'): CostValues => {
    const { cost, mean, variance, low, high, design } = costs[resource];
    const inEffect = status?.[`${resource}Cost`];
    return {
      cost: valuesOf(cost),
      mean: valuesOf(mean),
      variance: valuesOf(variance),
      low: valuesOf(low),
      high: valuesOf(high),
      design: design ?? inEffect?.design ?? null,
      learned: design === null && Boolean(inEffect?.learned),
    };
  };
  return {
    service: service.name,
    server: query.server ?? null,
    from: formatTime(from),
    to: formatTime(to),
    stepMs,
    times,
    columns: Object.fromEntries(
      seriesColumns.map((name) => [name, valuesOf(derived[name] ?? column(name))]),
    ) as ServiceSeries['columns'],
    cpuCost: costOf('cpu'),
    memoryCost: costOf('memory'),
  };
}
