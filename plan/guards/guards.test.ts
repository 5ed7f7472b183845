import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { byHand, finding, MINUTE, NOW, plan, running, shop, siteOf, situationOf, timer } from '../situation.fixture.js';
import { drainsToCancel, guardStep, guardUndo } from './step-guard.js';

const EVERYTHING_OFF = '[{ turn-off: { service: shop } }]';
const change = (action, server, minutesAgo) => ({
  time: NOW - minutesAgo * MINUTE,
  server,
  service: 'shop',
  action,
  plan: 'earlier',
});
const objections = (made) =>
  made.guards.filter(({ verdict }) => verdict === 'limited' || verdict === 'blocked').map(({ guard }) => guard);

describe('asked to turn off all six servers', () => {
  const hold = { service: 'shop', servers: 5, by: 'sre' };
  const window = (settings) => ({ site: `freeze_windows: { busy: ${settings} }` });

  test.each([
    ['min-servers', 4, { service: 'min_servers: 2' }, {}],
    ['need', 2, {}, { needed: 4 }],
    ['need', 0, {}, { needed: undefined }],
    ['need', 0, {}, { need: { fresh: false } }],
    ['need', 0, {}, { need: { time: NOW - 5 * MINUTE } }],
    ['need', 0, {}, { need: { needed: null } }],
    ['reserve', 2, { reserve: '{ servers: 2 }' }, { needed: 2 }],
    ['reserve', 3, { reserve: '{ share: 50% }' }, { needed: 2 }],
    ['hold', 1, {}, { controls: { holds: [{ ...hold, until: NOW + 1 }] } }],
    ['min-servers', 5, {}, { controls: { holds: [{ ...hold, until: NOW }] } }],
    ['protected', 4, { servers: 'web[1-2]: { protected: true }' }, {}],
    ['protected', 5, { service: 'min_servers: 0' }, { ownHosts: ['db1', 'web3'] }],
    ['maintenance', 4, { service: 'min_servers: 0' }, { maintenance: 'web[1-2]' }],
    [
      'driver',
      4,
      {
        service: 'min_servers: 0',
        servers: 'web[1-2]: { power: { driver: command, status: [a], turn_on: [b], turn_off: [c] } }',
      },
      { unknown: 'web[1-2]' },
    ],
    ['freeze', 0, {}, { controls: { freezes: [{ by: 'sre' }] } }],
    [
      'min-servers',
      5,
      {},
      {
        controls: {
          freezes: [
            { by: 'sre', service: 'other' },
            { by: 'sre', until: NOW },
          ],
        },
      },
    ],
    [
      'breaker',
      0,
      {},
      { controls: { breakers: [{ service: 'shop', cause: 'failures', reason: 'It kept failing.' }] } },
    ],
    ['freeze-window', 0, window('{ every: monday, from: "12:00", to: "13:00" }'), {}],
    ['freeze-window', 0, window('{ every: sunday, from: "22:00", to: "12:01" }'), {}],
    ['freeze-window', 0, window('{ from: 2027-01-15, to: 2027-01-19 }'), {}],
    ['min-servers', 5, window('{ every: monday, from: "11:00", to: "12:00" }'), {}],
    ['cooldown', 0, {}, { changes: [change('turn-on', 'web1', 4)] }],
    ['min-servers', 5, {}, { changes: [change('turn-on', 'web1', 5)] }],
    [
      'per-hour',
      2,
      { service: 'limits: { per_hour: 3 }' },
      { changes: [change('drain', 'web1', 60), change('drain', 'web1', 59)] },
    ],
    [
      'power-cycles',
      5,
      { service: 'min_servers: 0, limits: { power_cycles: 1 }' },
      { changes: [change('turn-off', 'web2', 24 * 60), change('turn-off', 'web1', 600)] },
    ],
    [
      'per-hour',
      1,
      { service: 'limits: { per_hour: 3 }' },
      { changes: [change('drain', 'web1', 9), change('turn-off', 'web1', 8), change('turn-off', 'web2', 7)] },
    ],
    ['at-once', 0, { service: 'limits: { at_once: 1 }' }, { draining: 'web1' }],
  ])('%s lets %i go (%j, %j)', (guard, count, settings, given) => {
    const made = plan(situationOf(shop({ ...settings, act: EVERYTHING_OFF }), { needed: 0, ...given }), 'act');
    expect(made.impact[0].removes).toHaveLength(count);
    expect(objections(made)).toContain(guard);
    expect(made.state).toBe(count === 0 ? 'blocked' : 'awaiting-approval');
  });

  test('the limit on servers at once makes batches', () => {
    const made = plan(
      situationOf(shop({ service: 'limits: { at_once: 33% }', act: EVERYTHING_OFF }), { needed: 1 }),
      'act',
    );
    expect(made.steps.map(({ action, servers }) => `${action} ${servers.length}`).join()).toBe(
      'drain 2,turn-off 2,drain 2,turn-off 2,drain 1,turn-off 1',
    );
  });
});

test('a timer would leave two, but the load needs six: six stay, and the plan says why', () => {
  const site = shop({
    servers: 'web[7-10]: { service: shop }',
    operations:
      'rest: { event: { every: day, at: "12:00" }, approval: auto, actions: [{ turn-off: { service: shop, keep: 2 } }] }',
  });
  const made = plan(situationOf(site, { needed: 6 }), 'rest', timer());
  expect(made.impact[0].after.serving).toBe(6);
  expect(made.reasons).toContain('shop needs 6 servers to carry 600 transactions.');
});

test('a server that could not be switched off is not drained for it', () => {
  const site = shop({ act: '[{ drain: web1, as: out }, { turn-off: out }]' });
  expect(plan(situationOf(site, { needed: 1, simulated: false }), 'act').state).toBe('blocked');
});

test('whatever is removed, losing the largest rack leaves what is needed', async () => {
  const server = fc.record({ rack: fc.constantFrom('a', 'b', 'c', 'd'), size: fc.constantFrom(1, 1, 2) });
  const property = fc.property(
    fc.array(server, { minLength: 4, maxLength: 14 }),
    fc.integer({ min: 1, max: 6 }),
    (servers, needed) => {
      const lines = servers.map(
        ({ rack, size }, index) =>
          `  s${index}: { service: shop, transactions: ${size * 100}, labels: { rack: ${rack} } }`,
      );
      const site = `services: { shop: { reserve: { lose: rack }, design: { transactions_per_server: 100 } } }\nservers:\n${lines.join('\n')}\noperations: { act: { event: manual, actions: ${EVERYTHING_OFF} } }`;
      const { removes } = plan(situationOf(site, { needed }), 'act').impact[0];
      const left = servers.filter((_, index) => !removes.includes(`s${index}`));
      const afterLoss = (some) =>
        Math.min(
          ...['a', 'b', 'c', 'd'].map((lost) =>
            some.reduce((sum, { rack, size }) => sum + (rack === lost ? 0 : size), 0),
          ),
        );
      if (removes.length > 0) expect(afterLoss(left)).toBeGreaterThanOrEqual(needed);
      // No more could have gone.
      for (const one of left) expect(afterLoss(left.filter((other) => other !== one))).toBeLessThan(needed);
    },
  );
  await fc.assert(property, { numRuns: 60, seed: 1 });
});

describe('growth', () => {
  const grow = (settings, given) =>
    plan(situationOf(shop(settings), { off: 'web[3-6]', needed: 5, ...given }), 'grow', finding('shortage', 3));

  test('stops at max_servers', () => {
    const made = grow({ service: 'max_servers: 4' });
    expect(made.outline).toEqual(['turn-on web3 web4']);
    expect(objections(made)).toEqual(['max-servers']);
  });

  test('goes on in a freeze window and with stale data, but not in a freeze unless it allows growth', () => {
    expect(grow({ site: 'freeze_windows: { busy: { every: day } }' }, { need: { fresh: false } }).state).toBe(
      'running',
    );
    expect(grow({ site: 'freeze_windows: { busy: { every: day, stops: everything } }' }).state).toBe('blocked');
    expect(grow({}, { controls: { freezes: [{ by: 'sre' }] } }).state).toBe('blocked');
    expect(grow({}, { controls: { freezes: [{ by: 'sre', allowGrowth: true }] } }).state).toBe('running');
  });

  test('takes a server that a running shrink has finished with', () => {
    const shrink = plan(situationOf(shop(), { needed: 3 }), 'shrink', finding('surplus', 3));
    const situation = situationOf(shop(), { off: 'web6', draining: 'web[4-5]', needed: 6, plans: [running(shrink)] });
    expect(plan(situation, 'grow', finding('shortage', 3)).outline).toEqual(['turn-on web6']);
  });

  test('is refused for a pool that another autoscaler sizes', () => {
    const site = `services: { api: { pool: { driver: kubernetes, deployment: api } } }\noperations: { act: { event: manual, actions: [{ provision: { service: api, count: 1 } }] } }`;
    const made = plan(
      situationOf(site, { pools: new Map([['api', { desired: 2, scaledBy: 'the HPA "api"' }]]) }),
      'act',
    );
    expect(made.state).toBe('blocked');
    expect(made.reasons.join(' ')).toMatch(/the HPA "api".*manage: floor/);
  });
});

test('making servers smaller must leave enough for the load', () => {
  const site = shop({
    servers: 'web[1-5]: { cores: 8 }\n  web6: { cores: 8 }',
    act: '[{ reconfigure: { service: shop, set: { cores: 4 } } }]',
  });
  const made = plan(situationOf(site, { needed: 5 }), 'act');
  expect(made.outline).toEqual(['reconfigure web1 web2']);
  expect(made.steps[0].undo).toBe('Change cores from 4 to 8 on web1 and web2.');
});

describe('before a step', () => {
  const site = siteOf(shop({ act: '[{ restart: web6 }]' }));
  const shrink = running(plan(situationOf(site, { needed: 3 }), 'shrink', finding('surplus', 3)));
  const [drain, turnOff] = shrink.steps;
  const ownDrains = drain.servers.map((server) => ({ ...change('drain', server, 1), plan: shrink.id }));
  const judge = (step, given) =>
    guardStep(situationOf(site, { plans: [shrink], changes: step === drain ? [] : ownDrains, ...given }), shrink, step);

  test('servers that another plan is draining are not counted on', () => {
    const earlier = {
      ...shrink,
      id: 'earlier',
      startedAt: 0,
      notBefore: 0,
      impact: [{ ...shrink.impact[0], removes: ['web5', 'web4'], writes: ['web5', 'web4'] }],
    };
    expect(judge(drain, { needed: 4, draining: 'web[4-5]', plans: [earlier, shrink] })).toMatchObject({
      allowed: [],
      rejoin: [],
    });
  });

  test('the drain is trimmed to what present need allows', () => {
    expect(judge(drain, { needed: 3 }).allowed).toEqual(['web6', 'web5', 'web4']);
    expect(judge(drain, { needed: 5 })).toMatchObject({ allowed: ['web6'], blocked: undefined });
    expect(judge(drain, { needed: 6 })).toMatchObject({ allowed: [], blocked: { guard: 'need' } });
  });

  test('drained servers are turned off or rejoined, by present need', () => {
    expect(judge(turnOff, { needed: 3, drained: 'web[4-6]' })).toMatchObject({
      allowed: ['web6', 'web5', 'web4'],
      rejoin: [],
    });
    expect(judge(turnOff, { needed: 5, drained: 'web[4-6]' })).toMatchObject({
      allowed: ['web6'],
      rejoin: ['web5', 'web4'],
    });
    expect(
      judge(turnOff, { needed: 3, drained: 'web[4-6]', controls: { freezes: [{ by: 'sre' }] } }).rejoin,
    ).toHaveLength(3);
  });

  test('a server that still takes traffic is never turned off', () => {
    expect(judge(turnOff, { needed: 1 })).toMatchObject({ allowed: [], blocked: { guard: 'drained' } });
  });

  test('a server that a person has put in maintenance is neither stopped nor rejoined', () => {
    expect(judge(turnOff, { needed: 3, drained: 'web[4-5]', maintenance: 'web6' })).toMatchObject({
      allowed: ['web5', 'web4'],
      rejoin: [],
    });
  });

  test('a service that has gone back to shadow mode is left alone', () => {
    const shadow = situationOf(shop({ service: 'mode: shadow' }), { needed: 3, simulated: false });
    expect(guardStep(shadow, shrink, drain).blocked.guard).toBe('shadow');
  });

  test('a freeze stops a start, but not the return of a server that the plan has drained', () => {
    const frozen = { needed: 1, controls: { freezes: [{ by: 'sre' }] } };
    const cycle = siteOf(shop({ act: '[{ turn-on: web6 }, { restart: web6 }, { turn-off: web6 }]' }));
    const made = plan(situationOf(cycle, { needed: 1, off: 'web6' }), 'act');
    expect(guardStep(situationOf(cycle, { ...frozen, off: 'web6' }), made, made.steps[0]).blocked.guard).toBe('freeze');
    const changes = [{ ...change('drain', 'web6', 1), plan: made.id }];
    expect(guardStep(situationOf(cycle, { ...frozen, drained: 'web6', changes }), made, made.steps[3]).allowed).toEqual(
      ['web6'],
    );
  });

  test('of two plans that want one server, the first to start, or to act, has it', () => {
    const restart = plan(situationOf(site, { needed: 1 }), 'act', byHand());
    const winner = (startedAt, changes = []) => {
      const situation = situationOf(site, { needed: 1, plans: [shrink, running(restart, startedAt)], changes });
      return [shrink, restart]
        .filter((made) => guardStep(situation, made, made.steps[0]).allowed.includes('web6'))
        .map((made) => made.operation);
    };
    expect(winner(shrink.startedAt + 1)).toEqual(['shrink']);
    expect(winner(shrink.startedAt - 1)).toEqual(['act']);
    for (const made of [shrink, restart])
      expect(winner(shrink.startedAt, [{ ...change('drain', 'web6', 0), plan: made.id }])).toEqual([made.operation]);
  });

  test('as many drains are cancelled as the load wants back', () => {
    const cancelled = (needed) =>
      drainsToCancel(situationOf(site, { needed, draining: 'web[4-6]', plans: [shrink] }), shrink).length;
    expect([3, 4, 5, 9].map(cancelled)).toEqual([0, 1, 2, 3]);
  });

  test('undoing a failed growth keeps the servers that are needed', () => {
    const grow = running(plan(situationOf(site, { off: 'web[3-6]', needed: 5 }), 'grow', finding('shortage', 3)));
    const situation = situationOf(site, { off: 'web6', starting: 'web5', needed: 3, plans: [grow] });
    expect(guardUndo(situation, grow, 'shop', ['web3', 'web4', 'web5'])).toEqual(['web3', 'web5']);
  });
});

test('the member of a pool that Headroom runs on is not removed', () => {
  const site = `services: { api: { metrics: none, min_servers: 0, pool: { driver: kubernetes, deployment: api } } }
operations: { act: { event: manual, actions: [{ deprovision: { service: api } }] } }`;
  const situation = situationOf(site, { members: { api: 2 }, ownHosts: ['10.0.0.2'] });
  situation.fleet.update([{ ...situation.fleet.server('api-2').state, member: { id: 'api-2', address: '10.0.0.2' } }]);
  expect(plan(situation, 'act').outline).toEqual(['drain api-1', 'deprovision api-1']);
});
