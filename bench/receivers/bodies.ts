import protobuf from 'protobufjs';
import { compressSync } from 'snappy';
import { otlpTypes } from '../../monitor/receivers/otlp-wire.js';
import { healthySample, serverName } from '../healthy-fleet.js';

export const SERVERS = 1000;

export interface Sender {
  readonly name: string;
  readonly path: string;
  readonly type: string;
  /** A request of so many rows, series, points or records. */
  body(count: number): string | Uint8Array;
}

const times = <Item>(count: number, make: (index: number, server: string) => Item): Item[] =>
  Array.from({ length: count }, (_, index) => make(index, serverName(index % SERVERS)));
const logText = (index: number): string =>
  `GET /cart/${Math.random().toString(36).slice(2)} answered ${index % 50 ? 200 : 503} in ${index % 997} ms`;
const samples = (count: number) =>
  times(count, (index, server) => ({
    time: new Date(Date.now() - Math.floor(index / SERVERS)).toISOString(),
    server,
    ...healthySample(Date.now()),
  }));
const jsonLines = (rows: readonly object[]): string => rows.map((row) => JSON.stringify(row)).join('\n');

/** As from node_exporter: nine series in ten are of no use, and their order is never the same. */
function remoteWrite(count: number): Uint8Array {
  const writer = protobuf.Writer.create();
  const series = times(count, (index, server) => ({
    __name__: index % 10 ? `node_network_receive_${index % 10}_total` : 'busy',
    device: `eth${Math.floor(index / SERVERS)}`,
    instance: `${server}:9100`,
    job: 'node',
  }));
  for (const labels of series.sort(() => Math.random() - 0.5)) {
    writer.uint32(10).fork();
    for (const [label, value] of Object.entries(labels))
      writer.uint32(10).fork().uint32(10).string(label).uint32(18).string(value).ldelim();
    writer.uint32(18).fork().uint32(9).double(Math.random()).uint32(16).int64(Date.now()).ldelim().ldelim();
  }
  return compressSync(writer.finish());
}

const attributes = (values: Record<string, string>) =>
  Object.entries(values).map(([key, stringValue]) => ({ key, value: { stringValue } }));
const resourceOf = (server: string) => ({
  attributes: attributes({ 'service.name': 'shop', 'host.name': server, 'os.type': 'linux', 'cloud.region': 'north' }),
});
const nanoseconds = (): string => `${Date.now()}000000`;
const ITEMS_A_RESOURCE = 10;

const otlpMetrics = (count: number) => ({
  resourceMetrics: times(count / ITEMS_A_RESOURCE, (_, server) => {
    const dataPoints = times(ITEMS_A_RESOURCE, (cpu) => ({
      timeUnixNano: nanoseconds(),
      asDouble: Math.random(),
      attributes: attributes({ cpu: `${cpu}`, state: 'user' }),
    }));
    return { resource: resourceOf(server), scopeMetrics: [{ metrics: [{ name: 'busy', gauge: { dataPoints } }] }] };
  }),
});

const otlpLogs = (count: number) => ({
  resourceLogs: times(count / ITEMS_A_RESOURCE, (_, server) => {
    const logRecords = times(ITEMS_A_RESOURCE, (index) => ({
      timeUnixNano: nanoseconds(),
      severityNumber: 9,
      body: { stringValue: logText(index) },
      attributes: attributes({ 'thread.name': 'main', 'code.function': 'serve' }),
    }));
    return { resource: resourceOf(server), scopeLogs: [{ logRecords }] };
  }),
});

function otlp(kind: 'Metrics' | 'Logs', request: (count: number) => object): Sender[] {
  const [name, path] = [`OTLP ${kind.toLowerCase()}`, `/v1/${kind.toLowerCase()}`];
  const message = otlpTypes.lookupType(kind);
  const encode = (count: number): Uint8Array => message.encode(message.fromObject(request(count))).finish();
  return [
    { name: `${name}, protobuf`, path, type: 'application/x-protobuf', body: encode },
    { name: `${name}, JSON`, path, type: 'application/json', body: (count) => JSON.stringify(request(count)) },
  ];
}

export const senders: readonly Sender[] = [
  {
    name: 'samples, CSV',
    path: '/api/v1/streams/samples',
    type: 'text/csv',
    body: (count) => ['time,server,transactions,cpu,memory', ...samples(count).map(Object.values)].join('\n'),
  },
  {
    name: 'samples, JSON Lines',
    path: '/api/v1/streams/samples',
    type: 'application/x-ndjson',
    body: (count) => jsonLines(samples(count)),
  },
  {
    name: 'messages, JSON Lines',
    path: '/api/v1/streams/messages',
    type: 'application/x-ndjson',
    body: (count) => jsonLines(times(count, (index, source) => ({ time: Date.now(), source, text: logText(index) }))),
  },
  { name: 'remote write', path: '/api/v1/write', type: 'application/x-protobuf', body: remoteWrite },
  ...otlp('Metrics', otlpMetrics),
  ...otlp('Logs', otlpLogs),
];

export const syslogLines = (count: number): string =>
  times(count, (index, host) => `<14>1 ${new Date().toISOString()} ${host} shop 1 - - ${logText(index)}\n`).join('');
