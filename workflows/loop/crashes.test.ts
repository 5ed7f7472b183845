import { expect, test } from 'vitest';
import { byHand, MINUTE, shopSite, startLoop } from './loop.fixture.js';

const site = shopSite(
  byHand('grow', 'turn-on: [web5, web6]', 'join: [web5, web6]') +
    byHand('shrink', 'turn-off: [web3, web4]') +
    byHand('undone', 'turn-off: web4', 'verify: { command: [check], timeout: 1s }'),
  { service: 'metrics: none' },
).replace('boot: 5m', 'boot: 2s');

/** From the nth transaction or changing call on, nothing gets through, as if the process had died there. */
function dieAt({ loop, world }, point) {
  let passed = 0;
  let isArmed = true;
  const mortal = (owner, method, fault) => {
    const original = owner[method].bind(owner);
    owner[method] = (...args) => {
      if (isArmed && passed++ >= point) throw fault;
      return original(...args);
    };
  };
  const death = new Error('killed');
  mortal(loop.store, 'transact', death);
  mortal(world, 'change', death);
  return { death, disarm: () => (isArmed = false) };
}

test.each([
  ['grow', 'succeeded', ['web1', 'web2', 'web3', 'web4', 'web5', 'web6']],
  ['shrink', 'succeeded', ['web1', 'web2']],
  ['undone', 'rolled-back', ['web1', 'web2', 'web3', 'web4']],
])('%s ends %s, with no effect repeated, wherever Headroom dies', async (operation, state, serving) => {
  let point = 0;
  for (let hasDied = true; hasDied; point++) {
    const shop = await startLoop(site, { drainMs: 1000, shutdownMs: 1000 });
    shop.world.fail({ action: 'run' }, 'failed', Infinity);
    await shop.run(operation, 0);
    const { death, disarm } = dieAt(shop, point);
    hasDied = await shop.loop.advanceTo(shop.loop.now + MINUTE).then(
      () => false,
      (error) => error === death || Promise.reject(error),
    );
    disarm();
    // Longer than any step's timeout, which an outage must not use up.
    await shop.loop.outage(shop.loop.now + 55 * MINUTE);
    await shop.loop.advanceTo(shop.loop.now + MINUTE);

    const effects = shop.world.effects
      .filter(({ action }) => action !== 'notify')
      .map(({ action, subject, balancer }) => `${action} ${subject} ${balancer}`);
    expect({ point, states: shop.states(), serving: shop.serving(), effects }).toEqual({
      point,
      states: [state],
      serving,
      effects: [...new Set(effects)],
    });
  }
  expect(point).toBeGreaterThan(30);
});
