import { expect, test } from 'vitest';
import { SimulatedDrivers } from '../../execute/simulated/simulated-drivers.js';
import { wholeSite } from './loop.fixture.js';
import { findOwnHost } from './own-host.js';
import { recover } from './recover.js';

const site = wholeSite(`
mode: live
services:
  db: {}
  trial: { mode: shadow }
  shop:
    depends_on: db
    after_on: { ssh: [deploy] }
    balancers: [{ driver: haproxy, address: "127.0.0.1:1", backend: shop }]
servers:
  db1: { service: db, boot: 50ms, aliases: [store.example.com], power: { driver: command, status: [a], turn_on: [b], turn_off: [c] } }
  trial1: { service: trial, power: { driver: process, command: [a] } }
  web[1-6]: { service: shop, boot: 10ms, power: { driver: command, status: [a], turn_on: [b], turn_off: [c] } }
`);

async function recovered(options = {}) {
  const drivers = new SimulatedDrivers(site, { now: Date.now, isOn: (name) => name === 'web1' || name === 'web2' });
  const { world } = drivers;
  world.server('web2').seats[0].admitted = false;
  world.server('web4').seats[0].maintenance = true;
  world.fail({ action: 'turn-on', subject: 'web5' }, 'refused');
  const results = await recover(site, drivers, {
    services: ['shop', 'trial', 'db'],
    except: new Set(['web6']),
    pollMs: 5,
    ...options,
  });
  return {
    results: Object.fromEntries(
      results.map(({ service, server, result }) => [server === 'all' ? service : server, result]),
    ),
    effects: world.effects.map(({ action, subject }) => `${action} ${subject}`),
  };
}

test("dependencies start first, a person's maintenance stands, and one failure stops nothing else", async () => {
  const { results, effects } = await recovered();
  expect(results).toEqual({
    trial: 'skipped',
    db1: 'recovered',
    web1: 'already serving',
    web2: 'recovered',
    web3: 'recovered',
    web4: 'skipped',
    web5: 'failed',
    web6: 'skipped',
  });
  expect(effects[0]).toBe('turn-on db1');
  expect(effects.filter((effect) => effect.endsWith('web3'))).toEqual(['turn-on web3', 'after_on web3', 'join web3']);
  expect(effects).toHaveLength(5);
});

test('a dry run changes nothing', async () => {
  const { results, effects } = await recovered({ dryRun: true });
  expect(results).toMatchObject({ db1: 'would recover', web1: 'already serving' });
  expect(effects).toEqual([]);
});

test('Headroom knows its own host by name or alias, and takes no process for it', () => {
  expect(['WEB3', 'store.example.com', 'trial1', 'other'].map((name) => findOwnHost(site, [name]))).toEqual([
    'web3',
    'db1',
    undefined,
    undefined,
  ]);
});
