import { describe, expect, test } from 'vitest';
import { SimulatedDrivers } from '../../execute/simulated/simulated-drivers.js';
import { BALANCED, MINUTE, NOW, shop, siteOf } from '../../plan/situation.fixture.js';
import { exampleSite } from '../../testing/files.js';
import { LocalLoop } from '../../workflows/loop/local-loop.js';
import { loadSite } from '../../workflows/loop/site.js';
import { readScenarios } from './read-scenarios.js';
import { runScenario } from './run-scenario.js';
import { Simulation } from './simulation.js';

const HOUR = 60 * MINUTE;

test("green-office's seven operations run through a fortnight", async () => {
  const { files } = loadSite(exampleSite('green-office')).source;
  const site = siteOf({ ...files, 'pace.yaml': 'services: { shop: { interval: 5m } }' });
  const tokyo = (text) => Date.parse(`2027-${text}+09:00`);
  const start = tokyo('02-01T00:00');
  const simulation = new Simulation(site, {
    start,
    approveAll: true,
    isOn: (name) => /^(group0[12]|web[12])$/.test(name),
  });
  const loadAt = (time) => 600 - 500 * Math.cos(((time - start) / (24 * HOUR)) * 2 * Math.PI);
  simulation.workload.loads.set('shop', loadAt);

  // 11 February is National Foundation Day.
  const businessDays = [1, 2, 3, 4, 5, 8, 9, 10, 12];
  const shopSizes = [];
  for (let hour = 0; hour < 14 * 24; hour++) {
    await simulation.advanceTo(start + hour * HOUR + 30 * MINUTE);
    const works = (from, to) => businessDays.includes(1 + Math.floor(hour / 24)) && from <= hour % 24 && hour % 24 < to;
    const serving = (service) => simulation.serving(service).length;
    expect([hour, serving('groupware'), serving('files')]).toEqual([hour, works(8, 22) ? 24 : 2, works(6, 23) ? 1 : 0]);
    expect(serving('shop') * 200).toBeGreaterThanOrEqual(loadAt(simulation.now));
    shopSizes.push(serving('shop'));
  }
  expect(Math.min(...shopSizes.slice(-24))).toBeLessThanOrEqual(3);

  const changing = simulation.loop.plans().filter(({ plan }) => plan.impact.length > 0);
  const succeeded = (operation) =>
    changing.filter(({ plan, status }) => plan.operation === operation && status.state === 'succeeded').length;
  expect(
    ['files-morning', 'files-night', 'groupware-morning', 'groupware-night', 'files-upgrade'].map(succeeded),
  ).toEqual([9, 9, 9, 9, 1]);
  for (const operation of ['shop-grow', 'shop-shrink']) expect(succeeded(operation)).toBeGreaterThanOrEqual(14);
  expect(changing.filter(({ status }) => ['failed', 'rolled-back', 'expired'].includes(status.state))).toEqual([]);
  const upgrade = simulation.world.effects.filter(
    ({ subject, time }) => subject === 'files1' && time >= tokyo('02-06T00:00') && time < tokyo('02-07T00:00'),
  );
  expect(upgrade.map(({ action }) => action)).toEqual(['turn-on', 'run', 'turn-off']);
  expect(upgrade[0].time).toBe(tokyo('02-06T02:00'));
});

test('six servers, four needed, decisions every 10 s, drains of 5 minutes: exactly two are drained', async () => {
  const simulation = new Simulation(siteOf(shop({ service: BALANCED })), {
    start: NOW,
    approveAll: true,
    drainMs: 5 * MINUTE,
  });
  simulation.workload.loads.set('shop', () => 330);
  for (let time = NOW; time < NOW + 90 * MINUTE; time += 10_000) {
    await simulation.advanceTo(time);
    expect(simulation.serving('shop').length).toBeGreaterThanOrEqual(4);
  }
  const done = (wanted) => simulation.world.effects.filter(({ action }) => action === wanted).length;
  expect(['drain', 'turn-off', 'turn-on'].map(done)).toEqual([2, 2, 0]);
});

test('in shadow mode the plan shows two more servers, and no driver gets a changing call', async () => {
  const power = 'power: { driver: command, status: [a], turn_on: [b], turn_off: [c] }';
  const site = siteOf(shop({ service: 'mode: shadow, min_servers: 3' }).replace('watts:', `${power}, watts:`));
  const loop = new LocalLoop({
    site,
    start: NOW,
    simulated: false,
    drivers: (now) => new SimulatedDrivers(site, { now, isOn: (name) => name === 'web1' }),
  });
  await loop.advanceTo(NOW);
  loop.onFinding({
    change: 'opened',
    finding: {
      id: 'f',
      time: NOW,
      state: 'open',
      kind: 'shortage',
      service: 'shop',
      servers: 2,
      summary: 'Short.',
      evidence: {},
    },
  });
  await loop.advanceTo(NOW + HOUR);
  expect(loop.plans().map(({ plan, status }) => [plan.summary, status.state])).toContainEqual([
    'Turn on web2 and web3.',
    'shadow',
  ]);
  expect(loop.drivers.world.effects.filter(({ action }) => action !== 'notify')).toEqual([]);
});

describe('scenario tests', () => {
  async function failures(files, scenario) {
    const site = siteOf({
      ...(typeof files === 'string' ? { 'site.yaml': files } : files),
      'a.test.yaml': `tests:\n  one:\n${scenario.replace(/^/gm, '    ')}`,
    });
    return (await runScenario(site, readScenarios(site)[0])).map(({ line, message }) => `${line}: ${message}`);
  }

  test('off from Friday 21:00 to Monday 06:00, with the approver asleep on Monday', async () => {
    const site = shop({
      site: 'calendars: { office: { timezone: Europe/Berlin } }',
      service: 'metrics: none, min_servers: 0',
      operations: `friday: { event: { every: friday, at: "21:00" }, actions: [{ turn-off: { service: shop } }] }
  monday: { event: { every: monday, at: "06:00" }, actions: [{ turn-on: { service: shop } }] }`,
    });
    const scenario = `start: 2027-03-26 12:00
timeline:
  - { at: 2027-03-26 20:30, approve: friday }
  - { at: 2027-03-26 20:59, expect: { on: "web[1-6]" } }
  - { at: 2027-03-27 12:00, expect: { off: "web[1-6]" } }
  - { at: 2027-03-29 05:59, expect: { off: "web[1-6]" } }
  - { at: 2027-03-29 06:10, expect: { serving: { shop: 6 } } }`;
    expect(await failures(site, scenario)).toEqual([]);
  });

  test.each(['a.yaml', 'z.yaml'])(
    'a hold keeps its servers against a timer in %s and the policy, until it expires',
    async (file) => {
      const files = {
        'm.yaml': shop({ service: 'interval: 1m' }),
        [file]:
          'operations: { rest: { event: { every: day, at: "09:30" }, approval: auto, actions: [{ turn-off: { service: shop, keep: 2 } }] } }',
      };
      const scenario = `approvals: auto
timeline:
  - { at: 0m, load: { shop: 120 }, hold: { service: shop, servers: 6, for: 1h } }
  - { at: 59m, expect: { serving: { shop: 6 }, plans: { operation: rest, state: blocked, reason: holds shop at 6 } } }
  - { at: 2h, expect: { serving: { shop: 2..3 } } }`;
      expect(await failures(files, scenario)).toEqual([]);
    },
  );

  test('a leak is answered with a restart, and no more servers', async () => {
    const site = shop({
      service: 'interval: 1m, min_servers: 4',
      operations: 'mend: { event: { finding: leak }, actions: [{ restart: finding.affected }] }',
    }).replace('watts:', 'memory: 4 GB, watts:');
    const scenario = `approvals: auto
timeline:
  - { at: 0m, load: { shop: 500 } }
  - { at: 1h, leak: { web2: 500 MB } }
  - { at: 4h, expect: { plans: { operation: mend, state: succeeded, servers: 1 }, no_plans: { operation: grow } } }`;
    expect(await failures(site, scenario)).toEqual([]);
  });

  test('each unmet expectation is reported at its line, with what there is instead', async () => {
    const scenario = `on: web[1-2]
timeline:
  - at: 1m
    expect:
      serving: { shop: ">= 3" }
      on: web[2-3]
      plans: { operation: grow }
  - { at: 2m, approve: grow }`;
    expect(await failures(shop(), scenario)).toEqual([
      expect.stringMatching(/^9: .*expected a plan \{ operation: grow \}; the plans are: none/),
      expect.stringMatching(/^7: .*>= 3 serving, and it has 2/),
      expect.stringMatching(/^8: .*expected web3 to be on/),
      '10: no plan of grow awaits approval',
    ]);
  });

  test.each([
    ['timeline: [{ at: 1m, expect: { no_plans: { operation: gorw } } }]', /no operation "gorw"; did you mean "grow"/],
    ['timeline: [{ at: 1m, load: { shop: 1 } }]', /expects nothing/],
    ['timeline: [{ at: 1m, expect: { off: web9 } }]', /no server "web9"/],
  ])('%s is refused', async (scenario, message) => {
    await expect(failures(shop(), scenario)).rejects.toThrow(message);
  });
});
