import protobuf from 'protobufjs';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import { plainName } from '../metrics/labels.js';
import { tooLarge } from './body.js';

/** A 64-bit integer: a string or a number in JSON, and an object from protobuf. */
type Int64 = string | number | { toString(): string; toNumber(): number };

export interface AnyValue {
  readonly stringValue?: string;
  readonly boolValue?: boolean;
  readonly intValue?: Int64;
  readonly doubleValue?: number | string;
  readonly arrayValue?: { readonly values?: readonly AnyValue[] };
  readonly kvlistValue?: { readonly values?: readonly KeyValue[] };
}

export interface KeyValue {
  readonly key?: string;
  readonly value?: AnyValue;
}

interface Attributed {
  readonly attributes?: readonly KeyValue[];
}

export interface DataPoint extends Attributed {
  readonly startTimeUnixNano?: Int64;
  readonly timeUnixNano?: Int64;
  readonly asDouble?: number | string;
  readonly asInt?: Int64;
  readonly count?: Int64;
  readonly sum?: number | string;
  readonly flags?: number;
}

export interface MetricData {
  readonly dataPoints?: readonly DataPoint[];
  readonly aggregationTemporality?: number | string;
}

export type Metric = { readonly name?: string; readonly unit?: string } & {
  readonly [kind in 'gauge' | 'sum' | 'histogram' | 'exponentialHistogram' | 'summary']?: MetricData;
};

export interface LogRecord extends Attributed {
  readonly timeUnixNano?: Int64;
  readonly observedTimeUnixNano?: Int64;
  readonly severityNumber?: number | string;
  readonly severityText?: string;
  readonly body?: AnyValue;
  readonly eventName?: string;
}

interface Requests {
  Metrics: {
    resourceMetrics?: { resource?: Attributed; scopeMetrics?: { scope?: { name?: string }; metrics?: Metric[] }[] }[];
  };
  Logs: { resourceLogs?: { resource?: Attributed; scopeLogs?: { logRecords?: LogRecord[] }[] }[] };
}

/** The fields of OTLP that Headroom reads. The decoder skips the rest. */
export const { root: otlpTypes } = protobuf.parse(`syntax = "proto3";
  message AnyValue { oneof value { string string_value = 1; bool bool_value = 2; int64 int_value = 3;
    double double_value = 4; Values array_value = 5; Pairs kvlist_value = 6; } }
  message Values { repeated AnyValue values = 1; }
  message Pairs { repeated KeyValue values = 1; }
  message KeyValue { string key = 1; AnyValue value = 2; }
  message Resource { repeated KeyValue attributes = 1; }
  message Scope { string name = 1; }

  message Metrics { repeated ResourceMetrics resource_metrics = 1; }
  message ResourceMetrics { Resource resource = 1; repeated ScopeMetrics scope_metrics = 2; }
  message ScopeMetrics { Scope scope = 1; repeated Metric metrics = 2; }
  message Metric { string name = 1; string unit = 3; Numbers gauge = 5; Numbers sum = 7; Histogram histogram = 9;
    Exponential exponential_histogram = 10; Summary summary = 11; }
  message Numbers { repeated NumberPoint data_points = 1; int32 aggregation_temporality = 2; }
  message Histogram { repeated HistogramPoint data_points = 1; int32 aggregation_temporality = 2; }
  message Exponential { repeated ExponentialPoint data_points = 1; int32 aggregation_temporality = 2; }
  message Summary { repeated SummaryPoint data_points = 1; }
  message NumberPoint { fixed64 start_time_unix_nano = 2; fixed64 time_unix_nano = 3;
    oneof value { double as_double = 4; sfixed64 as_int = 6; } repeated KeyValue attributes = 7; uint32 flags = 8; }
  message HistogramPoint { fixed64 start_time_unix_nano = 2; fixed64 time_unix_nano = 3; fixed64 count = 4;
    optional double sum = 5; repeated KeyValue attributes = 9; uint32 flags = 10; }
  message ExponentialPoint { repeated KeyValue attributes = 1; fixed64 start_time_unix_nano = 2;
    fixed64 time_unix_nano = 3; fixed64 count = 4; optional double sum = 5; uint32 flags = 10; }
  message SummaryPoint { fixed64 start_time_unix_nano = 2; fixed64 time_unix_nano = 3; fixed64 count = 4;
    double sum = 5; repeated KeyValue attributes = 7; uint32 flags = 8; }

  message Logs { repeated ResourceLogs resource_logs = 1; }
  message ResourceLogs { Resource resource = 1; repeated ScopeLogs scope_logs = 2; }
  message ScopeLogs { repeated LogRecord log_records = 2; }
  message LogRecord { fixed64 time_unix_nano = 1; int32 severity_number = 2; string severity_text = 3; AnyValue body = 5;
    repeated KeyValue attributes = 6; fixed64 observed_time_unix_nano = 11; string event_name = 12; }`);

/** Points or log records in one request. */
export const MAX_RECORDS = 100_000;
// Two bytes on the wire can be an object in memory, so the size of a body does not bound what it costs.
const MAX_PARTS = 1_000_000;
const MAX_DEPTH = 64;
const tooManyParts = (): UserError => tooLarge(`The request has over ${MAX_PARTS} parts`);

class CountingReader extends protobuf.BufferReader {
  private reads = 0;

  override tag(): number {
    if (++this.reads > MAX_PARTS) throw tooManyParts();
    return super.tag();
  }
}

function checkJsonShape(bytes: Buffer): void {
  for (let at = 0, depth = 0, parts = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === 34) for (at++; at < bytes.length && bytes[at] !== 34;) at += bytes[at] === 92 ? 2 : 1;
    else if (byte === 125 || byte === 93) depth--;
    else if (byte === 123 || byte === 91 || byte === 44) {
      if (byte !== 44 && ++depth > MAX_DEPTH) throw new UserError(`The body is nested over ${MAX_DEPTH} deep.`);
      if (++parts > MAX_PARTS) throw tooManyParts();
    }
  }
}

/** Decodes a request and hands it to `read`. JSON can have any shape, so a fault in reading it is the sender's. */
export function readOtlp<Kind extends keyof Requests, Result>(
  kind: Kind,
  bytes: Buffer,
  isJson: boolean,
  read: (request: Requests[Kind]) => Result,
): Result {
  try {
    if (isJson) checkJsonShape(bytes);
    return read(isJson ? JSON.parse(bytes.toString()) : otlpTypes.lookupType(kind).decode(new CountingReader(bytes)));
  } catch (error) {
    if (error instanceof UserError) throw error;
    throw new UserError(
      `The body is not OTLP ${kind.toLowerCase()} in ${isJson ? 'JSON' : 'protobuf'}: ${messageOf(error)}.`,
    );
  }
}

/** Protobuf's decoder fills in defaults on the prototype, which cannot be told from values without this. */
export const given = <Holder extends object, Key extends keyof Holder>(
  holder: Holder,
  key: Key,
): Holder[Key] | undefined => (Object.hasOwn(holder, key) ? (holder[key] ?? undefined) : undefined);

export const numberOf = (value: Int64 | undefined): number =>
  typeof value === 'object' ? value.toNumber() : Number(value);

export const millisecondsOf = (nanoseconds: Int64 | undefined): number => Math.round(numberOf(nanoseconds ?? 0) / 1e6);

function plainValue(value: AnyValue | undefined): unknown {
  if (!value) return null;
  const text = given(value, 'stringValue');
  if (text !== undefined) return text;
  if (value.arrayValue) return (value.arrayValue.values ?? []).map(plainValue);
  if (value.kvlistValue)
    return Object.fromEntries((value.kvlistValue.values ?? []).map((pair) => [pair.key, plainValue(pair.value)]));
  const integer = given(value, 'intValue')?.toString();
  if (integer !== undefined) return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
  return given(value, 'boolValue') ?? given(value, 'doubleValue') ?? null;
}

export function textOf(value: AnyValue | undefined): string {
  const plain = plainValue(value) ?? '';
  return typeof plain === 'string' ? plain : JSON.stringify(plain);
}

export type Pairs = [name: string, value: string][];

export const pairsOf = (attributes: readonly KeyValue[] | undefined): Pairs =>
  (attributes ?? []).map(({ key, value }) => [plainName(key ?? ''), textOf(value)]);
