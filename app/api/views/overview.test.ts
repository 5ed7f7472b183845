import { expect, test } from 'vitest';
import { Fleet } from '../../../knowledge/cms/fleet.js';
import { siteSource } from '../../../knowledge/site/source.js';
import { parseWholeSite } from '../../../workflows/loop/site.js';
import { serverRows } from './cms.js';
import { heatMap } from './heat-map.js';
import { overview } from './overview.js';
import { standingOf } from './standing.js';

const now = Date.parse('2027-01-18T09:00:00Z');
const site = parseWholeSite(
  siteSource('.', {
    'site.yaml': `
services:
  archive: { metrics: none }
  cart: { design: { transactions_per_server: 100, cpu: { per_transaction: 0.5% } } }
  quiet: { design: { transactions_per_server: 100 } }
  shop: { design: { transactions_per_server: 100, cpu: { per_transaction: 0.5% } } }
servers:
  archive1: { service: archive }
  cart[1-2]: { service: cart }
  quiet1: { service: quiet }
  web[1-3]: { service: shop, memory: 4 GB, labels: { rack: a } }
  web2: { transactions: 200, labels: { rack: b } }
`,
  }),
);

const need = (service, load, time = now) => [
  service,
  { service, time, fresh: true, load, capacityPerServer: 100, wanted: 2, reasons: ['As needed.'] },
];
const cost = (mean, design) => ({ mean, design });
const status = (server, transactions, time = now) => [
  server,
  {
    server,
    time,
    transactions,
    cpu: transactions / 2,
    memory: 1e9,
    cpuCost: cost(0.6, 0.5),
    memoryCost: cost(5, null),
  },
];
const picture = {
  now,
  delayMs: 40_000,
  site,
  fleet: new Fleet(site, [{ name: 'web3', service: 'shop', power: 'off', traffic: 'drained', ready: false, since: 0 }]),
  needs: new Map([need('cart', 50), need('shop', 270), need('quiet', 99, now - 71_000)]),
  statuses: new Map([status('web1', 90), status('web2', 180), status('web3', 70), status('quiet1', 99, now - 71_000)]),
};
const leak = (runs_out) => ({
  id: runs_out,
  time: now,
  opened: now,
  kind: 'leak',
  service: 'cart',
  resource: 'memory',
  evidence: { runs_out },
});

test('services are ranked by headroom, counting a large server for more, and stale figures are unknown', () => {
  const { services } = overview(picture, [leak('2027-01-18T12:00:00.000Z'), leak('2027-01-18T10:00:00.000Z')]);
  expect(services).toMatchObject([
    {
      name: 'shop',
      headroom: expect.closeTo(0.1),
      capacity: 300,
      serving: 2,
      servers: 3,
      bottleneck: 'cpu',
      runsOut: null,
    },
    { name: 'cart', headroom: 0.75, bottleneck: 'memory', runsOut: '2027-01-18T10:00:00.000Z', findings: { leak: 2 } },
    { name: 'quiet', headroom: null, load: null, data: 'stale' },
    { name: 'archive', headroom: null, data: 'none' },
  ]);
});

test('an old leak is among the worst findings, however many lesser ones have opened since', () => {
  const later = (kind, length) => Array.from({ length }, (_, id) => ({ ...leak(null), id: `${kind}${id}`, kind }));
  const { worst, openFindings } = overview(picture, [...later('surplus', 2), ...later('message', 300), leak('old')]);
  expect([openFindings, ...worst.map(({ id }) => id)]).toEqual([303, 'old', 'message0', 'message1', 'message2']);
});

test.each([
  ['load', [90, 90, null]],
  ['cpu', [45, 90, null]],
  ['memory', [25, 25, null]],
  ['cost', [120, 120, null]],
])('the heat map of %s leaves out what is off or stale', (measure, values) => {
  expect(heatMap(picture, measure, ['shop', 'quiet']).groups).toMatchObject([
    { servers: ['web1', 'web2', 'web3'], values, states: ['serving', 'serving', 'off'] },
    { values: [null], states: ['silent'] },
  ]);
});

test('servers are found by name or label, and sorted with the unknown last', () => {
  const names = (filter) => serverRows(picture, { sort: 'name', ...filter }).map(({ name }) => name);
  expect(names({ search: 'RACK=a' })).toEqual(['web1', 'web3']);
  expect(names({ service: 'shop', sort: 'cpu' })).toEqual(['web2', 'web1', 'web3']);
  expect(names({ condition: 'silent' })).toEqual(['cart1', 'cart2', 'quiet1']);
});

const receiving = { state: 'receiving', reasons: [] };

test.each([
  [receiving, /are arriving, but have not been analysed yet. Headroom allows \d+ s/],
  [{ state: 'no-data', reasons: ['Nothing has arrived yet.'] }, /^Nothing has arrived yet/],
])('a service without fresh figures says whether samples are on their way', (telemetry, reason) => {
  const summary = { ...overview(picture, []).services.find(({ name }) => name === 'cart'), data: 'stale' };
  const { reasons } = standingOf(picture, summary, { findings: [], plans: [], controls: [], inactions: [], telemetry });
  expect(reasons.slice(-2)).toEqual([expect.stringContaining('no fresh data'), expect.stringMatching(reason)]);
});

test('doing nothing has its reasons, and a lapsed or another service’s control is not among them', () => {
  const summary = overview(picture, []).services.find(({ name }) => name === 'cart');
  const controls = [
    { kind: 'freeze', by: 'ops', reason: 'a release' },
    { kind: 'hold', by: 'ops', service: 'shop', servers: 3, until: now + 1 },
    { kind: 'hold', by: 'ops', service: 'cart', servers: 3, until: now },
  ];
  expect(
    standingOf(picture, summary, { findings: [leak(null)], plans: [], controls, inactions: [], telemetry: receiving }),
  ).toEqual({
    doing: 'nothing',
    reasons: [
      'ops has frozen changes: a release',
      expect.stringContaining('shadow mode'),
      'No operation answers the leak finding.',
      'As needed.',
    ],
  });
});
