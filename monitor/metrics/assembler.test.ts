import { expect, test } from 'vitest';
import { STALE_MARKER, writeRequest } from '../receivers/remote-write.fixture.js';
import { SampleAssembler } from './assembler.js';
import { MAX_SERIES_PER_SERVER } from './mapper.js';
import { pipeline, siteWith, T } from './pipeline.fixture.js';

const LOAD = '{ transactions: { rate: requests_total } }';
const loads = (rows) => rows.map(({ time, transactions }) => [time, transactions]);

test('counters and gauges that arrive apart become one sample', () => {
  const { write, rows } = pipeline(
    '{ preset: node_exporter, transactions: { rate: requests_total, where: { job: shop } }, latency: { mean: took } }',
  );
  write('node_memory_MemAvailable_bytes', {}, [3e9], 12);
  write('node_cpu_seconds_total', { cpu: '0', mode: 'idle' }, [100, 105], 2);
  write('node_cpu_seconds_total', { cpu: '1', mode: 'idle' }, [100, 110], 2);
  write('node_cpu_seconds_total', { cpu: '1', mode: 'user' }, [0, 9], 2);
  write('node_memory_MemTotal_bytes', {}, [4e9], 12);
  const application = { instance: 'web1.example.com:8080', job: 'shop' };
  write('requests_total', { ...application, code: '200' }, [0, 500], 7);
  write('requests_total', { ...application, code: '500' }, [10, 20], 7);
  write('requests_total', { job: 'other' }, [0, 9000], 7);
  write('took_sum', application, [0, 5], 7);
  write('took_count', application, [0, 100], 7);
  expect(rows(20)).toEqual([{ time: 20, server: 'web1', transactions: 51, cpu: 25, memory: 1e9, latency: 0.05 }]);
});

test("cAdvisor's pod totals and sandboxes are not counted again", () => {
  const { write, rows } = pipeline('{ server_label: pod, preset: cadvisor }');
  for (const container of ['app', 'proxy', 'POD', undefined]) {
    const labels = { pod: 'web2', ...(container && { container }) };
    write('container_cpu_usage_seconds_total', labels, [0, 5]);
    write('container_memory_working_set_bytes', labels, [100], 10);
  }
  expect(rows(10)).toEqual([{ time: 10, server: 'web2', cpu: 25, memory: 200 }]);
});

test('a counter that reads 1000, 1100, NaN, 20, 120 has risen by 220, with no spike', () => {
  const { write, rows, report } = pipeline(LOAD);
  write('requests_total', {}, [1000, 1100, NaN, 20, 120], -8);
  const slow = pipeline(LOAD);
  const samples = [1000, 1100, NaN, 20, 120].map((value, index) => [T + 2000 * (index + 1), value]);
  slow.assembler.push(
    slow.remoteWrite.decode(writeRequest([['requests_total', { instance: 'web1' }, samples]]), T).batch,
  );
  expect(loads(slow.rows(10))).toEqual([[10, 220 / 8]]);
  expect(loads(rows(40))).toEqual([
    [10, 10],
    [30, 1],
    [40, 10],
  ]);
  expect(report().refused).toBe(1);
});

test('of 5, 5, NaN, +Inf and 5 the mean is 5, and two values are counted as refused', () => {
  const { assembler, remoteWrite, rows, report } = pipeline('{ cpu: { gauge: busy } }');
  const samples = [5, 5, NaN, Infinity, 5].map((value, index) => [T + 1000 * (index + 1), value]);
  assembler.push(remoteWrite.decode(writeRequest([['busy', { instance: 'web1' }, samples]]), T).batch);
  expect(rows(10)).toEqual([{ time: 10, server: 'web1', cpu: 5 }]);
  expect(report().refused).toBe(2);
});

test('a stale marker ends a series at once, and a counter that stands still is a measured zero', () => {
  const { write, rows, report } = pipeline(LOAD);
  write('requests_total', {}, [0, 100, 100, STALE_MARKER]);
  expect(loads(rows(100))).toEqual([
    [10, 10],
    [20, 0],
  ]);
  expect(report().refused).toBe(0);
});

test('a sum is unknown, not smaller, while one of its counters is overdue', () => {
  const { write, rows } = pipeline(LOAD);
  write('requests_total', { code: '200' }, [0, 900]);
  write('requests_total', { code: '500' }, [0, 10, 20, 30, 40]);
  expect(loads(rows(40))).toEqual([
    [10, 91],
    [20, 91],
  ]);
});

test('a series that is scraped less often than the interval leaves no holes, and ends when it falls silent', () => {
  const { write, rows } = pipeline('{ users: { gauge: sessions } }');
  write('sessions', {}, [1, undefined, undefined, 2, undefined, undefined, 3]);
  expect(
    rows(500)
      .filter(({ time }) => time >= 30)
      .map(({ users }) => users),
  ).toEqual([2, 2, 2, 3, 3, 3, 3, 3]);
});

test('repeated points and a second Prometheus replica count once', () => {
  const { write, rows } = pipeline(LOAD);
  for (let retry = 0; retry < 2; retry++) {
    write('requests_total', { prometheus_replica: 'a' }, [0, 100, 200]);
    write('requests_total', { prometheus_replica: 'b' }, [30, 130], 3);
  }
  expect(loads(rows(20))).toEqual([
    [10, 10],
    [20, 10],
  ]);
  write('requests_total', { prometheus_replica: 'b' }, [530, 630], 53);
  expect(loads(rows(70)).at(-1)).toEqual([70, 10]);
});

test('a label splits the load into classes', () => {
  const { write, rows } = pipeline('{ class_label: route, transactions: { rate: requests_total } }');
  write('requests_total', { route: 'read', code: '200' }, [0, 100]);
  write('requests_total', { route: 'read', code: '404' }, [0, 10]);
  write('requests_total', { route: 'search' }, [0, 50]);
  expect(rows(10, 'classes').map((row) => [row.class, row.transactions])).toEqual([
    ['read', 11],
    ['search', 5],
  ]);
});

test("a sender's backlog fills the gap in history once, and is not analysed", () => {
  const { write, rows } = pipeline(LOAD);
  const counter = (from, to) => Array.from({ length: (to - from) / 10 + 1 }, (_, index) => 10 * (from + 10 * index));
  write('requests_total', {}, counter(0, 30));
  const before = rows(300);
  write('requests_total', {}, counter(40, 600), 40);
  const all = [...before, ...rows(310), ...rows(600)];
  expect(all.map(({ time }) => time).sort((a, b) => a - b)).toEqual(counter(10, 600).map((value) => value / 10));
  expect(all.filter(({ late }) => late).map(({ time }) => time)).toEqual(counter(50, 300).map((value) => value / 10));
  expect(new Set(all.map(({ transactions }) => transactions))).toEqual(new Set([10]));
});

test('a sender that keeps falling behind and catching up leaves no hole in history', () => {
  const { write, rows } = pipeline('{ users: { gauge: sessions } }');
  const all = [];
  for (let time = 0; time < 600; time += 60) {
    all.push(...rows(time + 30));
    write('sessions', {}, [1, 1, 1, 1, 1, 1], time);
  }
  all.push(...rows(590), ...rows(1000));
  const times = all.map(({ time }) => time).filter((time) => time < 600);
  expect(times.sort((a, b) => a - b)).toEqual(Array.from({ length: 60 }, (_, tick) => 10 * tick));
});

test('a point from an hour ahead harms nothing', () => {
  const { write, rows } = pipeline(LOAD);
  rows(-10);
  write('requests_total', {}, [5], 3600);
  write('requests_total', {}, [0, 100]);
  expect(loads(rows(10))).toEqual([[10, 10]]);
});

test('a checkpoint, a reload or a sweep at any moment changes nothing', () => {
  const run = (interrupt) => {
    const line = pipeline(LOAD);
    const all = [];
    for (let time = 0; time < 2000; time += 10) {
      for (const instance of time < 500 ? ['web1', 'web2'] : ['web2'])
        line.write('requests_total', { instance }, [time ** 2], time + 3);
      interrupt(line);
      all.push(...line.rows(time - 20));
    }
    return all;
  };
  const plain = run(() => {});
  expect(plain.at(-1)).toEqual({ time: 1970, server: 'web2', transactions: (1960 ** 2 - 1950 ** 2) / 10 });
  expect(run((line) => (line.assembler = new SampleAssembler(line.site, line.assembler.checkpoint())))).toEqual(plain);
  expect(run((line) => line.assembler.setSite(line.site))).toEqual(plain);
});

test('series past the limit for a server are refused, and the status says so', () => {
  const { remoteWrite, report } = pipeline(LOAD);
  const series = Array.from({ length: MAX_SERIES_PER_SERVER + 7 }, (_, id) => [
    'requests_total',
    { instance: 'web1', id: `${id}` },
    [[T, 1]],
  ]);
  expect(remoteWrite.decode(writeRequest(series), T)).toMatchObject({
    overLimit: 7,
    batch: { length: MAX_SERIES_PER_SERVER },
  });
  expect(report().problem).toMatch(/Over 10000 series match for web1/);
});

test.each([
  ['other_total', {}, /No series named requests_total has arrived/],
  ['requests_total', { job: 'blog' }, /job="blog".* conditions on its labels leave it out/],
  ['requests_total', { job: 'shop' }, /has no label "host"; set server_label/],
  [
    'requests_total',
    { job: 'shop', host: '10.0.0.7' },
    /host="10.0.0.7" arrive, but that is none of this service's servers/,
  ],
])('says why %s %j gives no data', (name, labels, reason) => {
  const { write, report } = pipeline(
    '{ server_label: host, transactions: { rate: requests_total, where: { job: { matches: "sh.p" } } } }',
  );
  write(name, labels, [1]);
  expect(report()).toMatchObject({ series: 0, problem: expect.stringMatching(reason) });
});

test.each([
  ['{ server_label: pod }', /names no measure/],
  ['{ cpu: node_exportr }', /PromQL, which only Prometheus can answer.*did you mean "node_exporter"/],
  ['{ transactions: cadvisor }', /cadvisor does not give transactions/],
  ['{ cpu: { gauge: a, where: { b: { matches: "(" } } } }', /write an RE2 regular expression/],
  ['{ cpu: { gauge: "a{b=1}" } }', /put labels under where/],
  ['{ prometheus: "https://me:secret@example.com", cpu: up }', /without a password/],
])('the mapping %s is a fault in the site', (metrics, message) => {
  expect(() => siteWith(metrics)).toThrow(message);
});

test('the status does not blink when the members of a pool change', () => {
  const { write, mapper, report } = pipeline(LOAD);
  write('requests_total', {}, [1]);
  mapper.forget();
  expect(report()).toMatchObject({ series: 1, problem: undefined, examples: ['requests_total{instance="web1:9100"}'] });
});
