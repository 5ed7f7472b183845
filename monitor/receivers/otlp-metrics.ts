import { UserError } from '../../knowledge/model/user-error.js';
import { OVER_LIMIT, type Match, type SeriesMapper } from '../metrics/mapper.js';
import { PointsBuilder, STALE, type Binding } from '../metrics/points.js';
import { tooLarge } from './body.js';
import {
  given,
  millisecondsOf,
  MAX_RECORDS,
  numberOf,
  pairsOf,
  readOtlp,
  textOf,
  type DataPoint,
  type KeyValue,
  type Metric,
  type Pairs,
} from './otlp-wire.js';
import type { Decoded } from './remote-write.js';

const NO_RECORDED_VALUE = 1;
const MAX_LABEL_LENGTH = 16_384;
const MAX_REMEMBERED_LENGTH = 100_000_000;
/** What a remembered entry takes besides its key. */
const ENTRY_LENGTH = 64;
const secondsIn = new Map([
  ['ms', 1e-3],
  ['us', 1e-6],
  ['ns', 1e-9],
]);

/** The lengths keep any two sets of attributes apart. */
function keyOf(attributes: readonly KeyValue[] | undefined): string {
  let all = '';
  for (const { key = '', value } of attributes ?? []) {
    const text = textOf(value);
    all += `${key.length} ${text.length} ${key}${text}`;
  }
  return all;
}

/** As in Prometheus, `job` is the service's name. */
function resourceLabels(attributes: readonly KeyValue[] | undefined): Pairs {
  const pairs = pairsOf(attributes);
  return [
    ...pairs.filter(([name]) => name === 'service_name').map(([, value]): [string, string] => ['job', value]),
    ...pairs,
  ];
}

/** A metric as Prometheus would name its series. Times become seconds. */
function seriesOf(metric: Metric): { name: string; valueOf: (point: DataPoint) => number }[] {
  const name = metric.name ?? '';
  const scale = secondsIn.get(metric.unit ?? '') ?? 1;
  if (metric.gauge ?? metric.sum) {
    return [{ name, valueOf: (point) => scale * numberOf(given(point, 'asDouble') ?? given(point, 'asInt')) }];
  }
  return [
    { name: `${name}_count`, valueOf: (point) => numberOf(point.count ?? 0) },
    { name: `${name}_sum`, valueOf: (point) => scale * Number(given(point, 'sum') ?? (metric.summary ? 0 : NaN)) },
  ];
}

/** One request's, so far. */
interface Reading {
  readonly points: PointsBuilder;
  readonly now: number;
  seen: number;
  overLimit: number;
}

/** Turns OTLP metrics into matched points. */
export class OtlpMetricsDecoder {
  private generation = -1;
  /** By metric and resource, and then by the point's own attributes. */
  private families = new Map<string, Map<string, Match>>();
  private rememberedLength = 0;
  private readonly deltaTimes = new WeakMap<Binding, number>();

  constructor(private readonly mapper: SeriesMapper) {}

  decode(bytes: Buffer, isJson: boolean, now: number): Decoded {
    if (this.rememberedLength > MAX_REMEMBERED_LENGTH) this.mapper.forget();
    if (this.generation !== this.mapper.generation) {
      this.generation = this.mapper.generation;
      this.families = new Map();
      this.rememberedLength = 0;
    }
    const reading: Reading = { points: new PointsBuilder(now), now, seen: 0, overLimit: 0 };
    readOtlp('Metrics', bytes, isJson, (request) => {
      for (const { resource, scopeMetrics } of request.resourceMetrics ?? []) {
        const ofResource = resourceLabels(resource?.attributes);
        for (const { scope, metrics } of scopeMetrics ?? []) {
          const shared: Pairs = [...ofResource, ['otel_scope_name', scope?.name ?? '']];
          for (const metric of metrics ?? []) this.readMetric(metric, shared, reading);
        }
      }
    });
    return { batch: reading.points.batch(), overLimit: reading.overLimit };
  }

  private readMetric(metric: Metric, shared: Pairs, reading: Reading): void {
    const { points, now } = reading;
    const data = metric.gauge ?? metric.sum ?? metric.histogram ?? metric.exponentialHistogram ?? metric.summary;
    const isDelta = /^(1|AGGREGATION_TEMPORALITY_DELTA)$/.test(String(data?.aggregationTemporality));
    for (const { name, valueOf } of seriesOf(metric).filter(({ name }) => this.mapper.wants(name))) {
      const family = this.recall(this.families, JSON.stringify([name, isDelta, shared]), () => new Map());
      for (const point of data?.dataPoints ?? []) {
        if (++reading.seen > MAX_RECORDS) throw tooLarge(`The request has over ${MAX_RECORDS} matching points`);
        const bind = (): Match => this.mapper.bind(name, new Map([...shared, ...pairsOf(point.attributes)]), isDelta);
        const match = this.recall(family, keyOf(point.attributes), bind);
        if (match === OVER_LIMIT) reading.overLimit++;
        if (!match || match === OVER_LIMIT) continue;
        const time = millisecondsOf(point.timeUnixNano) || now;
        const start = isDelta ? this.startOf(match, millisecondsOf(point.startTimeUnixNano), time) : time;
        if (start === undefined) continue;
        const value = valueOf(point);
        if ((point.flags ?? 0) & NO_RECORDED_VALUE) points.add(match, time, STALE);
        else if (!Number.isFinite(value)) points.refuse(match);
        else if (isDelta) points.addDelta(match, start, time, value);
        else points.add(match, time, value);
      }
    }
  }

  /** A delta that does not say when it began is taken to follow the one before it. */
  private startOf(binding: Binding, stated: number, time: number): number | undefined {
    if (stated > 0 && stated < time) return stated;
    const before = this.deltaTimes.get(binding);
    this.deltaTimes.set(binding, time);
    return before !== undefined && before < time ? before : undefined;
  }

  private recall<Value>(known: Map<string, Value>, key: string, make: () => Value): Value {
    const value = known.get(key);
    if (value !== undefined || known.has(key)) return value!;
    if (key.length > MAX_LABEL_LENGTH)
      throw new UserError(`A series has over ${MAX_LABEL_LENGTH} bytes of attributes.`);
    if ((this.rememberedLength += key.length + ENTRY_LENGTH) > 1.5 * MAX_REMEMBERED_LENGTH)
      throw tooLarge('The request has too many new series');
    return known.set(key, make()).get(key)!;
  }
}
