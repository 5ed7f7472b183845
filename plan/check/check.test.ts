import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { exampleSite } from '../../testing/files.js';
import { wholeSite } from '../../workflows/loop/loop.fixture.js';
import { loadSite } from '../../workflows/loop/site.js';
import { siteOf } from '../situation.fixture.js';
import { starters } from '../starters.js';

const base = `services:
  shop: {}
  api: { pool: { driver: kubernetes, deployment: api } }
servers:
  web[1-4]: { service: shop }
  web1: { protected: true }
rules: { oom: { match: { text: x } } }
`;

function faultsOf(text, site = base) {
  try {
    siteOf({ 'site.yaml': site, 'more.yaml': text });
    return [];
  } catch (error) {
    if (!error.faults) throw error;
    return error.faults.map(({ line, column, message }) => `${line}:${column}: ${message}`);
  }
}

const operations = (...entries) =>
  `operations:\n${entries.map((entry, index) => `  op${index + 1}: { ${entry} }\n`).join('')}`;
const byHand = (action, more = '') => operations(`event: manual, actions: [${action}], ${more}`);
const on = (event, more = '') => operations(`event: ${event}, actions: [{ notify: { text: Now. } }], ${more}`);
const daily = (time, action, more = '') => `event: { every: day, at: "${time}" }, actions: [${action}], ${more}`;

test.each(readdirSync(exampleSite('.')))('the example site %s is valid', (name) => {
  expect(loadSite(exampleSite(name)).services.size).toBeGreaterThan(0);
});

test('servers that a timer starts behind a balancer must be joined by some operation', () => {
  const balanced = base.replace('shop: {}', 'shop: { balancers: { driver: haproxy, address: "lb:1", backend: shop } }');
  const start = daily('06:00', '{ turn-on: web2 }');
  expect(faultsOf(operations(start), balanced)).toEqual([expect.stringContaining('follow turn-on with join')]);
  expect(faultsOf(operations(start, daily('06:30', '{ join: web2 }')), balanced)).toEqual([]);
});

describe('one fault, with its way out', () => {
  test.each([
    [byHand('{ turn-of: web2 }'), /"turn-of" is not an action; did you mean "turn-off"/],
    [byHand('{ turn-off: }'), /has no value/],
    [byHand('{ turn-off: { service: shop, count: } }'), /count/],
    [byHand('{ turn-off: { service: shop, labels: { rack: } } }'), /rack/],
    [byHand('{ turn-off: {} }'), /does not say which servers/],
    [byHand('{ turn-off: [] }'), /the list is empty/],
    [byHand('{ turn-off: { power: on } }'), /does not say which servers/],
    [byHand('{ turn-off: { service: shop, powr: on } }'), /unknown key "powr"; did you mean "power"/],
    [byHand('{ turn-off: { service: shpo } }'), /no service "shpo"; did you mean "shop"/],
    [byHand('{ turn-off: "web[3-5]" }'), /no server or condition "web5"/],
    [byHand('{ turn-off: shop }'), /"shop" is a service; write \{ service: shop \}/],
    [byHand('{ turn-off: spar }', 'conditions: { spare: { service: shop } }'), /did you mean "spare"/],
    [byHand('{ join: added }, { turn-on: web2, as: added }'), /no server or condition "added"/],
    [byHand('{ turn-off: web1 }'), /web1 is protected/],
    [byHand('{ turn-off: { service: shop, count: 1, keep: 1 } }'), /give one of the two/],
    [byHand('{ turn-off: web2, turn-on: web3 }'), /unknown key "turn-on"/],
    [byHand('{ turn-off: web2, timout: 1m }'), /did you mean "timeout"/],
    [byHand('{ turn-off: { service: shop, count: -1 } }'), /below zero/],
    [byHand('{ turn-off: { service: shop, count: finding.servers } }'), /no finding starts this operation/],
    [byHand('{ turn-off: { service: shop, count: "1 +" } }'), /in "1 \+"/],
    [byHand('{ turn-off: { service: shop, count: "1 > 0" } }'), /is not a number/],
    [byHand('{ turn-on: { service: api } }'), /use provision/],
    [byHand('{ provision: { service: shop, count: 1 } }'), /use turn-on/],
    [byHand('{ wait: 10 }'), /"10" is not a duration/],
    [byHand('{ reconfigure: { service: api, set: { memory: 6 } } }'), /"6" is not a size/],
    [byHand('{ run: { ssh: [ls] } }'), /needs a server; add "on"/],
    [byHand('{ run: { command: "ls -l" } }'), /a command is a list of arguments/],
    [byHand('{ run: { command: ["{parameters.x}"] } }', 'parameters: { x: {} }'), /may not choose the program/],
    [
      byHand('{ run: { command: [sudo, -n, "{parameters.x}"] } }', 'parameters: { x: {} }'),
      /may not choose the program/,
    ],
    [byHand('{ run: { http: "https://{parameters.x}/stop" } }', 'parameters: { x: {} }'), /may not choose the host/],
    [byHand('{ run: { on: web2, command: [halt], env: { A: b } } }'), /would run on Headroom's own machine/],
    [
      byHand('{ reconfigure: { service: api, count: 1, set: { cores: 1 } } }'),
      /reconfigured as a whole; remove "count"/,
    ],
    [byHand('{ notify: { to: oncall, text: Hi } }'), /no notifier "oncall"/],
    [byHand('{ notify: { text: "{parameters.nmae}" } }', 'parameters: { name: {} }'), /did you mean "parameters.name"/],
    [byHand('{ verify: { finding: closed } }'), /no finding starts/],
    [byHand('{ wait: 1s }', 'parameters: { n: { type: count, default: 9, max: 5 } }'), /too large/],
    [byHand('{ wait: 1s }', 'pattern: notification'), /only notifies/],
    [byHand('{ wait: 1s }', 'pattern: periodic-compulsory'), /write non-periodic-customary/],
    [byHand('{ wait: 1s }', 'approval: automatic'), /"automatic" is not allowed/],
    [operations('event: manual'), /actions or a judgment/],
    [
      operations('event: manual, judgment: [{ actions: [{ wait: 1s }] }, { actions: [{ wait: 2s }] }]'),
      /only the last branch/,
    ],
    [
      operations('event: { finding: leak }, judgment: [{ when: finding.srevers > 1, actions: [{ wait: 1s }] }]'),
      /did you mean "finding.servers"/,
    ],
    [on('{ finding: shortge }'), /did you mean "shortage"/],
    [on('{ rule: om }'), /did you mean "oom"/],
    [on('{ query: slow }'), /no query "slow"/],
    [on('{ every: day }'), /"at" is missing/],
    [on('{ every: day, at: "25:00" }'), /not a time of day/],
    [on('{ every: holiday, at: "12:00" }'), /has no holidays/],
    [on('{ at: 2027-02-30 02:00 }'), /not a date and time/],
    [on('{ cron: "61 * * * *" }'), /not a cron pattern/],
    [on('{ cron: "0 0 30 2 *" }'), /never fires/],
    [on('{ every: day, at: "12:00", calendar: office }'), /no calendar "office"/],
    [on('{ finding: leak }', 'parameters: { n: {} }'), /add "default"/],
    [`calendars: { a: {}, b: {} }\n${on('{ every: day, at: "12:00" }')}`, /several calendars/],
    ['calendars: { a: { timezone: Europe/Berln } }', /did you mean "Europe\/Berlin"/],
    ['calendars: { a: { holidays: DE-XX } }', /no holidays are known for "DE-XX"; the choices are BB/],
    ['calendars: { a: { holidays: days.ics } }', /no file "days.ics"/],
    ['freeze_windows: { a: { from: 2027-02-02, to: 2027-02-01 } }', /ends before it begins/],
    [operations(daily('22:00', '{ turn-off: web2 }')), /nothing reverses this: no operation starts web2/],
    [
      operations(daily('22:00', '{ turn-off: { service: shop } }'), daily('06:00', '{ turn-on: "web[2-3]" }')),
      /starts web4 again/,
    ],
    [
      operations(daily('22:00', '{ turn-off: web2 }', 'approval: auto'), daily('06:00', '{ turn-on: web2 }')),
      /op2 needs a person/,
    ],
    [
      operations(daily('22:00', '{ turn-off: web2 }'), 'event: { cron: "0 22 * * 1" }, actions: [{ turn-on: web2 }]'),
      /op1 takes out web2 just when op2 brings/,
    ],
    [
      operations(
        'event: { finding: leak }, actions: [{ drain: web2 }]',
        'event: { finding: leak, service: shop }, actions: [{ join: web2 }]',
      ),
      /just when/,
    ],
    [operations('event: { finding: shortage, service: shop }, actions: [{ drain: web2 }]'), /makes a shortage worse/],
  ])('%s', (text, message) => {
    expect(faultsOf(text)).toEqual([expect.stringMatching(message)]);
  });

  test('a server of a service that is misspelt', () => {
    expect(
      faultsOf(byHand('{ drain: web1 }'), 'services: { shop: {} }\nservers: { web1: { service: SHOP } }'),
    ).toContainEqual(expect.stringMatching(/did you mean "shop"/));
  });

  test('a label or its value that no server has', () => {
    const site = 'services: { shop: {} }\nservers: { web1: { service: shop, labels: { rack: left } } }';
    expect(faultsOf(byHand('{ drain: { labels: { rak: left } } }'), site)[0]).toMatch(
      /no label "rak"; did you mean "rack"/,
    );
    expect(faultsOf(byHand('{ drain: { labels: { rack: lfet } } }'), site)[0]).toMatch(
      /no rack "lfet"; did you mean "left"/,
    );
  });
});

test('every fault is reported, each at its line and column', () => {
  const text = `operations:
  night:
    event: { finding: surplus, service: shpo }
    actions:
      - wait: 1m
      - drain:
          from: web9
`;
  expect(faultsOf(text).map((fault) => fault.split(': ')[0])).toEqual(['3:32', '7:11']);
});

test.each([
  ['a turn-off that is meant to last', operations(daily('22:00', '{ turn-off: web2 }', 'permanent: true'))],
  [
    'servers that are turned off again by the operation that woke them',
    operations(daily('02:00', '{ turn-on: web2 }, { turn-off: web2 }', 'approval: auto')),
  ],
  [
    'an approved shutdown with a wake-up that would ask',
    operations(daily('22:00', '{ turn-off: web2 }'), daily('06:00', '{ turn-on: web2 }')),
  ],
  [
    'opposite timers at one time of day, on different days',
    operations(
      'event: { every: weekend, at: "06:00" }, actions: [{ turn-off: web2 }]',
      'event: { every: business day, at: "06:00" }, actions: [{ turn-on: web2 }]',
    ),
  ],
])('%s is no fault', (_, text) => {
  expect(faultsOf(text)).toEqual([]);
});

test.each(['green-office', 'elastic', 'shop'])('each starter, and all together, can be added to %s', (name) => {
  const site = loadSite(exampleSite(name));
  const all = starters(site);
  const extended = (yaml) => siteOf({ ...site.source.files, 'new.yaml': `operations:\n${yaml}` });
  for (const { pattern, yaml } of all) {
    const added = Object.entries(extended(yaml).operations).filter(([operation]) => !(operation in site.operations));
    expect(new Set(added.map(([, operation]) => operation.pattern))).toEqual(new Set([pattern]));
  }
  expect(Object.keys(extended(all.map(({ yaml }) => yaml).join('')).operations)).toHaveLength(
    Object.keys(site.operations).length + 8,
  );
});

test("a Deployment's pods are not replaced behind a balancer that would never hear of the new ones", () => {
  const resize = byHand('{ reconfigure: { service: api, set: { memory: 1 GiB } } }');
  const behind = (balancer) => base.replace('deployment: api }', `deployment: api }, balancers: ${balancer}`);
  const load = (site) => () => wholeSite(site + resize);
  const rules = /^rules:.*\n/m;
  expect(load(behind('{ driver: haproxy, address: "lb:9999", backend: api, port: 80 }').replace(rules, ''))).toThrow(
    'this replaces every pod of api',
  );
  expect(load(behind('[]').replace(rules, ''))).not.toThrow();
});
