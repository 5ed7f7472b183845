import * as fc from 'fast-check';
import protobuf from 'protobufjs';
import { expect, test } from 'vitest';
import { UserError } from '../../knowledge/model/user-error.js';
import { pipeline, T } from '../metrics/pipeline.fixture.js';
import { decodeOtlpLogs } from './otlp-logs.js';
import { writeRequest } from './remote-write.fixture.js';

const json = (value) => Buffer.from(JSON.stringify(value));
const nanoseconds = (seconds) => `${T + seconds * 1000}000000`;
const attributes = (labels) => Object.entries(labels).map(([key, stringValue]) => ({ key, value: { stringValue } }));
const metrics = (...list) =>
  json({
    resourceMetrics: [
      { resource: { attributes: attributes({ 'host.name': 'web1' }) }, scopeMetrics: [{ metrics: list }] },
    ],
  });

test('a damaged remote write is read or refused, and never spoils the next', async () => {
  const { remoteWrite } = pipeline('{ cpu: { gauge: busy } }');
  const whole = writeRequest(['web1', 'web2'].map((instance, value) => ['busy', { instance }, [[T, value]]]));
  const damage = fc.tuple(fc.nat(whole.length - 1), fc.nat(255), fc.nat(whole.length));
  await fc.assert(
    fc.property(damage, ([at, byte, cut]) => {
      const damaged = Buffer.from(whole).fill(byte, at, at + 1);
      for (const bytes of [damaged, damaged.subarray(0, cut)]) {
        try {
          remoteWrite.decode(bytes, T);
        } catch (error) {
          expect(error).toBeInstanceOf(UserError);
        }
      }
      const { server, value } = remoteWrite.decode(whole, T).batch.columns;
      expect([server.dictionary, [...value]]).toEqual([
        ['web1', 'web2'],
        [0, 1],
      ]);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test('a series is not taken for another whose labels begin the same', () => {
  const { remoteWrite } = pipeline('{ cpu: { gauge: busy } }');
  const request = (more) =>
    writeRequest([{ instance: 'web1' }, { instance: 'web2', ...more }].map((labels) => ['busy', labels, [[T, 1]]]));
  const ids = [{}, {}, { zone: 'a' }].map((more) => remoteWrite.decode(request(more), T).batch.columns.series[1]);
  expect([ids[1] === ids[0], ids[2] === ids[0]]).toEqual([true, false]);
});

test("OpenTelemetry's conventions give a sample, from deltas and from totals", () => {
  const { otlp, assembler, rows } = pipeline('{ preset: opentelemetry }');
  const at = (seconds, labels, value) => ({
    timeUnixNano: nanoseconds(seconds),
    attributes: attributes(labels),
    ...value,
  });
  const cpu = [
    ['idle', 30],
    ['user', 10],
  ].flatMap(([mode, used]) => [0, 10].map((s) => at(s, { 'cpu.mode': mode }, { asDouble: (s * used) / 10 })));
  const requests = [at(10, {}, { startTimeUnixNano: nanoseconds(5), count: '50', sum: 1000 })];
  const body = metrics(
    {
      name: 'http.server.request.duration',
      unit: 'ms',
      histogram: { aggregationTemporality: 1, dataPoints: requests },
    },
    { name: 'system.cpu.time', unit: 's', sum: { aggregationTemporality: 2, dataPoints: cpu } },
    {
      name: 'system.memory.usage',
      sum: { dataPoints: ['used', 'free'].map((state) => at(10, { state }, { asInt: '512' })) },
    },
  );
  assembler.push(otlp.decode(body, true, T).batch);
  expect(rows(10)).toEqual([{ time: 10, server: 'web1', transactions: 10, cpu: 25, memory: 512, latency: 0.02 }]);
});

test('a delta with no start covers the time since the one before', () => {
  const { otlp, assembler, rows } = pipeline('{ transactions: { rate: hits_total } }');
  const dataPoints = [5, 10].map((seconds) => ({ timeUnixNano: nanoseconds(seconds), asInt: 20 }));
  assembler.push(otlp.decode(metrics({ name: 'hits', sum: { aggregationTemporality: 1, dataPoints } }), true, T).batch);
  expect(rows(10)).toEqual([{ time: 10, server: 'web1', transactions: 4 }]);
});

test('a delta stands for as long as it took, however long its series was quiet before', () => {
  const { otlp, assembler, rows } = pipeline('{ transactions: { rate: hits_total } }');
  const dataPoints = [60, 300].map((end) => ({
    startTimeUnixNano: nanoseconds(end - 60),
    timeUnixNano: nanoseconds(end),
    asInt: 600,
  }));
  assembler.push(otlp.decode(metrics({ name: 'hits', sum: { aggregationTemporality: 1, dataPoints } }), true, T).batch);
  const held = (from) => Array.from({ length: 10 }, (_, tick) => [from + 10 * tick, 10]);
  expect(rows(900).map(({ time, transactions }) => [time, transactions])).toEqual([...held(60), ...held(300)]);
});

test('a log record with a structured body becomes a message', () => {
  const body = { kvlistValue: { values: [{ key: 'tries', value: { intValue: '0' } }] } };
  const logRecords = [{ eventName: 'retry', severityNumber: 14, observedTimeUnixNano: nanoseconds(1), body }];
  expect(decodeOtlpLogs(json({ resourceLogs: [{ scopeLogs: [{ logRecords }] }] }), true, T)).toEqual([
    { time: T + 1000, source: 'unknown', id: 'retry', level: 'warning', text: '{"tries":0}' },
  ]);
});

test('OTLP that is deep, swollen or of the wrong shape is refused', () => {
  const nested = protobuf.Writer.create();
  const tags = [10, 18, 18, 42, ...Array.from({ length: 1000 }, (_, depth) => (depth % 2 ? 10 : 42))];
  for (const tag of tags) nested.uint32(tag).fork();
  tags.forEach(() => nested.ldelim());
  expect(() => decodeOtlpLogs(Buffer.from(nested.finish()), false, T)).toThrow(UserError);
  expect(() => decodeOtlpLogs(Buffer.alloc(8e6, '\n\0'), false, T)).toThrow(/over \d+ parts/);
  expect(() => decodeOtlpLogs(Buffer.alloc(8e6, '['), true, T)).toThrow(/nested over 64 deep/);
  expect(() => decodeOtlpLogs(json({ resourceLogs: [null] }), true, T)).toThrow(/not OTLP logs in JSON/);
});
