import { describe, expect, test } from 'vitest';
import { dailyWave, noise } from '../../analyze/capacity/forecast/policy.fixture.js';
import { replayPolicies, summarise } from './backtest.js';
import { dpm, hpa, targetTracking } from './baselines.js';
import { demandByMinute } from './demand.js';
import { trialOn } from './load-source.js';
import { demandOf, growAndShrink, holidayTimers, MINUTE, shopSite, siteOf, START } from './trial.fixture.js';
import { Trial } from './trial.js';

function run(parts, demand, policies = ['headroom'], whatIf = {}) {
  const trial = new Trial(shopSite(parts), 'shop', demand, 100, whatIf);
  const replays = replayPolicies(trial, policies);
  const result = summarise(trial, replays);
  return { ...result, outcome: result.policies[0], replay: replays.get(policies[0]) };
}

function wave(minutes) {
  const random = noise();
  return demandOf(minutes, (minute) => dailyWave(minute) * (1 + 0.02 * random()));
}

describe('recorded demand', () => {
  const byMinute = (rows) => [
    ...demandByMinute(
      { times: rows.map(([minute]) => START + minute * MINUTE), loads: rows.map(([, load]) => load) },
      'a file',
    ).loads,
  ];

  test('is the peak of each minute, whatever the order of the rows, and unknown in a gap', () => {
    expect(
      byMinute([
        [1.5, 7],
        [0, 3],
        [1, 9],
        [4, 2],
        [2, NaN],
      ]),
    ).toEqual([3, 9, NaN, NaN, 2]);
  });

  test('holds coarse rows for their spacing, and does not bridge a longer gap', () => {
    expect(
      byMinute([
        [0, 1],
        [2, 5],
        [7, 3],
      ]),
    ).toEqual([1, 1, 5, 5, NaN, NaN, NaN, 3]);
  });

  test('is refused when there is none, or when a stray time makes it span decades', () => {
    expect(() => byMinute([[0, NaN]])).toThrow('There is no load in a file');
    expect(() =>
      byMinute([
        [0, 1],
        [-START / MINUTE, 1],
      ]),
    ).toThrow(/from 1970-01-01.* more than 5 years/);
  });
});

describe('the baselines', () => {
  const feed = (scaler, load, minutes) => Array.from({ length: minutes }, () => scaler(load));

  test('the HPA ignores 10%, grows at once, and shrinks after five minutes', () => {
    const scaler = hpa(4, 0.5);
    expect([scaler(4 * 0.54), scaler(4 * 0.8)]).toEqual([4, 7]);
    expect(feed(scaler, 1, 5)).toEqual([7, 7, 7, 7, 2]);
  });

  test('target tracking goes out after 3 minutes and in after 15', () => {
    const scaler = targetTracking(4, 0.5);
    expect(feed(scaler, 3, 3)).toEqual([4, 4, 6]);
    expect(feed(scaler, 1, 15).slice(-2)).toEqual([6, 2]);
  });

  test('DPM goes on above 81% over 5 minutes and off below 45% over 40', () => {
    expect(feed(dpm(10), 9, 5).slice(-2)).toEqual([10, 15]);
    expect(feed(dpm(10), 4, 40).slice(-2)).toEqual([10, 7]);
  });

  test('always on and perfect foresight come to what arithmetic gives', () => {
    const demand = demandOf(60, (minute) => (minute < 30 ? 150 : 400));
    const parts = { rest: 'energy: { pue: 2, tariff: 0.5, carbon: 400 }' };
    const [steady, oracle] = run(parts, demand, ['always-on', 'oracle']).policies;
    const kwh = (2 * (36 * 10 + 4 * 100 + 200 * 2.75)) / 1000;
    expect(steady).toMatchObject({ unserved: 0, starts: 0, server_hours: 4, kwh, cost: kwh / 2, co2_kg: 1.048 });
    expect(steady.waste).toBeCloseTo(240 / 180 - 1, 5);
    expect(oracle).toMatchObject({ unserved: 0, starts: 2 });
    expect(oracle.waste).toBeCloseTo((2 * 5) / 180, 5);
  });
});

describe.each([
  ['with no operations', ''],
  ['through the planner', growAndShrink],
])('Headroom %s', (_, operations) => {
  test('powers from the minute after it sees the load, and serves a boot later', () => {
    const { replay, outcome } = run(
      { operations },
      demandOf(40, (minute) => (minute < 20 ? 160 : 500)),
    );
    expect([...replay.powered.slice(20, 22)]).toEqual([2, 6]);
    expect([...replay.serving.slice(25, 27)]).toEqual([2, 6]);
    expect(outcome).toMatchObject({ starts: 4, minutes_short: 6 });
    expect(outcome.unserved).toBeCloseTo((6 * 300) / (20 * 160 + 20 * 500), 6);
  });

  test('never looks ahead: another future changes no earlier decision', () => {
    const whole = wave(1200);
    const other = { ...whole, loads: whole.loads.slice(0, 760).fill(3900, 700) };
    expect(run({ operations }, other).replay.powered.slice(0, 701)).toEqual(
      run({ operations }, whole).replay.powered.slice(0, 701),
    );
  });

  test('meets the objective with under half the waste of an HPA at its usual target', () => {
    const [ours, rival] = run({ operations }, wave(3 * 1440), ['headroom', 'hpa']).policies;
    expect(ours.unserved).toBeLessThan(0.0015);
    expect(ours.waste).toBeLessThan(rival.waste / 2);
  });

  test('holds its servers through a gap, which is not scored', () => {
    const { replay, notes } = run(
      { operations },
      demandOf(200, (minute) => (minute < 60 ? 800 : minute < 120 ? NaN : 80)),
    );
    expect(new Set(replay.powered.slice(0, 135))).toEqual(new Set([10]));
    expect(replay.powered.at(-1)).toBe(1);
    expect(notes.join()).toContain('60 minutes');
  });

  test('starts the efficient servers first, and counts mixed sizes', () => {
    const servers = `old[1-4]: { service: shop, watts: { idle: 200, full: 300 } }
  new[1-2]: { service: shop, transactions: 300, watts: { idle: 100, full: 400 } }`;
    const { replay, outcome } = run(
      { operations, servers },
      demandOf(60, () => 480),
    );
    expect([replay.powered.at(-1), replay.carried.at(-1)]).toEqual([2, 6]);
    expect(outcome.kwh).toBeCloseTo((2 * (100 + 0.8 * 300)) / 1000, 3);
  });
});

test('a timer that would leave 2 servers on a holiday leaves the 6 that the load needs', () => {
  const { replay, guards, operations } = run(
    { operations: holidayTimers },
    demandOf(120, () => 490),
  );
  expect([replay.powered[59], replay.powered[61]]).toEqual([40, 6]);
  expect(guards).toEqual({ need: 1 });
  expect(operations).toEqual(['holiday-rest', 'wake']);
});

test('a guard of the live site limits the back-test', () => {
  const demand = demandOf(100, (minute) => (minute < 30 ? 2500 : 100));
  const { replay, guards } = run({ operations: growAndShrink, service: 'limits: { per_hour: 5 }' }, demand);
  expect(replay.powered.at(-1)).toBe(25);
  expect(guards['per-hour']).toBeGreaterThan(0);
});

test.each([
  ['as the need says', ''],
  [
    'through the planner',
    `
  grow: { event: { finding: shortage }, actions: [{ provision: { service: shop, count: finding.servers } }] }
  shrink: { event: { finding: surplus }, actions: [{ deprovision: { service: shop, count: finding.servers } }] }`,
  ],
])("a pool's members come and go %s, and are paid for by the hour", (_, operations) => {
  const service =
    'max_servers: 8, pool: { driver: aws-auto-scaling, region: eu-west-1, group: shop, server: { boot: 2m, price_per_hour: 0.6 } }';
  const { replay, outcome } = run(
    { service, servers: '', operations },
    demandOf(100, (minute) => (minute >= 20 && minute < 50 ? 900 : 160)),
  );
  expect([replay.serving[10], replay.serving[40], replay.serving[99]]).toEqual([2, 8, 2]);
  expect(outcome.cost).toBeCloseTo(outcome.server_hours * 0.6, 1);
  expect(outcome.kwh).toBeNull();
});

test('what-ifs change the load, the reserve and the boot time, and leave the site alone', () => {
  const result = run(
    {},
    demandOf(30, () => 400),
    ['always-on'],
    { growth: 0.5, reserve: 2, boot: 60_000 },
  );
  expect(result).toMatchObject({ peak: 600, boot_seconds: 60, outcome: { server_hours: 4 } });
});

test("a server's capacity follows from the designed costs, and without any the back-test says what is missing", async () => {
  const source = { name: 'a file', read: async () => ({ times: [START], loads: [5] }) };
  const site = (design) => siteOf(`services: { shop: { design: ${design} } }\nservers: { web1: { service: shop } }`);
  expect(
    (await trialOn(site('{ cpu: { idle: 5%, per_transaction: 0.5% } }'), 'shop', source, {})).capacityPerServer,
  ).toBe(160);
  await expect(trialOn(site('{}'), 'shop', source, {})).rejects.toThrow('give transactions_per_server');
});
