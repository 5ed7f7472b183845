import { describe, expect, test } from 'vitest';
import {
  byHand,
  HOUR,
  MINUTE,
  operator,
  poolSite,
  SECOND,
  shopSite,
  START,
  startLoop,
  wholeSite,
} from './loop.fixture.js';

const unmeasured = (operations, { service = '', ...rest } = {}) =>
  shopSite(operations, { service: `metrics: none\n    ${service}`, ...rest });
const daily = (name, time, actions, more = 'approval: auto') => `
  ${name}:
    event: { every: day, at: ${time} }
    permanent: true
    ${more}
    actions: [${actions}]`;
const freeze = (shop) => shop.commands.setControls(operator, [{ kind: 'freeze', by: 'duty' }]);

/** Calls `happen` whenever a driver is about to do this. */
function upon({ world }, wanted, happen) {
  world.mishapFor = ({ action, subject }) => void (action === wanted && happen(world.servers.get(subject)));
}

/** Headroom dies once it has stored that it is about to make this call, and is back a minute later. */
async function dieBefore(shop, operation, wanted, meanwhile) {
  const { loop, world } = shop;
  const transact = loop.store.transact;
  await shop.run(operation, 0);
  world.mishapFor = ({ action }) => {
    if (action !== wanted) return undefined;
    loop.store.transact = () => Promise.reject(new Error('killed'));
    return 'ignored';
  };
  await expect(shop.pass(MINUTE)).rejects.toThrow('killed');
  [loop.store.transact, world.mishapFor] = [transact, () => undefined];
  await meanwhile();
  await loop.outage(loop.now + MINUTE);
  await shop.pass(20 * MINUTE);
}

describe('just before a server is stopped', () => {
  const site = unmeasured(byHand('stop', 'turn-off: web4'), { service: 'before_off: { ssh: [may-stop] }' });

  test('a drain that a reload has undone during before_off is applied again', async () => {
    const shop = await startLoop(site);
    upon(shop, 'before_off', ({ seats }) => (seats[0].admitted = true));
    await shop.run('stop', MINUTE);
    expect(shop.effects()).toEqual(['drain web4', 'before_off web4', 'drain web4', 'turn-off web4']);
    expect(shop.states()).toEqual(['succeeded']);
  });

  test('maintenance that has begun at a balancer keeps it on', async () => {
    const shop = await startLoop(site);
    upon(shop, 'before_off', ({ seats }) => (seats[0].maintenance = true));
    await shop.run('stop', MINUTE);
    expect(shop.effects('turn-off', 'join')).toEqual([]);
  });

  test('a drain that a reload has undone during an outage is applied again', async () => {
    const shop = await startLoop(unmeasured(byHand('stop', 'turn-off: web4')));
    await dieBefore(shop, 'stop', 'turn-off', () => (shop.world.server('web4').seats[0].admitted = true));
    expect(shop.effects()).toEqual(['drain web4', 'drain web4', 'turn-off web4']);
  });

  test.each([
    ['a restart', unmeasured(byHand('act', 'restart: web4')), 'turn-off'],
    ['a restart task', unmeasured(byHand('act', 'restart: web4'), { service: 'restart: { ssh: [go] }' }), 'restart'],
    ['a repeatable task', unmeasured(byHand('act', 'run: { on: web4, ssh: [go], repeatable: true }')), 'run'],
    ['a new setting', unmeasured(byHand('act', 'reconfigure: { servers: web4, set: { cores: 1 } }')), 'reconfigure'],
    [
      'a lower floor',
      poolSite(byHand('act', 'deprovision: { service: shop, count: 1 }'), 'manage: floor').replace(
        '  pool:',
        '  metrics: none\n    pool:',
      ),
      'set-floor',
    ],
    [
      'a removal',
      poolSite(byHand('act', 'deprovision: { service: shop, count: 1 }')).replace(
        '  pool:',
        '  metrics: none\n    pool:',
      ),
      'deprovision',
    ],
  ])('%s that a crash cut short meets the guards again', async (_, text, action) => {
    const shop = await startLoop(text);
    await dieBefore(shop, 'act', action, () => freeze(shop));
    expect(shop.effects(action)).toEqual([]);
    expect([shop.states(), shop.serving().length]).toEqual([['blocked'], 4]);
  });
});

describe('an undo powers nothing off', () => {
  const text = unmeasured(byHand('start', 'turn-on: web5', 'wait: 1h'), { service: 'before_off: { ssh: [may-stop] }' });

  test('in a service that has gone back to shadow mode', async () => {
    const shop = await startLoop(text);
    const { plan } = await shop.run('start', 10 * MINUTE);
    shop.loop.setSite(wholeSite(text.replace('mode: live', 'mode: shadow')));
    await shop.commands.cancel(plan.id, operator);
    await shop.pass(MINUTE);
    expect([shop.states(), shop.effects()]).toEqual([['cancelled'], ['turn-on web5']]);
  });

  test('in a freeze that begins while it is under way', async () => {
    const shop = await startLoop(text);
    const { plan } = await shop.run('start', 10 * MINUTE);
    shop.world.fail({ action: 'before_off' });
    await shop.commands.cancel(plan.id, operator);
    await shop.pass(SECOND);
    await freeze(shop);
    await shop.pass(MINUTE);
    expect([shop.states(), shop.effects('turn-off')]).toEqual([['cancelled'], []]);
  });

  test('in a freeze that begins between two tries', async () => {
    const shop = await startLoop(text);
    const { plan } = await shop.run('start', 10 * MINUTE);
    shop.world.fail({ action: 'turn-off' });
    await shop.commands.cancel(plan.id, operator);
    await shop.pass(SECOND);
    await freeze(shop);
    await shop.pass(MINUTE);
    expect([shop.states(), shop.effects('turn-off')]).toEqual([['cancelled'], []]);
  });
});

test.each([6, 4])('an undo lowers a floor only if the load allows: with %i needed, it stays that', async (needed) => {
  const shop = await startLoop(
    poolSite(byHand('grow', 'provision: { service: shop, count: 2 }', 'run: { command: [check] }'), 'manage: floor'),
  );
  shop.world.fail({ action: 'run' }, 'failed');
  await shop.need(needed);
  await shop.run('grow', 5 * MINUTE);
  expect(shop.world.pools.get('shop').floor).toBe(needed);
});

describe('an edit of the site', () => {
  test("that moves a server to another service takes it out of the first one's plans", async () => {
    const text = unmeasured(byHand('stop', 'wait: 5m', 'turn-off: [web3, web4]'));
    const shop = await startLoop(text, { on: 6 });
    await shop.run('stop', MINUTE);
    const moved = text.replace('\nservers:', '\n  db: { metrics: none }\nservers:\n  web4: { service: db }');
    shop.loop.setSite(wholeSite(moved));
    await shop.pass(10 * MINUTE);
    expect(shop.effects('turn-off')).toEqual(['turn-off web3']);
  });

  const inZone = (timezone, more) =>
    unmeasured(daily('rest', '15:00', '{ turn-off: web4 }', more), {
      top: `calendars: { office: { timezone: ${timezone} } }`,
    });

  test('that moves a firing into the past does not make it a missed one', async () => {
    const shop = await startLoop(inZone('UTC'));
    await shop.loop.advanceTo(START + 2 * HOUR);
    shop.loop.setSite(wholeSite(inZone('Asia/Dhaka')));
    await shop.pass(HOUR);
    expect(shop.effects()).toEqual([]);
  });

  test('that takes a firing away ends the plan that was approved for it', async () => {
    const shop = await startLoop(inZone('UTC', ''));
    await shop.loop.advanceTo(START + 6.5 * HOUR);
    await shop.approve();
    shop.loop.setSite(wholeSite(inZone('America/New_York', '')));
    await shop.pass(HOUR);
    expect([shop.states(), shop.effects()]).toEqual([['superseded'], []]);
  });

  test('that makes a service live lets an open finding have its remedy', async () => {
    const operations = `
  mend: { event: { finding: leak }, approval: auto, actions: [{ restart: finding.affected }] }`;
    const shop = await startLoop(unmeasured(operations, { mode: 'shadow' }));
    shop.raise({ kind: 'leak', affected: ['web1'] });
    await shop.pass(MINUTE);
    shop.loop.setSite(wholeSite(unmeasured(operations)));
    await shop.pass(HOUR);
    expect(shop.states()).toEqual(['shadow', 'succeeded']);
  });
});

describe('a timer', () => {
  test('that must keep trying restarts no server twice', async () => {
    const operations = daily(
      'fresh',
      '08:10',
      '{ restart: "web[1-4]" }',
      'approval: auto\n    pattern: periodic-compulsory',
    );
    const shop = await startLoop(unmeasured(operations, { service: 'restart: { ssh: [restart] }' }), {
      on: 6,
      observeEveryMs: MINUTE,
    });
    const mend = shop.world.fail({ action: 'read-power', subject: 'web2' }, 'unavailable', Infinity);
    await shop.pass(HOUR);
    mend();
    await shop.pass(HOUR);
    expect(shop.effects('restart').sort()).toEqual([1, 2, 3, 4].map((number) => `restart web${number}`));
  });

  test('that was held up leaves on those of its servers that a later timer starts', async () => {
    const operations =
      daily('rest', '08:10', '{ wait: 30m }, { turn-off: [web3, web4] }') +
      daily('wake', '08:20', '{ turn-on: web4 }, { join: web4 }');
    const shop = await startLoop(unmeasured(operations));
    await shop.pass(HOUR);
    expect(shop.effects('turn-off')).toEqual(['turn-off web3']);
  });
});

describe('after a long outage', () => {
  const unlessObjected = unmeasured(byHand('stop', 'turn-off: web4').replace('auto', '{ on_timeout: approve }'));

  test('an approval that was never used has lapsed', async () => {
    const shop = await startLoop(unlessObjected);
    await shop.run('stop', MINUTE);
    await shop.approve();
    await shop.loop.outage(START + 2 * HOUR);
    await shop.pass(MINUTE);
    expect([shop.states(), shop.effects()]).toEqual([['expired'], []]);
  });

  test('that ends just before a timer, people still have time to object', async () => {
    const shop = await startLoop(
      unmeasured(daily('rest', '10:00', '{ turn-off: web4 }', 'approval: { on_timeout: approve }')),
    );
    await shop.loop.outage(START + 2 * HOUR - SECOND);
    await shop.pass(29 * MINUTE);
    expect([shop.states(), shop.effects()]).toEqual([['awaiting-approval'], []]);
    await shop.pass(2 * MINUTE);
    expect(shop.states()).toEqual(['succeeded']);
  });

  test.each([1, 31])('that began after %i minutes of the wait, silence is not taken for approval', async (minutes) => {
    const shop = await startLoop(unlessObjected);
    await shop.run('stop', minutes * MINUTE);
    await shop.loop.outage(START + 2 * HOUR);
    await shop.pass(MINUTE);
    expect([shop.states(), shop.effects()]).toEqual([['superseded'], []]);
  });

  test('a run by hand that never began has lapsed', async () => {
    const shop = await startLoop(unmeasured(byHand('stop', 'turn-off: web4')));
    await shop.run('stop', 0);
    await shop.loop.outage(START + 2 * HOUR);
    await shop.pass(MINUTE);
    expect([shop.states(), shop.effects()]).toEqual([['expired'], []]);
  });
});

test('growth does not bring down a floor that has been raised since it was planned', async () => {
  const shop = await startLoop(
    poolSite(byHand('grow', 'wait: 1m', 'provision: { service: shop, count: 1 }'), 'manage: floor'),
  );
  await shop.run('grow', SECOND);
  await shop.world.pools.get('shop').setFloor(9);
  await shop.pass(5 * MINUTE);
  expect([shop.states(), shop.world.pools.get('shop').floor]).toEqual([['succeeded'], 9]);
});

test('a size that was not known when the plan was made is judged once it has been read', async () => {
  const shop = await startLoop(shopSite(byHand('shrink', 'reconfigure: { servers: web1, set: { cores: 1 } }')));
  shop.world.server('web1').settings.cores = 16;
  shop.world.fail({ action: 'read-settings' });
  await shop.need(4);
  await shop.run('shrink', MINUTE);
  expect([shop.states(), shop.effects()]).toEqual([['blocked'], []]);
});
