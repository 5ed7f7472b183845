import { describe, expect, test } from 'vitest';
import { exampleSite } from '../../testing/files.js';
import { loadSite } from '../../workflows/loop/site.js';
import {
  BALANCED,
  byHand,
  finding,
  MINUTE,
  NOW,
  plan,
  running,
  shop,
  situationOf,
  timer,
} from '../situation.fixture.js';
import { dryRun } from './dry-run.js';
import { planOperation } from './planner.js';
import { operationsFor, shortageUnderHold } from './triggers.js';

const example = (name, given) => situationOf(loadSite(exampleSite(name)), given);
const reasonsForNothing = (...given) => {
  const decision = planOperation(...given);
  expect(decision.kind).toBe('nothing');
  return decision.reasons.join(' ');
};

describe('growing and shrinking', () => {
  test('a shortage turns on that many spare servers and joins them', () => {
    const made = plan(
      situationOf(shop({ service: BALANCED }), { off: 'web[3-6]', needed: 4 }),
      'grow',
      finding('shortage', 2),
    );
    expect(made.outline).toEqual(['turn-on web3 web4', 'join web3 web4']);
    expect(made).toMatchObject({ state: 'running', summary: 'Turn on web3 and web4.' });
    expect(made.steps.map(({ undo }) => undo)).toEqual(['Turn off web3 and web4.', 'Drain web3 and web4.']);
    expect(made.impact[0]).toMatchObject({
      before: { serving: 2, capacity: 200, watts: 2 * 300 + 4 * 10 },
      after: { serving: 4, capacity: 400, watts: 4 * 280 + 2 * 10 },
    });
  });

  test('with no balancer, turning on is enough', () => {
    expect(plan(situationOf(shop(), { off: 'web[3-6]', needed: 3 }), 'grow', finding('shortage', 1)).outline).toEqual([
      'turn-on web3',
    ]);
  });

  test('a server is drained before it is turned off, and the least efficient goes first', () => {
    const site = shop({ servers: 'web2: { watts: { idle: 200, full: 500 } }' });
    const made = plan(situationOf(site, { needed: 5 }), 'shrink', finding('surplus', 1));
    expect(made.outline).toEqual(['drain web2', 'turn-off web2']);
    expect(made.state).toBe('awaiting-approval');
  });

  test('the same inputs give the same plan, and other steps another digest', () => {
    const make = (off) => plan(situationOf(shop(), { off, needed: 5 }), 'grow', finding('shortage', 1));
    expect(make('web[5-6]')).toEqual(make('web[5-6]'));
    expect(make('web[1-2]').id).toBe(make('web[5-6]').id);
    expect(make('web[1-2]').digest).not.toBe(make('web[5-6]').digest);
  });

  test('six servers, four needed: deciding again and again during the drains removes exactly two', () => {
    const first = plan(situationOf(shop(), { needed: 4 }), 'shrink', finding('surplus', 2));
    const [{ removes }] = first.impact;
    expect(removes).toHaveLength(2);
    for (const progress of [
      {},
      { draining: removes },
      { drained: removes },
      { off: removes[0], draining: removes[1] },
    ]) {
      const during = situationOf(shop(), { needed: 4, plans: [running(first)], ...progress });
      expect(reasonsForNothing(during, 'shrink', finding('surplus', 2), 2)).toMatch(/already answer/);
    }
  });

  test('a shortage that grows while servers boot adds only the rest', () => {
    const first = plan(situationOf(shop(), { off: 'web[3-6]', needed: 4 }), 'grow', finding('shortage', 2));
    const later = situationOf(shop(), { off: 'web[3-6]', needed: 5, plans: [running(first)] });
    expect(plan(later, 'grow', finding('shortage', 3), 2).outline).toEqual(['turn-on web5']);
  });

  test('growth counts on the drains that will be cancelled, and starts the rest at once', () => {
    const shrink = plan(situationOf(shop(), { off: 'web[1-2]', needed: 2 }), 'shrink', finding('surplus', 2));
    const doubled = situationOf(shop(), {
      off: 'web[1-2]',
      draining: shrink.impact[0].removes,
      needed: 5,
      plans: [running(shrink)],
    });
    expect(plan(doubled, 'grow', finding('shortage', 3)).outline).toEqual(['turn-on web1']);
  });

  test('a server that failed to start lately is tried last', () => {
    const changes = [
      { time: NOW - MINUTE, server: 'web3', service: 'shop', action: 'turn-on', plan: 'p', failed: true },
    ];
    expect(
      plan(situationOf(shop(), { off: 'web[3-6]', needed: 3, changes }), 'grow', finding('shortage', 1)).outline,
    ).toEqual(['turn-on web4']);
  });

  test('a proposal that is waiting, or was rejected, is not made again', () => {
    const waiting = plan(situationOf(shop(), { needed: 4 }), 'shrink', finding('surplus', 2));
    expect(
      reasonsForNothing(situationOf(shop(), { needed: 3, plans: [waiting] }), 'shrink', finding('surplus', 3), 2),
    ).toMatch(/awaiting approval/);
    const quiets = [{ operation: 'shrink', service: 'shop', by: 'sre', reason: 'a sale', until: NOW + MINUTE }];
    expect(
      reasonsForNothing(situationOf(shop(), { needed: 4, controls: { quiets } }), 'shrink', finding('surplus', 2)),
    ).toMatch(/sre rejected.*a sale/);
  });

  test('a hold above what serves is a shortage', () => {
    const holds = [{ service: 'shop', servers: 5, by: 'sre', until: NOW + MINUTE }];
    const situation = situationOf(shop(), { off: 'web[3-6]', needed: 1, controls: { holds } });
    const trigger = { kind: 'finding', finding: shortageUnderHold(situation, 'shop') };
    expect(plan(situation, 'grow', trigger).outline).toEqual(['turn-on web3 web4 web5']);
  });
});

describe('modes', () => {
  const given = { off: 'web[2-6]', needed: 1, simulated: false };

  test('in shadow mode, one server and a minimum of three shows two more', () => {
    const situation = situationOf(shop({ service: 'mode: shadow, min_servers: 3' }), given);
    expect(plan(situation, 'grow', finding('shortage', 2))).toMatchObject({
      state: 'shadow',
      outline: ['turn-on web2 web3'],
    });
  });

  test('a live plan that would switch a server with no driver is blocked, with that reason', () => {
    const made = plan(situationOf(shop({ service: 'min_servers: 3' }), given), 'grow', finding('shortage', 2));
    expect(made).toMatchObject({ state: 'blocked', steps: [] });
    expect(made.reasons.join(' ')).toMatch(/no power driver/);
  });
});

describe('selections', () => {
  test.each([
    '[{ turn-off: { service: shop, power: off } }, { notify: { text: Done. } }]',
    '[{ restart: { service: shop, traffic: draining } }]',
    '[{ turn-off: { service: shop, count: 0 } }]',
    '[{ run: { on: { service: shop, power: off }, ssh: [wipe] } }]',
    '[{ turn-on: { service: shop, power: off }, as: none }, { turn-off: none }]',
  ])('nothing happens for %s', (act) => {
    expect(reasonsForNothing(situationOf(shop({ act, service: 'metrics: none' })), 'act', byHand())).not.toBe('');
  });

  test('a finding that names no servers restarts none', () => {
    const operations = 'fix: { event: { finding: leak }, actions: [{ restart: finding.affected }] }';
    expect(reasonsForNothing(situationOf(shop({ operations }), { needed: 1 }), 'fix', finding('leak'))).toMatch(
      /No server is selected/,
    );
  });

  test('text in a message is one name, never a range or "all"', () => {
    const situation = situationOf(
      shop({
        site: 'rules: { oom: { match: { text: x } } }',
        operations: 'fix: { event: { rule: oom }, actions: [{ restart: { servers: finding.source } }] }',
      }),
      { needed: 1 },
    );
    const from = (source) => planOperation(situation, 'fix', finding('message', undefined, { rule: 'oom', source }));
    expect([from('all').kind, from('web[1-3]').kind]).toEqual(['nothing', 'nothing']);
    expect(from('web2').plan.summary).toBe('Restart web2.');
  });

  test('keep, labels and except narrow a selection, and "010" stays text', () => {
    const servers = 'web[1-4]: { labels: { rack: 010 } }\n  web[5-6]: { labels: { rack: 8 } }';
    const act = '[{ turn-off: { labels: { rack: 010 }, except: web4, keep: 1 } }]';
    expect(plan(situationOf(shop({ servers, act }), { needed: 1 }), 'act').outline).toEqual([
      'drain web2 web3',
      'turn-off web2 web3',
    ]);
  });
});

describe('rolling changes', () => {
  const restarts = (made) =>
    made.steps.filter(({ action }) => action === 'restart').map(({ servers }) => servers.length);

  test('a restart goes in batches, each drained first and joined after', () => {
    const act = '[{ restart: { from: "web[1-3]", batch: 2, pause: 1m } }]';
    const made = plan(situationOf(shop({ act }), { needed: 2 }), 'act');
    expect(made.outline).toEqual([
      'drain web2 web3',
      'restart web2 web3',
      'join web2 web3',
      'wait',
      'drain web1',
      'restart web1',
      'join web1',
    ]);
    expect(made.impact[0].after.serving).toBe(6);
  });

  test('batches shrink to what the rest can carry, and may borrow the reserve', () => {
    const site = shop({ act: '[{ restart: { service: shop, batch: 100% } }]', reserve: '{ servers: 2 }' });
    expect(restarts(plan(situationOf(site, { needed: 4 }), 'act'))).toEqual([2, 2, 2]);
    expect(plan(situationOf(site, { needed: 6 }), 'act').state).toBe('blocked');
  });

  test('a spare that is turned on first makes room for a restart', () => {
    const act = '[{ turn-on: { service: shop, power: off, count: 1 } }, { restart: web1 }]';
    expect(plan(situationOf(shop({ act }), { off: 'web[3-6]', needed: 2 }), 'act').outline).toEqual([
      'turn-on web3',
      'drain web1',
      'restart web1',
      'join web1',
    ]);
  });

  test('a service at its minimum borrows a spare for a restart, and gives it back', () => {
    const situation = (limits) =>
      situationOf(shop({ act: '[{ restart: web1 }]', service: `min_servers: 2, limits: { ${limits} }` }), {
        off: 'web[3-6]',
        needed: 1,
      });
    expect(plan(situation(''), 'act')).toMatchObject({
      outline: ['turn-on web3', 'drain web1', 'restart web1', 'join web1', 'drain web3', 'turn-off web3'],
      summary: 'Restart web1, while web3 stands in.',
    });
    expect(plan(situation('borrow_spare: false'), 'act').state).toBe('blocked');
  });

  test('rolling runs its actions on one batch after another', () => {
    const act =
      '[{ rolling: { from: "web[1-3]", batch: 2 }, as: b, actions: [{ drain: b }, { run: { on: b, ssh: [patch] } }, { join: b }] }]';
    const made = plan(situationOf(shop({ act }), { needed: 2 }), 'act');
    expect(made.outline).toEqual([
      'drain web1 web2',
      'run web1 web2',
      'join web1 web2',
      'drain web3',
      'run web3',
      'join web3',
    ]);
    expect(made.summary).toBe('Run patch on web1, web2 and web3.');
  });

  test('a server that may not be drained is not patched either', () => {
    const act = '[{ drain: "web[1-2]" }, { run: { on: "web[1-2]", ssh: [patch] } }, { join: "web[1-2]" }]';
    expect(plan(situationOf(shop({ act }), { needed: 5 }), 'act').outline).toEqual([
      'drain web2',
      'run web2',
      'join web2',
    ]);
  });
});

describe('the example sites', () => {
  test('a judgment takes the first branch that holds, or else the last', () => {
    const shortage = finding('shortage', 1);
    expect(plan(example('green-office', { off: 'web[3-8]', needed: 2 }), 'shop-grow', shortage).outline).toEqual([
      'turn-on web3',
    ]);
    const full = plan(example('green-office', { needed: 8 }), 'shop-grow', shortage);
    expect(full).toMatchObject({ state: 'running', outline: ['notify'], approval: { required: false } });
    expect(full.reasons).toContain('"count(spare) > 0" does not hold.');
  });

  test('a command meant for a server runs there', () => {
    const made = plan(example('green-office', { off: 'files1' }), 'files-upgrade', timer());
    expect(made.outline).toEqual(['turn-on files1', 'run files1', 'drain files1', 'turn-off files1']);
    expect(made.steps[1]).toMatchObject({ task: { ssh: ['upgrade-apps', '--all'] }, retries: 0 });
  });

  test('a change of size names the field, both values and the site revision', () => {
    const pools = new Map([['api', { desired: 3, settings: { memory: 4 * 2 ** 30 } }]]);
    const situation = example('elastic', { members: { api: 3 }, pools });
    const made = plan(situation, 'resize-api', byHand({ memory: '6 GiB' }));
    expect(made.steps).toMatchObject([
      {
        text: 'Change memory from 4 GiB to 6 GiB on the pool of api.',
        changes: [{ field: 'memory', from: 4 * 2 ** 30, to: 6 * 2 ** 30 }],
      },
    ]);
    expect(made.reasons.join(' ')).toContain(situation.site.source.revision);
    expect(reasonsForNothing(situation, 'resize-api', byHand({ memory: '4 GiB' }))).toMatch(/already/);
  });

  test.each([
    [{ memory: '32 GiB' }, /too large; give at most 16 GiB/],
    [{ memory: '6' }, /not a size/],
    [{ memroy: '6 GiB' }, /did you mean "memory"/],
    [{}, /memory has no value/],
  ])('the parameters %j are refused', (parameters, message) => {
    expect(() => plan(example('elastic'), 'resize-api', byHand(parameters))).toThrow(message);
  });

  test('an operation that needs a finding cannot be run by hand', () => {
    expect(() => plan(example('elastic'), 'grow')).toThrow(/takes its values from a finding/);
  });

  test('a run by hand that cannot be planned is an error, and not nothing to do', () => {
    const operations = `
  add:
    event: manual
    actions: [{ turn-on: { service: shop, count: service.needed } }]`;
    expect(() => planOperation(situationOf(shop({ operations }), { off: 'web[3-6]' }), 'add', byHand())).toThrow(
      /cannot be planned/,
    );
  });

  test('a pool grows and shrinks by members, or by its floor where an autoscaler owns it', () => {
    const given = (needed, floor) =>
      example('elastic', {
        members: { api: 6, render: 6 },
        needed: { api: needed, render: needed },
        pools: new Map([['api', { desired: 6, floor }]]),
      });
    const step = (situation, operation, kind, service) =>
      plan(situation, operation, finding(kind, 2, { service })).summary;
    expect(step(given(7, 3), 'grow', 'shortage', 'render')).toBe('Add 2 members to render.');
    expect(step(given(7, 3), 'grow', 'shortage', 'api')).toBe('Raise the floor of api to 8 members.');
    expect(step(given(3, 6), 'shrink', 'surplus', 'render')).toBe('Remove render-6 and render-5 from render.');
    expect(step(given(3, 6), 'shrink', 'surplus', 'api')).toBe('Lower the floor of api to 4 members.');
    expect(reasonsForNothing(given(3, 4), 'shrink', finding('surplus', 2, { service: 'api' }))).toMatch(
      /floor of api is 4 already/,
    );
  });

  test('findings trigger the operations whose events match', () => {
    const { site } = example('bare-metal');
    const triggered = (...given) => operationsFor(site, finding(...given).finding);
    expect(triggered('leak')).toEqual(['restart-leakers']);
    expect(triggered('shortage', 1, { service: 'other' })).toEqual([]);
    expect(triggered('message', undefined, { rule: 'out-of-memory' })).toEqual(['tell-of-out-of-memory']);
  });

  test("a message's text is filled in once, and stays text", () => {
    const made = plan(
      example('bare-metal'),
      'tell-of-out-of-memory',
      finding('message', undefined, { source: '{finding.id} $& {{ 7*7 }}' }),
    );
    expect(made.steps[0].message).toBe('{finding.id} $& {{ 7*7 }} ran out of memory.');
  });

  test('a dry run supposes a finding, and still meets the guards', () => {
    expect(dryRun(example('bare-metal', { needed: 10 }), 'restart-leakers').plan.summary).toBe('Restart web02.');
    expect(dryRun(example('bare-metal', { needed: 40 }), 'shrink').state).toBe('blocked');
  });
});

describe('dependencies', () => {
  const site = (operations) => `
services:
  db: { min_servers: 0, metrics: none }
  app: { min_servers: 0, metrics: none, depends_on: db }
servers: { db1: { service: db }, app1: { service: app } }
operations:
  up: { event: manual, actions: [{ turn-on: { servers: all } }] }
  down: { event: manual, actions: [{ turn-off: { servers: all } }] }
  ${operations}`;

  test('power follows depends_on order', () => {
    expect(plan(situationOf(site(''), { off: ['db1', 'app1'] }), 'up').outline).toEqual([
      'turn-on db1',
      'turn-on app1',
    ]);
    expect(plan(situationOf(site('')), 'down').outline).toEqual([
      'drain app1',
      'turn-off app1',
      'drain db1',
      'turn-off db1',
    ]);
  });

  test('the last server of a service stays while another depends on it', () => {
    const made = plan(situationOf(site('stop: { event: manual, actions: [{ turn-off: db1 }] }')), 'stop');
    expect(made.guards).toMatchObject([{ guard: 'dependencies', verdict: 'blocked' }]);
  });

  test('of two timers at one instant, the one that must come second waits', () => {
    const at = (action, server) =>
      `${action}-${server}: { event: { every: day, at: "${action === 'turn-on' ? '06' : '12'}:00" }, approval: auto, actions: [{ ${action}: ${server} }] }`;
    const timers = site(
      ['turn-on', 'turn-off'].flatMap((action) => [at(action, 'db1'), at(action, 'app1')]).join('\n  '),
    );
    expect(plan(situationOf(timers), 'turn-off-db1', timer()).outline).toEqual(['wait', 'drain db1', 'turn-off db1']);
    const now = NOW - 360 * MINUTE;
    expect(plan(situationOf(timers, { off: ['db1', 'app1'], now }), 'turn-on-app1', timer(now)).outline).toEqual([
      'wait',
      'turn-on app1',
    ]);
  });
});

test('servers in maintenance, or in an unknown state, are not among those kept', () => {
  const site = shop({ act: '[{ turn-off: { service: shop, keep: 3 } }]' });
  const made = plan(situationOf(site, { needed: 1, maintenance: 'web1', unknown: 'web2' }), 'act');
  expect(made.impact[0].after.serving).toBe(3);
});

test('a task is not planned with an empty name', () => {
  const operations = `clear: { event: { finding: leak }, actions: [{ run: { command: [./clear, "cache/{finding.server}"] } }] }`;
  const situation = situationOf(shop({ operations }));
  expect(() => plan(situation, 'clear', finding('leak'))).toThrow('finding.server has no value');
  expect(plan(situation, 'clear', finding('leak', undefined, { server: 'web1' })).summary).toContain('cache/web1');
});
