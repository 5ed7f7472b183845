import { describe, expect, test } from 'vitest';
import { siteOf } from '../../plan/situation.fixture.js';
import { inDependencyOrder } from './dependencies.js';
import { driftOf } from './drift.js';
import { Fleet } from './fleet.js';
import { serversWanted } from './reserve.js';

const site = siteOf(`
services:
  shop: { min_servers: 2, design: { transactions_per_server: 100 }, depends_on: api }
  api: { pool: { driver: kubernetes, deployment: api, server: { cores: 2 } }, depends_on: db }
  db: {}
servers:
  web[1-3]: { service: shop, power: { driver: command, status: [a], turn_on: [b], turn_off: [c] } }
  web3: { transactions: 250 }
  db1: { service: db }
`);
const state = (name, service, more = {}) => ({
  name,
  service,
  power: 'on',
  traffic: 'joined',
  ready: true,
  maintenance: false,
  since: 0,
  ...more,
});
const names = (servers) => servers.map(({ name }) => name);

describe('the fleet', () => {
  test('a server with a driver is unknown until it is observed; one with none is taken to serve', () => {
    const fleet = new Fleet(site, [state('db1', 'db', { power: 'unknown', ready: false })]);
    expect([names(fleet.serving('shop')), names(fleet.serving('db'))]).toEqual([[], ['db1']]);
    expect(fleet.server('web3').size).toBe(2.5);
  });

  test.each([{ power: 'starting' }, { ready: false }, { traffic: 'draining' }, { maintenance: true }])(
    '%j is not serving',
    (change) => {
      const fleet = new Fleet(site, [state('web1', 'shop'), state('web2', 'shop')]);
      expect(fleet.serving('shop')).toHaveLength(2);
      fleet.update([state('web1', 'shop', change)]);
      expect(names(fleet.serving('shop'))).toEqual(['web2']);
    },
  );

  test('members come and go, and servers that the site does not know are ignored', () => {
    const fleet = new Fleet(site, [state('api-10', 'api'), state('api-9', 'api'), state('web7', 'shop')]);
    fleet.update([state('api-2', 'api'), state('api-10', 'api', { ready: false })], ['api-9', 'web1']);
    expect(names(fleet.all())).toEqual(['api-2', 'api-10', 'db1', 'web1', 'web2', 'web3']);
    expect(names(fleet.serving('api'))).toEqual(['api-2']);
  });

  test('services are ordered after those they depend on', () => {
    expect(inDependencyOrder(site, ['shop', 'db', 'api'])).toEqual(['db', 'api', 'shop']);
  });
});

describe('servers wanted', () => {
  const racks = [...'aaaabbbbcccc'].map((rack) => ({ size: 1, labels: { rack } }));

  test.each([
    [{ servers: 2 }, 4, 6],
    [{ servers: 1 }, 0, 1],
    [{ servers: 1 }, 20, 21],
    [{ share: 0.2 }, 10, 12],
    [{ share: 0.2 }, 20, 24],
    [{ lose: 'rack' }, 4, 6],
    [{ lose: 'rack' }, 5, 8],
    [{ lose: 'rack' }, 10, 15],
  ])('with the reserve %j, a need of %i takes %i', (reserve, needed, wanted) => {
    expect(serversWanted({ reserve, min_servers: 0 }, racks, needed)).toBe(wanted);
  });

  test('the reserve is the largest servers', () => {
    const mixed = [3, 1, 1, 1, 1].map((size) => ({ size, labels: {} }));
    expect(serversWanted({ reserve: { servers: 1 }, min_servers: 0 }, mixed, 3)).toBe(4);
  });
});

test('drift is what differs from the site, or from how Headroom left it', () => {
  const fleet = new Fleet(site, [
    state('web1', 'shop'),
    state('web2', 'shop', { traffic: 'drained' }),
    state('web3', 'shop', { power: 'off', maintenance: true }),
    state('api-1', 'api'),
  ]);
  const changes = [
    ['web1', 'turn-off'],
    ['web2', 'join'],
    ['web3', 'turn-on'],
  ].map(([server, action]) => ({ server, action }));
  const pools = new Map([['api', { desired: 1, settings: { cores: 4 } }]]);
  expect(driftOf(fleet, changes, pools).map(({ text }) => text)).toEqual([
    'The site gives the pool of api 2 for cores, and it has 4.',
    'shop has 1 serving, below its minimum of 2.',
    'Headroom left web1 off, and it is on.',
    'Headroom left web2 joined, and it is drained.',
  ]);
});
