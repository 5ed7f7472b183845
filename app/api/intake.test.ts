import { appendFileSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { OTLPLogExporter as JsonLogs } from '@opentelemetry/exporter-logs-otlp-http';
import { OTLPLogExporter as ProtobufLogs } from '@opentelemetry/exporter-logs-otlp-proto';
import { OTLPMetricExporter as JsonMetrics } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtobufMetrics } from '@opentelemetry/exporter-metrics-otlp-proto';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { LoggerProvider, SimpleLogRecordProcessor } from '@opentelemetry/sdk-logs';
import { MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
import { compressSync } from 'snappy';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { freePort } from '../../execute/free-port.js';
import { headroom as run, program } from '../../testing/cli.js';
import { scratchFolder } from '../../testing/files.js';
import { startHeadroom } from '../../testing/headroom.js';
import { describeWith, startProgram } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';

let headroom;
let ports;
const started = [];
const start = (...args) => started[started.push(startProgram(...args)) - 1];

const stored = async (stream, keep) => {
  const { text } = await headroom.call('GET', `/api/v1/streams/${stream}?from=now-1h&to=now%2B1m`);
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))
    .filter(keep);
};
const firstStored = (stream, keep) => waitFor(`a row of ${stream}`, async () => (await stored(stream, keep))[0]);
const telemetry = async (name) =>
  (await headroom.get('/api/v1/telemetry')).items.find(({ service }) => service === name);

beforeAll(async () => {
  ports = {};
  for (const name of ['syslog', 'node', 'prometheus', 'alertmanager']) ports[name] = await freePort();
  const quick = 'interval: 1s, slack: 5s';
  const node = 'preset: node_exporter, transactions: { rate: promhttp_metric_handler_requests_total }';
  headroom = await startHeadroom({
    'site.yaml': `
syslog: { udp: ${ports.syslog}, tcp: ${ports.syslog} }
services:
  posted: { ${quick} }
  unheard: { ${quick} }
  otel: { ${quick}, metrics: { preset: opentelemetry } }
  written: { ${quick}, metrics: { ${node}, where: { via: prometheus } } }
  relayed: { ${quick}, metrics: { ${node}, where: { via: vmagent } } }
  pulled: { ${quick}, metrics: { ${node}, prometheus: "http://127.0.0.1:${ports.prometheus}", window: 4s, backfill: 2d } }
  asked:
    interval: 1s
    slack: 5s
    metrics: { prometheus: "http://127.0.0.1:${ports.prometheus}", backfill: 0, users: 'up{job="node"} * 42', cpu: "sum(" }
servers:
  app[1-2]: { service: posted, aliases: ['{server}.example.com', app] }
  otel[1-2]: { service: otel }
${['written', 'relayed', 'pulled', 'asked'].map((name) => `  ${name}1: { service: ${name}, address: 127.0.0.1 }`).join('\n')}`,
  });
}, 150_000);

afterAll(() => Promise.all([headroom, ...started].map((one) => one?.stop())), 60_000);

describe('posted rows', () => {
  test('are stored once however often they are sent, and all or not at all', async () => {
    const csv = `Time;Host;Used\n${new Date().toISOString()};app2;1,5\n`;
    const post = (body, key) =>
      headroom.call('POST', '/api/v1/streams/samples?column=memory=Used:kB', gzipSync(body), {
        'content-type': 'text/csv',
        'content-encoding': 'gzip',
        'idempotency-key': key,
      });
    expect(await post(`${csv}yesterday;app2;2\n`, 'bad')).toMatchObject({
      status: 400,
      json: { detail: expect.stringMatching(/^body:3: time/) },
    });
    expect((await post(csv, 'a')).json).toEqual({ rows: 1, refused: 0, repeated: false });
    expect((await post(csv, 'a')).json.repeated).toBe(true);
    await firstStored('samples', ({ server }) => server === 'app2');
    expect(await stored('samples', ({ server }) => server === 'app2')).toMatchObject([{ memory: 1500 }]);
  });

  test('under an alias are stored under the name, unless the alias is shared', async () => {
    const rows = ['app1', 'APP1.example.com', 'app'].map((server, index) => ({
      time: Date.now() + index,
      server,
      users: 77,
    }));
    await headroom.send('samples', rows);
    await firstStored('samples', ({ users }) => users === 77);
    const names = (await stored('samples', ({ users }) => users === 77)).map(({ server }) => server);
    expect(names.sort()).toEqual(['app', 'app1', 'app1']);
  });

  test('for a server that the site lacks are named as a reason for having no data', async () => {
    await headroom.send('samples', [{ time: Date.now(), server: 'stranger', cpu: 1 }]);
    const { state, reasons } = await waitFor('the status', async () => {
      const status = await telemetry('unheard');
      return status.reasons.join().includes('stranger') && status;
    });
    expect([state, reasons[0]]).toEqual(['no-data', 'It has no servers; list them under servers.']);
  });

  test.each([
    ['an unknown stream', '/api/v1/streams/sample', () => '', {}, 404],
    ['a body over the limit', '/api/v1/streams/samples', () => Buffer.alloc(33e6), {}, 413],
    [
      'a gzip bomb',
      '/v1/logs',
      () => Buffer.concat(Array(1000).fill(gzipSync(Buffer.alloc(1e7)))),
      { 'content-encoding': 'gzip' },
      413,
    ],
    ['a snappy block that claims 4 GB', '/api/v1/write', () => Buffer.from([255, 255, 255, 255, 15, 0]), {}, 413],
    ['too many rows', '/api/v1/streams/samples', () => `time,server,cpu\n${'1,a,1\n'.repeat(6e5)}`, {}, 413],
    ['bytes that are not snappy', '/api/v1/write', () => Buffer.from('hello'), {}, 400],
    ['bytes that are not protobuf', '/api/v1/write', () => compressSync('hello, world'), {}, 400],
    [
      'remote write 2.0',
      '/api/v1/write',
      () => '',
      { 'content-type': 'application/x-protobuf;proto=io.prometheus.write.v2.Request' },
      415,
    ],
  ])('%s is refused', async (_, route, body, headers, status) => {
    expect((await headroom.call('POST', route, body(), headers)).status).toBe(status);
  });
});

describe.concurrent('the OpenTelemetry SDK', () => {
  test.each([
    ['protobuf', 'otel1', ProtobufMetrics, ProtobufLogs],
    ['JSON', 'otel2', JsonMetrics, JsonLogs],
  ])('sends metrics and logs as %s', async (_, host, Metrics, Logs) => {
    const resource = resourceFromAttributes({ 'host.name': host });
    const to = (route) => ({
      url: headroom.url + route,
      headers: { authorization: `Bearer ${headroom.token}` },
      compression: 'gzip',
    });
    const reader = new PeriodicExportingMetricReader({
      exporter: new Metrics(to('/v1/metrics')),
      exportIntervalMillis: 500,
    });
    const meters = new MeterProvider({ resource, readers: [reader] });
    const loggers = new LoggerProvider({
      resource,
      processors: [new SimpleLogRecordProcessor({ exporter: new Logs(to('/v1/logs')) })],
    });
    const duration = meters.getMeter('test').createHistogram('http.server.request.duration', { unit: 's' });
    meters.getMeter('test').createUpDownCounter('process.memory.usage', { valueType: 0 }).add(5e9);
    const requests = setInterval(() => duration.record(0.25, { 'http.response.status_code': 200 }), 20);
    loggers.getLogger('test').emit({ severityNumber: 17, body: 'disk full', eventName: 'disk.full' });
    try {
      const sample = await firstStored('samples', ({ server, transactions }) => server === host && transactions > 0);
      expect(sample).toMatchObject({ memory: 5e9, latency: expect.closeTo(0.25) });
      expect(await firstStored('messages', ({ source }) => source === host)).toMatchObject({
        id: 'disk.full',
        level: 'error',
        text: 'disk full',
      });
    } finally {
      clearInterval(requests);
      await Promise.all([meters.shutdown(), loggers.shutdown()]);
    }
  });
});

describeWith(['prometheus', 'prometheus-node-exporter', 'vmagent'], 'a node exporter', () => {
  beforeAll(() => {
    const scrape = (via) => `
global: { scrape_interval: 1s, external_labels: { via: ${via} } }
scrape_configs: [{ job_name: node, static_configs: [{ targets: ["127.0.0.1:${ports.node}"] }] }]
`;
    const write = `${headroom.url}/api/v1/write`;
    const cwd = scratchFolder({
      'vmagent.yml': scrape('vmagent'),
      'prometheus.yml': `${scrape('prometheus')}remote_write:
  - { url: "${write}", authorization: { credentials: "${headroom.token}" }, queue_config: { batch_send_deadline: 500ms } }`,
    });
    const listen = (name) => `--web.listen-address=127.0.0.1:${ports[name]}`;
    start('prometheus-node-exporter', [
      listen('node'),
      '--collector.disable-defaults',
      '--collector.cpu',
      '--collector.meminfo',
    ]);
    start('prometheus', [listen('prometheus'), '--config.file=prometheus.yml', '--storage.tsdb.path=data'], { cwd });
    start(
      'vmagent',
      [
        '-httpListenAddr=',
        '-promscrape.config=vmagent.yml',
        `-remoteWrite.url=${write}`,
        `-remoteWrite.bearerToken=${headroom.token}`,
      ],
      { cwd },
    );
  });

  test.concurrent.each([
    ["Prometheus's remote write", 'written'],
    ['vmagent', 'relayed'],
    ["Prometheus's query API", 'pulled'],
  ])('gives samples through %s', async (_, service) => {
    const sample = await firstStored(
      'samples',
      (row) => row.server === `${service}1` && row.cpu >= 0 && row.transactions > 0,
    );
    expect(sample.cpu).toBeLessThanOrEqual(100);
    expect(sample.memory).toBeGreaterThan(1e7);
    const status = await waitFor('the status', async () => {
      const now = await telemetry(service);
      return now.state === 'receiving' && !now.backfill && now;
    });
    expect(status.measures.map(({ measure, servers }) => [measure, servers])).toEqual([
      ['transactions', 1],
      ['cpu', 1],
      ['memory', 1],
    ]);
  });

  test('PromQL is asked as written, and a query that fails is explained', async () => {
    expect(await firstStored('samples', ({ server }) => server === 'asked1')).toMatchObject({ users: 42 });
    const { reasons } = await waitFor('the status', async () => {
      const status = await telemetry('asked');
      return status.state === 'partial' && status;
    });
    expect(reasons).toEqual([expect.stringMatching(/^cpu: Prometheus refused sum\(: .*parse error/)]);
  });
});

describeWith(['rsyslogd', 'logger'], 'syslog', () => {
  test('comes from rsyslog over TCP, and from logger over UDP', async () => {
    const folder = scratchFolder({ 'app.log': 'first ORA-00600\nsecond\n' });
    writeFileSync(
      path.join(folder, 'rs.conf'),
      `global(workDirectory="${folder}" localHostname="relay1")
module(load="imfile")
input(type="imfile" file="${folder}/app.log" tag="app" severity="error")
if $programname == "app" then action(type="omfwd" target="127.0.0.1" port="${ports.syslog}" protocol="tcp" template="RSYSLOG_SyslogProtocol23Format" TCP_Framing="octet-counted")`,
    );
    start('rsyslogd', ['-n', '-f', `${folder}/rs.conf`, '-i', `${folder}/rs.pid`]);
    start('logger', [
      '-n',
      '127.0.0.1',
      '-P',
      `${ports.syslog}`,
      '-d',
      '--rfc3164',
      '-t',
      'cron',
      '-p',
      'user.warning',
      'by datagram',
    ]);
    await firstStored('messages', ({ text }) => text === 'second');
    expect(await stored('messages', ({ source }) => source === 'relay1')).toMatchObject([
      { id: 'ORA-00600', level: 'error', text: 'first ORA-00600' },
      { id: 'app', text: 'second' },
    ]);
    expect(await firstStored('messages', ({ id }) => id === 'cron')).toMatchObject({
      level: 'warning',
      text: 'by datagram',
    });
  });
});

describeWith(['prometheus-alertmanager'], 'Alertmanager', () => {
  test('delivers an alert as a message', async () => {
    const cwd = scratchFolder({
      'am.yml': `
route: { receiver: headroom, group_wait: 0s }
receivers:
  - name: headroom
    webhook_configs: [{ url: "${headroom.url}/api/v1/alertmanager", http_config: { authorization: { credentials: "${headroom.token}" } } }]`,
    });
    const address = `127.0.0.1:${ports.alertmanager}`;
    start(
      'prometheus-alertmanager',
      ['--config.file=am.yml', '--storage.path=am', `--web.listen-address=${address}`, '--cluster.listen-address='],
      { cwd },
    );
    const alert = {
      labels: { alertname: 'DiskFull', instance: 'db1:9100', severity: 'critical' },
      annotations: { summary: '99% used' },
    };
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify([alert]) };
    await waitFor('Alertmanager', async () => (await fetch(`http://${address}/api/v2/alerts`, request)).ok);
    expect(await firstStored('messages', ({ id }) => id === 'DiskFull')).toMatchObject({
      source: 'db1',
      level: 'critical',
      text: '99% used',
    });
  });
});

describe('headroom agent', () => {
  const startAgent = (folder, server, args, token = headroom.token) =>
    start(
      process.execPath,
      [
        program,
        'agent',
        '--url',
        headroom.url,
        '--server',
        server,
        '--interval',
        '500ms',
        '--buffer',
        'buffer',
        ...args,
      ],
      {
        cwd: folder,
        env: { ...process.env, HEADROOM_TOKEN: token },
      },
    );

  test.concurrent('follows a process that starts late and restarts, and counts its access log', async () => {
    const folder = scratchFolder({ 'access.log': '' });
    const agent = startAgent(folder, 'app1', ['--pid-file', 'pid', '--access-log', 'access.log']);
    await waitFor('the notice', () => agent.output().includes('the process is not running'));
    for (const megabytes of [100, 250]) {
      const script = `globalThis.held = Buffer.alloc(${megabytes}e6, 1); setInterval(() => fs.appendFileSync('access.log', '"GET /?rt=9 HTTP/1.1" 200 rt=0.250\\n'), 20)`;
      const application = start(process.execPath, ['-e', script], { cwd: folder });
      writeFileSync(path.join(folder, 'pid'), `${application.child.pid}\n`);
      const fits = (row) =>
        row.server === 'app1' && row.memory > megabytes * 1e6 && row.transactions > 0 && row.cpu >= 0;
      const sample = await firstStored('samples', fits);
      expect(sample.memory).toBeLessThan((megabytes + 100) * 1e6);
      expect(sample.latency).toBe(0.25);
      await application.stop();
    }
    await agent.stop();
    expect(agent.child.exitCode).toBe(0);
  });

  test.concurrent('delivers every line once across a refusal, a rotation and kill -9', async () => {
    const folder = scratchFolder({ 'a.log': 'old\n' });
    const log = path.join(folder, 'a.log');
    const refused = startAgent(folder, 'box', ['--log', 'a.log'], 'wrong');
    await waitFor('the agent', () => refused.output().includes('Sending box'));
    appendFileSync(log, 'one\n');
    await waitFor('the refusal', () => refused.output().includes('answered 401'));
    await waitFor('a buffered sample', () =>
      readdirSync(path.join(folder, 'buffer')).some((name) => name.endsWith('.samples')),
    );
    await refused.stop('SIGKILL');
    const killedAt = new Date().toISOString();
    appendFileSync(log, 'two\n');
    renameSync(log, `${log}.1`);
    appendFileSync(log, 'three\n');
    const agent = startAgent(folder, 'box', ['--log', 'a.log']);
    const lines = async () =>
      (await stored('messages', ({ source }) => source === 'box')).map(({ text }) => text).sort();
    await waitFor('three lines', async () => (await lines()).length >= 3);
    const kept = await firstStored('samples', ({ server, time }) => server === 'box' && time < killedAt);
    await agent.stop();
    expect(await lines()).toEqual(['one', 'three', 'two']);
    expect(kept.memory).toBeGreaterThan(1e7);
  });

  test('says what it lacks', async () => {
    const { exitCode, stderr } = await run(['agent', '--url', headroom.url], { env: { HEADROOM_TOKEN: '' } });
    expect([exitCode, stderr]).toEqual([
      1,
      'The agent needs an ingest token; set HEADROOM_TOKEN or give --token-file.',
    ]);
  });
});
