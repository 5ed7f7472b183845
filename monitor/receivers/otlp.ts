import { UserError } from '../../knowledge/model/user-error.js';
import { idIn, levelNamed, MAX_TEXT_LENGTH, type Message } from '../messages/line.js';
import { plainName } from '../metrics/labels.js';
import { OVER_LIMIT, type Match, type SeriesMapper } from '../metrics/mapper.js';
import { PointsBuilder, STALE, type Binding } from '../metrics/points.js';
import { tooLarge } from './body.js';
import {
  given,
  millisecondsOf,
  readOtlp,
  textOf,
  type DataPoint,
  type KeyValue,
  type LogRecord,
  type Metric,
} from './otlp-wire.js';
import type { Decoded } from './remote-write.js';

const NO_RECORDED_VALUE = 1;
const MAX_LABEL_LENGTH = 16_384;
const MAX_REMEMBERED_LENGTH = 100_000_000;
const MAX_RECORDS = 100_000;
const secondsIn = new Map([
  ['ms', 1e-3],
  ['us', 1e-6],
  ['ns', 1e-9],
]);

const pairsOf = (attributes: readonly KeyValue[] | undefined): [string, string][] =>
  (attributes ?? []).map(({ key, value }) => [plainName(key ?? ''), textOf(value)]);

/** As in Prometheus, `job` is the service's name. */
function resourceLabels(attributes: readonly KeyValue[] | undefined): [string, string][] {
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
    return [{ name, valueOf: (point) => scale * Number(String(given(point, 'asDouble') ?? given(point, 'asInt'))) }];
  }
  return [
    { name: `${name}_count`, valueOf: (point) => Number(String(point.count ?? 0)) },
    { name: `${name}_sum`, valueOf: (point) => scale * Number(given(point, 'sum') ?? (metric.summary ? 0 : NaN)) },
  ];
}

/** Turns OTLP metrics into matched points. */
export class OtlpMetricsDecoder {
  private generation = -1;
  private matches = new Map<string, Match>();
  private rememberedLength = 0;
  private readonly deltaTimes = new WeakMap<Binding, number>();

  constructor(private readonly mapper: SeriesMapper) {}

  decode(bytes: Buffer, isJson: boolean, now: number): Decoded {
    if (this.rememberedLength > MAX_REMEMBERED_LENGTH) this.mapper.forget();
    if (this.generation !== this.mapper.generation) {
      this.generation = this.mapper.generation;
      this.matches = new Map();
      this.rememberedLength = 0;
    }
    const points = new PointsBuilder(now);
    let overLimit = 0;
    let seen = 0;
    readOtlp('Metrics', bytes, isJson, (request) => {
      for (const { resource, scopeMetrics } of request.resourceMetrics ?? []) {
        const ofResource = resourceLabels(resource?.attributes);
        for (const { scope, metrics } of scopeMetrics ?? []) {
          const shared: [string, string][] = [...ofResource, ['otel_scope_name', scope?.name ?? '']];
          for (const metric of metrics ?? []) {
            const data =
              metric.gauge ?? metric.sum ?? metric.histogram ?? metric.exponentialHistogram ?? metric.summary;
            const isDelta = /^(1|AGGREGATION_TEMPORALITY_DELTA)$/.test(String(data?.aggregationTemporality));
            for (const { name, valueOf } of seriesOf(metric).filter(({ name }) => this.mapper.wants(name))) {
              for (const point of data?.dataPoints ?? []) {
                if (++seen > MAX_RECORDS) throw tooLarge(`The request has over ${MAX_RECORDS} matching points`);
                const match = this.matchOf(name, [...shared, ...pairsOf(point.attributes)], isDelta);
                if (match === OVER_LIMIT) overLimit++;
                if (!match || match === OVER_LIMIT) continue;
                const time = millisecondsOf(point.timeUnixNano) || now;
                const start = isDelta ? this.startOf(match, millisecondsOf(point.startTimeUnixNano), time) : time;
                if (start === undefined) continue;
                const value = isDelta ? (1000 * valueOf(point)) / (time - start) : valueOf(point);
                if ((point.flags ?? 0) & NO_RECORDED_VALUE) points.add(match, time, STALE);
                else if (Number.isFinite(value)) points.add(match, time, value);
                else points.refuse(match);
              }
            }
          }
        }
      }
    });
    return { batch: points.batch(), overLimit };
  }

  /** A delta that does not say when it began is taken to follow the one before it. */
  private startOf(binding: Binding, stated: number, time: number): number | undefined {
    if (stated > 0 && stated < time) return stated;
    const before = this.deltaTimes.get(binding);
    this.deltaTimes.set(binding, time);
    return before !== undefined && before < time ? before : undefined;
  }

  private matchOf(name: string, labels: [string, string][], isDelta: boolean): Match {
    const key = JSON.stringify([name, isDelta, labels]);
    if (key.length > MAX_LABEL_LENGTH)
      throw new UserError(`A series has over ${MAX_LABEL_LENGTH} bytes of attributes.`);
    if (!this.matches.has(key)) {
      if ((this.rememberedLength += key.length) > 1.5 * MAX_REMEMBERED_LENGTH)
        throw tooLarge('The request has too many new series');
      this.matches.set(key, this.mapper.bind(name, new Map(labels), isDelta));
    }
    return this.matches.get(key);
  }
}

const SOURCE_ATTRIBUTES = ['k8s_pod_name', 'host_name', 'service_instance_id', 'service_name'];
const ID_ATTRIBUTES = ['event_name', 'message_id', 'error_type', 'exception_type'];
/** Each covers four severity numbers, from 1. */
const SEVERITIES = ['debug', 'debug', 'info', 'warning', 'error', 'critical'];

function messageOf(record: LogRecord, source: string, now: number): Message {
  const attributes = new Map(pairsOf(record.attributes));
  const text = textOf(record.body).slice(0, MAX_TEXT_LENGTH);
  const level =
    SEVERITIES[Math.floor((Number(record.severityNumber) - 1) / 4)] ?? levelNamed(record.severityText ?? '');
  const id = record.eventName || ID_ATTRIBUTES.map((name) => attributes.get(name)).find(Boolean);
  const time = millisecondsOf(record.timeUnixNano) || millisecondsOf(record.observedTimeUnixNano) || now;
  if (!(Math.abs(time) < 1e14)) throw new Error('a time is out of range');
  return { time, source, id: id?.slice(0, 256) ?? idIn(text), level: level || null, text };
}

export function decodeOtlpLogs(bytes: Buffer, isJson: boolean, now: number): Message[] {
  const messages: Message[] = [];
  readOtlp('Logs', bytes, isJson, (request) => {
    for (const { resource, scopeLogs } of request.resourceLogs ?? []) {
      const attributes = new Map(pairsOf(resource?.attributes));
      const source = SOURCE_ATTRIBUTES.map((name) => attributes.get(name)).find(Boolean) ?? 'unknown';
      for (const record of (scopeLogs ?? []).flatMap(({ logRecords }) => logRecords ?? [])) {
        if (messages.push(messageOf(record, source.slice(0, 256), now)) > MAX_RECORDS) {
          throw tooLarge(`The request has over ${MAX_RECORDS} log records`);
        }
      }
    }
  });
  return messages;
}
