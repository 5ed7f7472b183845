import { expect, test } from 'vitest';
import { byHand, HOUR, MINUTE, operator, poolSite, SECOND, startLoop } from './loop.fixture.js';

const scaling = `
  grow:
    event: { finding: shortage }
    approval: auto
    actions: [{ provision: { service: shop, count: finding.servers } }]
  shrink:
    event: { finding: surplus }
    approval: auto
    actions: [{ deprovision: { service: shop, count: finding.servers } }]`;

const powers = (shop) => [...shop.loop.serverStates().values()].map(({ power }) => power);

test('a pending member is not capacity, and a plan ends only when its members are ready', async () => {
  const shop = await startLoop(poolSite(scaling));
  await shop.need(6, 20 * SECOND);
  expect(powers(shop)).toEqual(['on', 'on', 'on', 'on', 'starting', 'starting']);
  expect(shop.states()).toEqual(['running']);
  await shop.pass(MINUTE);
  expect(shop.states()).toEqual(['succeeded']);
  expect(shop.serving()).toHaveLength(6);
});

test('a server that was created, though the reply was lost, is not created again', async () => {
  const shop = await startLoop(poolSite(scaling));
  shop.world.fail({ action: 'provision' }, 'lost-reply');
  await shop.need(5, SECOND);
  await shop.loop.outage(shop.loop.now + 5 * MINUTE);
  await shop.pass(5 * MINUTE);
  expect(shop.world.pools.get('shop').members.size).toBe(5);
  expect(shop.states()).toEqual(['succeeded']);
});

test('the members that were drained are the ones removed, and they leave the CMS', async () => {
  const shop = await startLoop(poolSite(scaling));
  await shop.need(2, MINUTE);
  const { servers } = shop.last().plan.steps[0];
  expect(shop.effects('deprovision')).toEqual(servers.map((name) => `deprovision ${name}`));
  expect([...shop.loop.serverStates().keys()]).toEqual(shop.serving());
  expect(shop.states()).toEqual(['succeeded']);
});

test('a member that vanishes leaves the CMS, and is replaced', async () => {
  const shop = await startLoop(poolSite(scaling));
  await shop.need(4, MINUTE);
  shop.world.pools.get('shop').lose('shop-2');
  await shop.pass(3 * MINUTE);
  expect([...shop.loop.serverStates().keys()]).toEqual(['shop-1', 'shop-3', 'shop-4', 'shop-5']);
});

test('members that a failed plan created are removed again', async () => {
  const shop = await startLoop(
    poolSite(byHand('add', 'provision: { service: shop, count: 2 }', 'run: { command: [check] }')),
  );
  shop.world.fail({ action: 'run' }, 'failed');
  await shop.need(4);
  const { status } = await shop.run('add', 5 * MINUTE);
  expect(status.state).toBe('rolled-back');
  expect(shop.serving()).toEqual(['shop-1', 'shop-2', 'shop-3', 'shop-4']);
});

test('a provider that takes the order and creates nothing times the step out, and the outcome says so', async () => {
  const shop = await startLoop(poolSite(byHand('add', 'provision: { service: shop, count: 2 }, timeout: 1m')));
  const pool = shop.world.pools.get('shop');
  const view = await pool.observe();
  pool.add = async () => ((pool.observe = async () => ({ ...view, desired: 6 })), 'changed');
  const { status } = await shop.run('add', 2 * MINUTE);
  expect(status).toMatchObject({
    state: 'failed',
    outcome: expect.stringContaining('2 members that the pool was asked for may still appear'),
  });
});

test('with manage: floor, only the minimum is set', async () => {
  const shop = await startLoop(poolSite(scaling, 'manage: floor'));
  const pool = Object.assign(shop.world.pools.get('shop'), { scaledBy: 'the HPA "shop"' });
  await shop.need(6, 5 * MINUTE);
  expect(pool.floor).toBe(6);
  await shop.need(3, 5 * MINUTE);
  expect(pool.floor).toBe(3);
  expect(new Set(shop.effects())).toEqual(new Set(['set-floor shop']));
  expect(shop.states()).toEqual(['succeeded', 'succeeded']);
});

test('after three reversals in ten minutes Headroom stops acting, says why, and waits for a person', async () => {
  const shop = await startLoop(poolSite(scaling));
  for (let round = 0; round < 3; round++) {
    await shop.need(5, 2 * MINUTE);
    shop.world.pools.get('shop').scaleTo(4);
  }
  await shop.pass(3 * HOUR);
  expect(shop.effects('provision')).toHaveLength(3);
  expect(shop.last().status).toMatchObject({
    state: 'blocked',
    outcome: expect.stringMatching(/reversed its changes 3 times.*manage: floor/),
  });
  expect(shop.notices()).toEqual(['critical: Headroom has stopped acting on shop']);

  await shop.commands.resetBreaker(operator, 'shop');
  await shop.pass(2 * MINUTE);
  expect(shop.serving()).toHaveLength(5);
});

test('a pool that an HPA owns is left alone', async () => {
  const shop = await startLoop(poolSite(scaling));
  shop.world.pools.get('shop').scaledBy = 'the HPA "shop"';
  await shop.pass(MINUTE);
  await shop.need(6, HOUR);
  expect(shop.states()).toEqual(['blocked']);
  expect(shop.last().status.outcome).toContain('manage: floor');
});

const balanced = (operations) =>
  poolSite(operations).replace(
    '    pool:',
    '    balancers: { driver: haproxy, address: "127.0.0.1:1", backend: shop, port: 80 }\n    pool:',
  );

test('members that the provider protects from removal go back into service', async () => {
  const shop = await startLoop(balanced(byHand('remove', 'deprovision: { service: shop, count: 2 }')));
  shop.world.fail({ action: 'deprovision' }, 'held');
  await shop.need(2);
  await shop.run('remove', 5 * MINUTE);
  expect([shop.states(), shop.serving().length]).toEqual([['blocked'], 4]);
});

test('two plans that grow a pool at once each join their own members, whichever is ready first', async () => {
  const shop = await startLoop(balanced(byHand('add', 'provision: { service: shop, count: 1 }')));
  await shop.run('add', 5 * SECOND);
  await shop.run('add', 5 * SECOND);
  shop.world.server('shop-6').settlesAt = shop.loop.now;
  await shop.pass(5 * MINUTE);
  expect([shop.states(), shop.serving().length]).toEqual([['succeeded', 'succeeded'], 6]);
});
