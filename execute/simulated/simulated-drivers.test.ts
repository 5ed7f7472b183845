import { describe, expect, test } from 'vitest';
import * as contract from '../contract.fixture.js';
import { failureOf, signal, siteIn, target } from '../drivers.fixture.js';
import { SimulatedDrivers } from './simulated-drivers.js';

const site = siteIn(
  '/',
  `
services:
  shop:
    balancers: [{ driver: demo, url: http://a }, { driver: demo, url: http://b }]
    before_off: { command: [guests] }
  api: { pool: { driver: kubernetes, deployment: api, server: { boot: 0 } } }
  render: { pool: { driver: kubernetes, deployment: render, manage: floor } }
servers:
  web[1-2]: { service: shop, boot: 0, cores: 4, memory: 4 GiB }
  web3: { service: shop, boot: 5m }
`,
);
const [web1, web2, web3] = ['web1', 'web2', 'web3'].map((name) => target(name));

function simulate(options = {}) {
  const clock = { time: 0 };
  const drivers = new SimulatedDrivers(site, { now: () => clock.time, ...options });
  const { world } = drivers;
  return {
    drivers,
    world,
    clock,
    server: web1,
    restart: () => drivers,
    actions: () => world.effects.map(({ action }) => action),
  };
}

describe('the contract', () => {
  const given = (more) => () => {
    const simulation = simulate();
    return { ...simulation, ...more(simulation.world) };
  };
  const balanced = given((world) => ({
    other: web2,
    isAdmitted: ({ name }) => world.server(name).isServing,
    setMaintenance: (isOn) => (world.server('web1').seats[1].maintenance = isOn),
  }));
  contract.powerContract(given((world) => ({ isOn: () => world.server('web1').power === 'on' })));
  contract.balancerContract(balanced);
  contract.maintenanceContract(balanced);
  contract.poolContract(
    given((world) => ({ service: 'api', names: () => [...world.pools.get('api').members.keys()] })),
  );
  contract.floorContract(given((world) => ({ service: 'render', floor: () => world.pools.get('render').floor })));
  contract.resizerContract(
    given(() => ({ subject: { service: 'shop', server: web1 }, wanted: { cores: 8, memory: 6e9 } })),
  );
  contract.notifierContract(
    given((world) => ({ received: () => world.notices.map((notice) => JSON.stringify(notice)) })),
  );
});

test('a server is ready after exactly its boot time, and cannot be turned off meanwhile', async () => {
  const { drivers, clock } = simulate({ isOn: () => false });
  await drivers.turnOn(web3, signal);
  clock.time = 299_999;
  expect(await drivers.readiness(web3, signal)).toEqual({ ready: false, reason: 'web3 is starting' });
  expect(await drivers.turnOn(web3, signal)).toBe('unchanged');
  expect(await failureOf(drivers.turnOff(web3, signal))).toMatchObject({ retryable: true });
  clock.time = 300_000;
  expect(await drivers.readiness(web3, signal)).toEqual({ ready: true });
});

test('a lost reply has had its effect, and the retry has none', async () => {
  const { drivers, world, actions } = simulate();
  world.fail({ action: 'provision' }, 'lost-reply');
  expect(await failureOf(drivers.provision('api', 1, 'key', signal))).toMatchObject({ failure: 'timeout' });
  expect(await drivers.provision('api', 1, 'key', signal)).toBe('unchanged');
  expect(actions()).toEqual(['provision']);
  expect((await drivers.pool('api', signal)).desired).toBe(2);
});

test('an ignored shutdown leaves the server on, and a hook can veto', async () => {
  const { drivers, world } = simulate();
  world.fail({ action: 'turn-off', subject: 'web1' }, 'ignored');
  world.fail({ action: 'before_off' }, 'failed');
  expect(await drivers.turnOff(web1, signal)).toBe('changed');
  expect(await drivers.powerState(web1, signal)).toBe('on');
  expect(await failureOf(drivers.hook('before_off', web1, 'key', signal))).toMatchObject({ failure: 'failed' });
  expect(await drivers.hook('after_on', web1, 'key', signal)).toBeUndefined();
});

test('with one of two balancers unreachable, a drain changes neither, and a join changes the other', async () => {
  const { drivers, world } = simulate({ isOn: (name) => name !== 'web2' });
  world.fail({ action: 'read-balancer', balancer: 1 }, 'unavailable', Infinity);
  expect(await failureOf(drivers.drain(web1, signal))).toMatchObject({ failure: 'unavailable' });
  expect(world.effects).toEqual([]);
  expect(await failureOf(drivers.join(web2, signal))).toMatchObject({ failure: 'unavailable' });
  expect(world.effects).toMatchObject([{ action: 'join', subject: 'web2', balancer: 0 }]);
});

test('a drain lasts until the requests end', async () => {
  const { drivers, clock, actions } = simulate({ drainMs: 1000 });
  expect(await drivers.drain(web1, signal)).toMatchObject({ state: 'draining' });
  expect(await drivers.drain(web1, signal)).toMatchObject({ state: 'draining' });
  clock.time = 1000;
  expect(await drivers.drain(web1, signal)).toMatchObject({ state: 'drained' });
  expect(actions()).toEqual(['drain', 'drain']);
});
