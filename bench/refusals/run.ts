import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import protobuf from 'protobufjs';
import { compressSync } from 'snappy';
import { HeadroomProcess, usageOf } from '../headroom-process.js';

const NEARLY_LIMIT = 31_000_000;
const repeated = (text: string): Buffer => Buffer.alloc(NEARLY_LIMIT - (NEARLY_LIMIT % text.length), text);
const lines = (count: number, line: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => line(index)).join('\n');

function distinctSeries(count: number, instance: string): Buffer {
  const writer = protobuf.Writer.create();
  for (let id = 0; id < count; id++) {
    writer.uint32(10).fork();
    for (const [label, value] of Object.entries({ __name__: 'busy', id: `${id}`, instance })) {
      writer.uint32(10).fork().uint32(10).string(label).uint32(18).string(value).ldelim();
    }
    writer.uint32(18).fork().uint32(16).int64(Date.now()).ldelim().ldelim();
  }
  return compressSync(writer.finish());
}

const [SAMPLES, WRITE, LOGS] = ['/api/v1/streams/samples', '/api/v1/write', '/v1/logs'];
const json = { 'content-type': 'application/json' };
const inputs: [name: string, route: string, body: () => string | Buffer, headers?: Record<string, string>][] = [
  ['a body of 100 MB', SAMPLES, () => Buffer.alloc(1e8)],
  [
    'gzip that unpacks to 10 GB',
    LOGS,
    () => Buffer.concat(Array(1000).fill(gzipSync(Buffer.alloc(1e7)))),
    { 'content-encoding': 'gzip' },
  ],
  ['snappy that claims 4 GB', WRITE, () => Buffer.from([255, 255, 255, 255, 15, 0])],
  ['JSON nested 31 million deep', LOGS, () => repeated('['), json],
  ['a row nested 500,000 deep', SAMPLES, () => `{"time":1,"server":${'['.repeat(5e5)}${']'.repeat(5e5)}}`],
  ['15 million empty protobuf messages', LOGS, () => repeated('\n\0')],
  ['one row of 31 MB', SAMPLES, () => repeated('x')],
  ['5 million rows', SAMPLES, () => `time,server,cpu\n${repeated('1,a,1\n')}`],
  ['400,000 servers', SAMPLES, () => `time,server,cpu\n${lines(4e5, (n) => `1,s${n},1`)}`],
  ['400,000 rows with keys of their own', SAMPLES, () => lines(4e5, (n) => `{"time":1,"server":"a","k${n}":1}`)],
  ['400,000 series of one server', WRITE, () => distinctSeries(4e5, 'web1')],
];

const headroom = await HeadroomProcess.start({
  'site.yaml': 'services: { shop: { metrics: { cpu: { gauge: busy } } } }\nservers: { web1: { service: shop } }',
});
const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6)} MB`;
console.log(`At rest: ${megabytes(usageOf(headroom.pid).residentBytes)}`);
for (const [name, route, body, headers] of inputs) {
  const bytes = body();
  const before = usageOf(headroom.pid).cpuSeconds;
  const { status } = await headroom.call('POST', route, bytes, headers);
  const peak = 1024 * Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${headroom.pid}/status`, 'utf8'))![1]);
  console.log(
    `${name}: ${status} after ${(usageOf(headroom.pid).cpuSeconds - before).toFixed(2)} CPU-seconds; peak so far ${megabytes(peak)}`,
  );
}
await headroom.stop();
