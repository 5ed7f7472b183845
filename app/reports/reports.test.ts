import { readFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { batchFromRows } from '../../analyze/cql/batch.js';
import { Intake } from '../../knowledge/log/intake.js';
import { SqlLog } from '../../knowledge/log/sql-log.js';
import { serviceStream } from '../../knowledge/model/streams.js';
import { saveServerStates } from '../../knowledge/store/servers.js';
import { MINUTE, shopYaml, START } from '../../scenarios/backtest/trial.fixture.js';
import { headroom } from '../../testing/cli.js';
import { scratchFolder } from '../../testing/files.js';
import { startHeadroom } from '../../testing/headroom.js';
import { emptyStore } from '../../testing/store.js';

const site = scratchFolder({ 'site.yaml': shopYaml({ rest: 'energy: { tariff: 0.3, currency: "<script>€" }' }) });

describe('with a demand file', () => {
  const rows = Array.from(
    { length: 40 },
    (_, minute) => `${new Date(START + minute * MINUTE).toISOString()},${minute < 20 ? 160 : 500}`,
  );
  const folder = scratchFolder({ 'load.csv': ['time,transactions', ...rows.toSpliced(10, 1)].join('\n') });
  const [demand, steps, html] = ['load.csv', 'steps.csv', 'report.html'].map((name) => path.join(folder, name));

  test('backtest prints every policy, and writes the steps and a page in which the user’s text stays text', async () => {
    const { stdout } = await headroom([
      'backtest',
      site,
      '--service',
      'shop',
      '--demand',
      demand,
      '--steps',
      steps,
      '--html',
      html,
    ]);
    expect(stdout.split('\n').map((line) => line.split(' ')[0])).toEqual([
      'POLICY',
      'headroom',
      'hpa',
      'target-tracking',
      'dpm',
      'always-on',
      'oracle',
    ]);
    const lines = readFileSync(steps, 'utf8').trim().split('\n');
    expect([lines.length, lines[0], lines[11], lines[22]]).toEqual([
      41,
      'time,demand,powered,serving',
      '2027-01-04T00:10:00.000Z,,2,2',
      '2027-01-04T00:21:00.000Z,500,6,2',
    ]);
    const page = readFileSync(html, 'utf8');
    expect(page).toContain('&#60;script&#62;€');
    expect(page).not.toMatch(/<script|NaN|undefined|https?:/);
  });

  test('a what-if that is written wrongly is wrong usage', async () => {
    const { exitCode, stderr } = await headroom(['report', site, '--demand', demand, '--growth', '40']);
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining('write it like 40%')]);
  });
});

describe('with stored history', () => {
  // Ten past the hour, so that the row with no load shares an hour with rows that have load.
  const now = (Math.floor(Date.now() / (60 * MINUTE)) * 60 - 50) * MINUTE;
  let running;

  beforeAll(async () => {
    const { db, location } = await emptyStore({ onDisk: true });
    const rows = Array.from({ length: 120 }, (_, minute) => ({
      time: now - (180 - minute) * MINUTE,
      service: 'shop',
      transactions: 400,
      serving: 10,
      capacity: 800,
    }));
    rows.push({ time: now - 30 * MINUTE, service: 'shop', serving: 10, capacity: 1000 });
    await new Intake(new SqlLog(db)).backfill('services', batchFromRows(serviceStream.columns, rows));
    const state = { name: 'web01', service: 'shop', traffic: 'drained', ready: false, maintenance: false, since: 0 };
    await saveServerStates(db, [{ ...state, power: 'off' }], [], { time: now - 180 * MINUTE, plan: 'a-plan' });
    await saveServerStates(db, [{ ...state, power: 'on', ready: true, traffic: 'joined' }], [], {
      time: now - 60 * MINUTE,
    });
    await db.destroy();
    running = await startHeadroom(site, { data: path.dirname(location.file) });
  }, 150_000);
  afterAll(() => running?.stop());

  test('the back-test takes the measured capacity and the what-ifs', async () => {
    const result = await running.get('/api/v1/services/shop/backtest?policy=always-on&growth=100%25');
    expect(result).toMatchObject({
      capacity_per_server: 80,
      peak: 800,
      policies: [{ policy: 'always-on', server_hours: 20 }],
    });
    expect(result.series.demand).toHaveLength(120);
  });

  test('the review comes as data and as a page', async () => {
    expect((await running.get('/api/v1/report?cost_change=100%25')).services).toMatchObject([
      { peak: 400, capacity: 1600 },
    ]);
    const { headers, text } = await running.call('GET', '/api/v1/report?format=html&growth=900%25');
    expect(headers.get('content-disposition')).toContain('capacity-review.html');
    expect(text).toContain('assuming growth of 900% a year');
    expect(text).not.toMatch(/<script|NaN|undefined/);
  });

  test('the ledger is the same from the API and the command, and the projection answers', async () => {
    const saving = { off_hours: 2, saved_kwh: 0.18, saved_cost: 0.054 };
    expect(await running.get('/api/v1/energy/ledger')).toMatchObject(saving);
    expect(
      JSON.parse((await headroom(['energy', site, '--ledger', '--data', running.data, '--format', 'json'])).stdout),
    ).toMatchObject(saving);
    expect(await running.get('/api/v1/energy/projection')).toMatchObject({
      always_on_kwh: 40 * 0.1 * 720,
      saved_kwh: 0,
    });
  });

  test('with no folder, the commands ask the running Headroom', async () => {
    const ask = async (line) => JSON.parse((await running.cli([...line.split(' '), '--format', 'json'])).stdout);
    const [backtest, review, ledger, mixed] = await Promise.all([
      ask('backtest --service shop --policy always-on --growth 100%'),
      ask('report --cost-change 100%'),
      ask('energy --ledger --from now-1d'),
      running.cli(['report', '--demand', 'load.csv']),
    ]);
    expect(backtest).toMatchObject({ peak: 800, policies: [{ policy: 'always-on', server_hours: 20 }] });
    expect(review.services).toMatchObject([{ peak: 400, capacity: 1600 }]);
    expect(ledger).toMatchObject({ off_hours: 2 });
    expect(mixed).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("--demand needs the site's folder") });
  });

  test.each([
    ['/api/v1/services/shap/backtest', 404, 'did you mean'],
    ['/api/v1/services/shop/backtest?to=now-1d', 404, 'There is no load'],
    ['/api/v1/energy/ledger?from=1990-01-01', 413, 'more than 5 years'],
    ['/api/v1/report?growth=lots', 400, 'write it like'],
  ])('%s is refused with the cause', async (url, status, detail) => {
    expect(await running.call('GET', url)).toMatchObject({ status, json: { detail: expect.stringContaining(detail) } });
  });
});
