import { expect, test } from 'vitest';
import { Fleet } from '../../../knowledge/cms/fleet.js';
import { siteFrom } from '../../../testing/site.js';
import { supplyOf } from './supply.js';

const off = { power: 'off', ready: false, traffic: 'drained' };

function supply(reserve, servers, states = {}) {
  const site = siteFrom(
    `services: { shop: { reserve: ${reserve}, max_servers: 3, design: { transactions_per_server: 100 } } }\nservers: { ${servers} }`,
  );
  const on = { service: 'shop', power: 'on', ready: true, traffic: 'joined', maintenance: false, since: 0 };
  return supplyOf(
    new Fleet(
      site,
      Object.entries(states).map(([name, state]) => ({ ...on, name, ...state })),
    ),
    'shop',
  );
}

test('servers are counted by state, and the count wanted has the reserve but not the maximum', () => {
  const states = { web1: off, web2: { power: 'starting', ready: false }, web3: { traffic: 'draining' } };
  const counted = supply('{ servers: 1 }', '"web[1-5]": { service: shop }', states);
  expect(counted).toMatchObject({ serving: 2, starting: 1, bootMs: 300_000 });
  expect(counted.wanted(7)).toBe(8);
});

test('measured boots replace the declared time, and one that hung does not', () => {
  const states = Object.fromEntries(
    [60, 70, 80, 3000].map((seconds, index) => [`web${index + 1}`, { measuredBootMs: seconds * 1000 }]),
  );
  expect(supply('{ servers: 0 }', '"web[1-4]": { service: shop }', states).bootMs).toBe(80_000);
});

test('with mixed sizes the count follows the servers that would be started or stopped', () => {
  const servers =
    '"small[1-3]": { service: shop, watts: { idle: 100, full: 200 } }, big: { service: shop, transactions: 400, watts: { idle: 150, full: 300 } }';
  expect(supply('{ servers: 0 }', servers, { big: off, small3: off }).wanted(5)).toBe(3);
  expect(supply('{ servers: 0 }', servers).wanted(5)).toBe(2);
});

test('servers crowded into one rack are too few to survive its loss', () => {
  const servers = ['a', 'b', 'c']
    .map((rack) => `"${rack}[1-4]": { service: shop, labels: { rack: ${rack} } }`)
    .join(', ');
  const states = Object.fromEntries(['b2', 'b3', 'b4', 'c2', 'c3', 'c4'].map((name) => [name, off]));
  expect(supply('{ lose: rack }', servers, states).wanted(4)).toBe(8);
  expect(supply('{ lose: rack }', servers).wanted(4)).toBe(6);
});
