import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { analyzeSite, dearer, shopYaml } from '../../analyze/analysis.fixture.js';
import { rowsOf } from '../../analyze/cql/batch.js';
import { SimulatedFleet } from '../../bench/diagnosis/fleet.js';
import { headroom } from '../../testing/cli.js';
import { scratchFolder } from '../../testing/files.js';
import { Recording } from './recording.js';

const fault = (sample, server, hours) => server === 1 && hours > 1.5 && dearer(sample, 1.4);
const rows = rowsOf(
  new SimulatedFleet({ servers: 3, restarts: 0, bursts: 0, load: (hours) => 30 + 50 * hours, fault }).next(600),
);
const csv = (lines) =>
  [
    'time,server,transactions,cpu,memory',
    ...lines.map((row) => [row.time, row.server, row.transactions, row.cpu, row.memory].join()),
  ].join('\n');
const folder = scratchFolder({
  'site/site.yaml': shopYaml(8),
  'site/own.cql': 'REGISTER QUERY full SELECT server, cpu FROM samples WHERE cpu > 99;',
  'by-time.csv': csv(rows),
  'by-server.csv': csv(rows.toSorted((a, b) => b.server.localeCompare(a.server))),
  'site/aliases.yaml': 'servers: { web2: { aliases: [b.example.com] } }',
  'aliased.csv': csv(rows).replaceAll('web2', 'B.example.com'),
  'strangers.csv': csv(rows.slice(0, 2).map((row) => ({ ...row, server: 'db1' }))),
});
const run = (command, ...args) => headroom([command, path.join(folder, 'site'), ...args], { cwd: folder });

describe('analyze', () => {
  test('prints the same findings whatever the order of the rows or the alias in them, and none of servers that the file lacks', async () => {
    const [byTime, byServer, aliased] = await Promise.all(
      ['by-time.csv', 'by-server.csv', 'aliased.csv'].map((file) =>
        run('analyze', '--samples', file, '--format', 'jsonl'),
      ),
    );
    const faults = byTime.stdout
      .split('\n')
      .map((line) => JSON.parse(line))
      .filter(({ cause }) => cause !== 'demand');
    expect(faults).toMatchObject([
      { state: 'open', kind: 'cost-drift', server: 'web2', time: expect.stringMatching(/^2027-01-04T01:3/) },
    ]);
    expect([byServer.stdout, aliased.stdout]).toEqual([byTime.stdout, byTime.stdout]);
  });

  test.each([
    [1.3, [{ kind: 'cost-drift', cause: 'regression', summary: expect.stringContaining('of 3 shop servers (new') }]],
    [1, []],
  ])('judges a generation of a pool, at %d times the cost, by the one before', async (factor, expected) => {
    const steady = { servers: 3, load: () => 100, restarts: 0, bursts: 0 };
    const old = new SimulatedFleet({ ...steady, prefix: 'old' });
    const next = new SimulatedFleet({ ...steady, prefix: 'new', seed: 2, fault: (sample) => dearer(sample, factor) });
    const before = rowsOf(old.next(360));
    next.time = old.time;
    const cwd = scratchFolder({
      'site/site.yaml': 'services: { shop: { pool: { driver: kubernetes, deployment: shop } } }',
      'pods.csv': csv([...before, ...rowsOf(next.next(360))]),
    });
    const { stdout } = await headroom(['analyze', 'site', '--samples', 'pods.csv', '--format', 'json'], { cwd });
    expect(JSON.parse(stdout).filter(({ kind }) => kind !== 'shortage' && kind !== 'surplus')).toMatchObject(expected);
  });

  test('says when the samples are not of this site', async () => {
    expect(await run('analyze', '--samples', 'strangers.csv')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('does not list: db1'),
    });
  });

  test('a recording too large to hold gives back every row, in time', () => {
    const recording = new Recording();
    for (let part = 0; part < 6; part++) {
      const time = new Float64Array(100_000).map((_, index) => 6 * index + part);
      recording.add('samples', {
        length: time.length,
        columns: { time, server: { dictionary: [`web${part}`], codes: new Int32Array(time.length) } },
      });
    }
    recording.finish();
    let [sum, reached] = [0, -1];
    for (const { batch, complete } of recording.read()) {
      expect(batch.columns.time[0]).toBeGreaterThan(reached);
      sum = batch.columns.time.reduce((total, time) => total + time, sum);
      reached = complete;
    }
    recording.close();
    expect([sum, reached]).toEqual([(599_999 * 600_000) / 2, 599_999]);
  });
});

describe('size', () => {
  test('works from users to servers and the bottleneck', async () => {
    const { stdout } = await run(
      'size',
      ...'--users 60000 --session 10m --requests-per-user 40 --response-time 500ms --safety 1.2 --utilization 62% --format json'.split(
        ' ',
      ),
    );
    expect(JSON.parse(stdout)).toMatchObject([
      { transactions: 2400, per_server: 150, bottleneck: 'cpu', needed: 16, with_reserve: 17 },
    ]);
  });

  test('fits design values that can be pasted, leaving a fault out of them', async () => {
    const { stdout } = await run('size', '--samples', 'by-time.csv');
    const { cpu, memory } = analyzeSite(stdout).services.get('shop').design;
    expect(cpu.per_transaction / 0.4).toBeCloseTo(1, 1);
    expect(memory.idle / 600e6).toBeCloseTo(1, 1);
  });
});

test('explain shows generated and own queries, each with its memory bound', async () => {
  const reports = JSON.parse((await run('explain', '--format', 'json')).stdout);
  expect(reports.find(({ name }) => name === 'moving_40')).toMatchObject({
    origin: 'generated',
    cql: expect.stringContaining('VAR_SAMP'),
    memory: expect.stringContaining('for each server'),
  });
  expect(reports.find(({ name }) => name === 'full').origin).toBe('own.cql');
});
