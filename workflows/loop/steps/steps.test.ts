import { describe, expect, test } from 'vitest';
import { byHand, grow, HOUR, MINUTE, operator, SECOND, shopSite, shrink, startLoop } from '../loop.fixture.js';

const timeOf = (shop, action, subject) =>
  shop.world.effects.find((effect) => effect.action === action && effect.subject === subject).time;
const draining = (shop) => shop.effects('drain').map((effect) => effect.split(' ')[1]);
const hooks = 'before_off: { ssh: [no-guests] }\n    after_on: { ssh: [deploy] }\n    ready: { tcp: "127.0.0.1:1" }';

describe('growing', () => {
  test('a server joins every balancer only after it has booted, run after_on and passed its probe', async () => {
    const shop = await startLoop(shopSite(grow(), { service: hooks }));
    const pass = shop.world.fail({ action: 'ready', subject: 'web5' }, 'failed', Infinity);
    await shop.need(5, 8 * MINUTE);
    expect(shop.effects()).toEqual(['turn-on web5', 'after_on web5']);
    pass();
    await shop.pass(20 * SECOND);
    expect(shop.world.server('web5').seats.map(({ admitted }) => admitted)).toEqual([true, true]);
    expect(shop.loop.serverStates().get('web5').measuredBootMs).toBeGreaterThanOrEqual(8 * MINUTE);
  });

  test('a server that never gets ready is turned off again, and the others serve', async () => {
    const shop = await startLoop(shopSite(grow(), { service: hooks }));
    shop.world.fail({ action: 'ready', subject: 'web5' }, 'failed', Infinity);
    await shop.need(6, 21 * MINUTE);
    expect(shop.loop.plans()[0].status).toMatchObject({
      state: 'failed',
      outcome: expect.stringMatching(/web5: timed out .* ready/),
    });
    expect(shop.effects('join', 'turn-off')).toEqual(['join web6', 'turn-off web5']);
    await shop.pass(10 * MINUTE);
    expect(shop.serving()).toContain('web7');
  });

  test('a lost reply is not a second effect', async () => {
    const shop = await startLoop(shopSite(grow()));
    shop.world.fail({ action: 'turn-on' }, 'lost-reply');
    await shop.need(5, 6 * MINUTE);
    expect(shop.effects()).toEqual(['turn-on web5', 'join web5']);
    expect(shop.states()).toEqual(['succeeded']);
  });

  test('a server that a person has put in maintenance at a balancer is never joined', async () => {
    const shop = await startLoop(shopSite(grow()));
    await shop.need(5, MINUTE);
    shop.world.server('web5').seats[1].maintenance = true;
    await shop.pass(20 * MINUTE);
    expect(shop.effects('join')).toEqual(['join web6']);
    expect(shop.loop.serverStates().get('web5').maintenance).toBe(true);
  });
});

describe('shrinking', () => {
  const sixWithFourNeeded = async (options = {}, site = shopSite(shrink() + grow())) => {
    const shop = await startLoop(site, { on: 6, drainMs: 5 * MINUTE, ...options });
    return shop;
  };

  test('power goes off only once the drain is over', async () => {
    const shop = await sixWithFourNeeded();
    await shop.need(4, 10 * MINUTE);
    const [first] = draining(shop);
    expect(timeOf(shop, 'turn-off', first) - timeOf(shop, 'drain', first)).toBeGreaterThanOrEqual(5 * MINUTE);
    expect(shop.serving()).toHaveLength(4);
    expect(shop.states()).toEqual(['succeeded']);
  });

  test('a drain that times out is undone, and power is never forced off', async () => {
    const shop = await sixWithFourNeeded({ drainMs: HOUR });
    await shop.need(4, 15.5 * MINUTE);
    expect(shop.last().status).toMatchObject({
      state: 'rolled-back',
      outcome: expect.stringContaining('waiting for it to drain'),
    });
    expect(shop.effects('turn-off')).toEqual([]);
    expect(shop.serving()).toHaveLength(6);
  });

  test('when load doubles, the drain is called off within an interval and the rest is started', async () => {
    const shop = await sixWithFourNeeded(
      { drainMs: 45 * MINUTE },
      shopSite(shrink() + grow(), { service: 'limits: { drain_timeout: 1h }' }),
    );
    await shop.need(4, 5 * MINUTE);
    await shop.need(8, 10 * SECOND);
    expect(shop.serving()).toHaveLength(6);
    expect(shop.effects('turn-on')).toEqual(['turn-on web7', 'turn-on web8']);
    await shop.pass(HOUR);
    expect(shop.states()).toEqual(['cancelled', 'succeeded']);
    expect(shop.effects('turn-off')).toEqual([]);
  });

  test('only as many drains are called off as the load needs', async () => {
    const shop = await sixWithFourNeeded();
    await shop.need(3, MINUTE);
    await shop.need(4, 10 * MINUTE);
    expect(shop.effects('turn-off')).toHaveLength(2);
    expect(shop.last().status).toMatchObject({ state: 'succeeded', dropped: [{ reason: 'the load needs it again' }] });
  });

  test.each([
    [4, 4],
    [6, 6],
  ])('after a crash between drain and power-off, a need of %i leaves %i serving', async (needed, serving) => {
    const shop = await sixWithFourNeeded();
    await shop.need(4, 4 * MINUTE);
    await shop.loop.outage(shop.loop.now + HOUR);
    await shop.loop.advanceTo(shop.loop.now + 20 * SECOND);
    expect(shop.effects('turn-off')).toEqual([]);
    await shop.need(needed, MINUTE);
    expect(shop.serving()).toHaveLength(serving);
    expect(shop.effects('turn-off')).toHaveLength(6 - serving);
  });

  test('a BMC that accepts a shutdown and stays on times the step out, and is never recorded as off', async () => {
    const shop = await sixWithFourNeeded({ drainMs: 0 });
    shop.world.fail({ action: 'turn-off' }, 'ignored');
    await shop.need(5, 10.5 * MINUTE);
    expect(shop.last().status).toMatchObject({
      state: 'rolled-back',
      outcome: expect.stringContaining('to power off (it is on)'),
    });
    const { changed } = await shop.loop.store.statesSince(0);
    expect(changed.filter(({ power }) => power === 'off').map(({ name }) => name)).toEqual(['web7', 'web8']);
    expect(shop.serving()).toHaveLength(6);
  });

  test('with one balancer unreachable, nothing is removed', async () => {
    const shop = await sixWithFourNeeded();
    shop.world.fail({ action: 'read-balancer', balancer: 1 }, 'unavailable', Infinity);
    await shop.need(4, 30 * SECOND);
    expect(shop.last().status).toMatchObject({ state: 'failed', needsPerson: undefined });
    expect(shop.effects()).toEqual([]);
  });

  test('a reload in mid-drain is drained again', async () => {
    const shop = await sixWithFourNeeded();
    await shop.need(5, 2 * MINUTE);
    const [server] = draining(shop);
    shop.world.server(server).seats[0].admitted = true;
    await shop.pass(4 * MINUTE);
    expect(shop.effects()).toEqual([`drain ${server}`, `drain ${server}`]);
    await shop.pass(2 * MINUTE);
    expect(shop.effects('turn-off')).toEqual([`turn-off ${server}`]);
  });

  test('before_off can veto one server, which serves again', async () => {
    const shop = await sixWithFourNeeded({}, shopSite(byHand('rest', 'turn-off: [web5, web6]'), { service: hooks }));
    shop.world.fail({ action: 'before_off', subject: 'web5' }, 'failed');
    await shop.need(4);
    const { status } = await shop.run('rest', 10 * MINUTE);
    expect(status).toMatchObject({ state: 'succeeded', outcome: expect.stringContaining('web5: before_off vetoed') });
    expect(shop.effects('turn-off', 'join').sort()).toEqual(['join web5', 'turn-off web6']);
  });

  test('a server that a guard keeps after a task has run on it serves again', async () => {
    const retire = byHand('retire', 'drain: web6', 'run: { on: web6, ssh: [flush] }', 'wait: 10m', 'turn-off: web6');
    const shop = await sixWithFourNeeded({ drainMs: 0 }, shopSite(retire));
    await shop.need(4);
    const { status } = await shop.run('retire', MINUTE);
    await shop.need(6, 10 * MINUTE);
    expect(shop.effects()).toEqual(['drain web6', 'run web6', 'join web6']);
    expect(status.state).toBe('blocked');
  });

  test('a veto does not set off an endless round of drains', async () => {
    const shop = await sixWithFourNeeded({ drainMs: 0 }, shopSite(shrink(), { service: hooks }));
    shop.world.fail({ action: 'before_off' }, 'failed', Infinity);
    await shop.need(5, HOUR);
    expect(draining(shop)).toHaveLength(6);
    expect(new Set(draining(shop)).size).toBeGreaterThan(1);
  });

  test('a freeze in mid-drain keeps the servers, and puts them back', async () => {
    const shop = await sixWithFourNeeded();
    await shop.need(4, MINUTE);
    await shop.commands.setControls(operator, [{ kind: 'freeze', by: 'duty' }]);
    await shop.pass(5 * MINUTE);
    expect(shop.loop.plans()[0].status).toMatchObject({
      state: 'blocked',
      outcome: expect.stringContaining('duty has frozen'),
    });
    expect(shop.serving()).toHaveLength(6);
  });

  test('a server put in maintenance in mid-drain is neither turned off nor rejoined', async () => {
    const shop = await sixWithFourNeeded();
    await shop.need(5, MINUTE);
    const [server] = draining(shop);
    await shop.commands.setControls(operator, [{ kind: 'maintenance', server, by: 'duty' }]);
    await shop.pass(10 * MINUTE);
    expect(shop.effects()).toEqual([`drain ${server}`]);
  });
});

describe('failure and cancelling', () => {
  const swap = byHand('swap', 'turn-on: web5', 'join: web5', 'turn-off: web1', 'run: { command: [check] }');

  test('a failure undoes the steps in reverse', async () => {
    const shop = await startLoop(shopSite(swap, { service: 'limits: { cooldown: 0 }' }));
    shop.world.fail({ action: 'run' }, 'failed');
    await shop.need(4);
    const { status } = await shop.run('swap', 20 * MINUTE);
    expect(shop.effects()).toEqual([
      ...['turn-on web5', 'join web5', 'drain web1', 'turn-off web1'],
      ...['turn-on web1', 'join web1', 'drain web5', 'turn-off web5'],
    ]);
    expect(status.state).toBe('rolled-back');
  });

  test('an undo that fails is escalated, and capacity that is needed stays', async () => {
    const shop = await startLoop(shopSite(swap));
    shop.world.fail({ action: 'run' }, 'failed');
    shop.world.fail({ action: 'turn-on', subject: 'web1' }, 'refused');
    await shop.need(4);
    const { status } = await shop.run('swap', HOUR);
    expect(status).toMatchObject({
      state: 'failed',
      needsPerson: true,
      outcome: expect.stringContaining('The undo failed'),
    });
    expect(shop.notices()).toEqual([expect.stringMatching(/^critical: A person is needed/)]);
    expect(shop.serving()).toEqual(['web2', 'web3', 'web4', 'web5']);
  });

  test.each([
    ['false', 1, 'failed'],
    ['true', 2, 'succeeded'],
  ])('a task with an unknown outcome and repeatable: %s runs %i times', async (repeatable, times, state) => {
    const shop = await startLoop(
      shopSite(byHand('migrate', 'turn-on: web5', `run: { command: [migrate], repeatable: ${repeatable} }`)),
    );
    shop.world.fail({ action: 'run' }, 'lost-reply');
    const { status } = await shop.run('migrate', 10 * MINUTE);
    expect(shop.effects('run')).toHaveLength(times);
    expect(status.state).toBe(state);
    expect(shop.effects('turn-off')).toEqual([]);
  });

  test.each([
    [false, 'off'],
    [true, 'on'],
  ])('cancelling a start with keep: %s leaves the server %s', async (keep, power) => {
    const shop = await startLoop(shopSite(byHand('start', 'turn-on: web5', 'join: web5')));
    const { plan, status } = await shop.run('start', MINUTE);
    await shop.commands.cancel(plan.id, operator, { keep, comment: 'wrong rack' });
    await shop.pass(10 * MINUTE);
    expect(status).toMatchObject({
      state: 'cancelled',
      outcome: expect.stringContaining('Cancelled by duty: wrong rack'),
    });
    expect(shop.world.server('web5').power).toBe(power);
    expect(shop.effects('join')).toEqual([]);
    await expect(shop.commands.cancel(plan.id, operator)).rejects.toThrow('already ended');
  });

  test('a cancelled drain is rejoined, and its finding does not bring it straight back', async () => {
    const shop = await startLoop(shopSite(shrink()), { on: 6, drainMs: 5 * MINUTE });
    await shop.need(4, MINUTE);
    await shop.commands.cancel(shop.last().plan.id, operator);
    await shop.pass(30 * MINUTE);
    expect(shop.states()).toEqual(['cancelled']);
    expect(shop.serving()).toHaveLength(6);
  });

  test('a changed setting is put back to what the driver said it was', async () => {
    const resize = byHand(
      'resize',
      'reconfigure: { from: web1, set: { workers: 8 } }',
      'verify: { command: [check], timeout: 1m }',
    );
    const shop = await startLoop(shopSite(resize, { service: 'resizer: { get: [get], set: [set] }' }));
    shop.world.server('web1').settings.workers = 4;
    shop.world.fail({ action: 'run' }, 'failed', Infinity);
    const { plan, status } = await shop.run('resize', 30 * SECOND);
    expect(plan.steps[0].changes).toMatchObject([{ field: 'workers', from: 4 }]);
    expect(Number(shop.world.server('web1').settings.workers)).toBe(8);
    await shop.pass(MINUTE);
    expect(status.state).toBe('rolled-back');
    expect(shop.world.server('web1').settings.workers).toBe(4);
  });
});

describe('rolling restarts', () => {
  const restart = `
  restart:
    event: { finding: leak }
    approval: auto
    actions: [{ restart: { from: finding.affected, batch: 1 } }]`;
  const leaking = async (service) => {
    const shop = await startLoop(shopSite(restart, { service }));
    await shop.need(3);
    return { shop, finding: shop.raise({ kind: 'leak', affected: ['web1', 'web2', 'web3'] }) };
  };

  test('each server warms up before the next is drained', async () => {
    const { shop } = await leaking('restart: { ssh: [restart] }\n    warmup: 3m');
    await shop.pass(10 * MINUTE);
    expect(shop.effects()).toEqual([3, 2, 1].flatMap((n) => [`drain web${n}`, `restart web${n}`, `join web${n}`]));
    expect(timeOf(shop, 'drain', 'web2') - timeOf(shop, 'join', 'web3')).toBe(3 * MINUTE);
  });

  test('with no probe, a restarted server is given a minute before it takes traffic', async () => {
    const { shop } = await leaking('restart: { ssh: [restart] }');
    await shop.pass(10 * MINUTE);
    const timeOf = (wanted) => shop.world.effects.find(({ action }) => action === wanted).time;
    expect(timeOf('join') - timeOf('restart')).toBeGreaterThanOrEqual(MINUTE);
  });

  test('with no restart task, a server is powered off and on', async () => {
    const { shop } = await leaking('');
    await shop.pass(20 * MINUTE);
    expect(shop.effects().slice(0, 4)).toEqual(['drain web3', 'turn-off web3', 'turn-on web3', 'join web3']);
    expect(shop.states()).toEqual(['succeeded']);
  });

  test('the first failure halts the roll, and only that server is put back', async () => {
    const { shop } = await leaking('restart: { ssh: [restart] }');
    shop.world.fail({ action: 'restart', subject: 'web2' }, 'failed');
    await shop.pass(90 * SECOND);
    expect(shop.effects()).toEqual(['drain web3', 'restart web3', 'join web3', 'drain web2', 'join web2']);
    expect(shop.states()).toEqual(['rolled-back']);
  });

  test('a finding that stays open is recorded as not cleared, and only newly affected servers are restarted', async () => {
    const { shop, finding } = await leaking('restart: { ssh: [restart] }');
    await shop.pass(3 * HOUR);
    expect(shop.last().status).toMatchObject({ state: 'succeeded', cleared: false });
    shop.loop.onFinding({ change: 'updated', finding: { ...finding, affected: [...finding.affected, 'web4'] } });
    await shop.pass(HOUR);
    expect(shop.effects('restart')).toEqual([3, 2, 1, 4].map((n) => `restart web${n}`));
  });
});
