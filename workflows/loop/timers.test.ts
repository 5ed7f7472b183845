import { expect, test } from 'vitest';
import { HOUR, MINUTE, operator, SECOND, shopSite, START, startLoop, wholeSite } from './loop.fixture.js';

const at = (time) => Date.parse(`2027-01-${time}:00Z`);
const timer = (name, time, action, more = 'approval: auto') => `
  ${name}:
    event: { every: day, at: ${time} }
    ${more}
    actions: [${action}]`;
const wake = (time, more) => timer('wake', time, '{ turn-on: [web5, web6] }, { join: [web5, web6] }', more);
const rest = (time, more) => timer('rest', time, '{ turn-off: [web5, web6] }', more);
const office = (operations, service = '') => shopSite(operations, { service: `metrics: none\n    ${service}` });
const times = (shop, wanted) =>
  shop.world.effects.filter(({ action, subject }) => action === wanted && subject === 'web5').map(({ time }) => time);

test('a timer fires on time, once a day', async () => {
  const shop = await startLoop(office(wake('08:10') + rest('22:00')));
  await shop.loop.advanceTo(at('13T00:00'));
  expect(times(shop, 'turn-on')).toEqual([at('11T08:10'), at('12T08:10')]);
  expect(times(shop, 'turn-off')).toEqual([at('11T22:00'), at('12T22:00')]);
});

test('a start missed in an outage runs on return', async () => {
  const shop = await startLoop(office(wake('08:10') + rest('22:00')));
  await shop.loop.advanceTo(at('11T08:05'));
  await shop.loop.outage(at('11T08:20'));
  await shop.pass(HOUR);
  expect(times(shop, 'turn-on')).toEqual([at('11T08:20')]);
});

test('a night shutdown missed until noon does not run, and the audit trail says why', async () => {
  const shop = await startLoop(office(wake('06:00') + rest('22:00')), { on: 6 });
  await shop.loop.outage(at('14T12:00'));
  await shop.pass(HOUR);
  expect(shop.effects()).toEqual([]);
  expect(shop.loop.store.auditTrail.filter(({ subject }) => subject === 'rest')).toMatchObject([
    { action: 'timer.skipped', reason: expect.stringContaining('wake has since come due') },
  ]);
});

test('a shutdown that an outage interrupts does not go on at noon', async () => {
  const shop = await startLoop(office(wake('06:00') + rest('22:00')), { on: 6, drainMs: 5 * MINUTE });
  await shop.loop.advanceTo(at('11T22:02'));
  await shop.loop.outage(at('12T12:00'));
  await shop.pass(10 * MINUTE);
  expect(shop.effects('turn-off')).toEqual([]);
  expect(shop.serving()).toHaveLength(6);
});

test('a plan asks ahead, runs at its time, and its approval also wakes the servers', async () => {
  const shop = await startLoop(office(wake('06:00', '') + rest('22:00', 'approval: { ask: 4h }')), { on: 6 });
  await shop.loop.advanceTo(at('11T18:00') - 1);
  expect(shop.states()).toEqual([]);
  await shop.loop.advanceTo(at('11T18:00'));
  await shop.approve();
  await shop.loop.advanceTo(at('12T07:00'));
  expect(times(shop, 'turn-off')).toEqual([at('11T22:00')]);
  expect(times(shop, 'turn-on')).toEqual([at('12T06:00')]);
});

test('a customary timer that a guard blocks is skipped', async () => {
  const shop = await startLoop(office(wake('06:00') + rest('09:00')), { on: 6 });
  await shop.commands.setControls(operator, [
    { kind: 'hold', service: 'shop', servers: 6, by: 'duty', until: at('11T10:00') },
  ]);
  await shop.loop.advanceTo(at('11T12:00'));
  expect(shop.audit(shop.last().plan.id)).toEqual(['plan.proposed', 'plan.skipped']);
  expect(shop.effects()).toEqual([]);
});

test.each([
  ['until the guard passes', '11T12:00', ['blocked', 'succeeded']],
  ['until a later timer overtakes it', '12T07:00', ['blocked']],
])('a compulsory timer notifies once and keeps trying %s', async (_, held, states) => {
  const shop = await startLoop(
    office(wake('06:00') + rest('09:00', 'approval: auto\n    pattern: periodic-compulsory')),
    { on: 6 },
  );
  await shop.commands.setControls(operator, [
    { kind: 'hold', service: 'shop', servers: 6, by: 'duty', until: at(held) },
  ]);
  await shop.loop.advanceTo(at('12T08:00'));
  expect(shop.loop.plans().flatMap(({ plan, status }) => (plan.operation === 'rest' ? status.state : []))).toEqual(
    states,
  );
  expect(shop.notices()).toEqual(['warning: rest could not do all that it must, and keeps trying']);
});

test('a compulsory start that fails is tried again, on all its servers', async () => {
  const shop = await startLoop(office(wake('09:00', 'approval: auto\n    pattern: periodic-compulsory')));
  shop.world.fail({ action: 'turn-on' }, 'refused', 2);
  await shop.loop.advanceTo(at('11T09:10'));
  expect(shop.states()).toEqual(['failed', 'succeeded']);
  expect(shop.serving()).toHaveLength(6);
});

test('a host whose guests veto its shutdown is skipped', async () => {
  const shop = await startLoop(office(wake('06:00') + rest('09:00'), 'before_off: { ssh: [no-guests] }'), { on: 6 });
  shop.world.fail({ action: 'before_off' }, 'failed', Infinity);
  await shop.loop.advanceTo(at('11T12:00'));
  expect(shop.last().status).toMatchObject({ state: 'blocked', outcome: expect.stringContaining('before_off vetoed') });
  expect(shop.serving()).toHaveLength(6);
});

test('an edited timer takes its new time, and has missed nothing', async () => {
  const shop = await startLoop(office(wake('20:00')));
  await shop.loop.advanceTo(at('11T12:00'));
  shop.loop.setSite(wholeSite(office(wake('11:00'))));
  await shop.loop.advanceTo(at('12T21:00'));
  expect(times(shop, 'turn-on')).toEqual([at('12T11:00')]);
});

test('the heartbeat is pinged while timers run, and not while Headroom is down', async () => {
  const shop = await startLoop(
    shopSite(wake('20:00'), { top: 'heartbeat: { url: "http://127.0.0.1:1/ping", every: 1m }' }),
  );
  await shop.loop.advanceTo(START + 10 * MINUTE + SECOND);
  await shop.loop.outage(START + HOUR);
  expect(shop.world.heartbeats).toBe(11);
});

test.each([
  ['with no approval', 'approval: auto'],
  ['approved ahead', 'approval: { ask: 3h, expires: 6h }'],
])('timers missed in an outage run in the order of their times, %s', async (_, terms) => {
  const later = timer('a-later', '10:00', '{ turn-on: [web7] }, { join: [web7] }', terms);
  const shop = await startLoop(office(wake('09:00', terms) + later));
  await shop.pass(MINUTE);
  for (const record of shop.loop.plans()) await shop.approve(undefined, record);
  await shop.loop.outage(at('11T11:00'));
  await shop.pass(HOUR);
  expect(shop.effects().slice(-3)).toEqual(['join web6', 'turn-on web7', 'join web7']);
});

test('a missed start waits ten minutes at most for an earlier missed timer', async () => {
  const shop = await startLoop(
    office(timer('long', '08:30', '{ wait: 5h }, { run: { command: [job] } }') + wake('10:00')),
  );
  await shop.loop.outage(at('11T11:00'));
  await shop.pass(HOUR);
  expect(times(shop, 'turn-on')).toEqual([at('11T11:10')]);
});

test('by default, a start that a freeze blocks is told of and made up for', async () => {
  const shop = await startLoop(office(wake('09:00')));
  await shop.commands.setControls(operator, [{ kind: 'freeze', by: 'duty', until: at('11T09:30') }]);
  await shop.loop.advanceTo(at('11T09:45'));
  expect(shop.notices()).toEqual(['warning: wake could not do all that it must, and keeps trying']);
  expect(shop.serving()).toHaveLength(6);
});

test('servers that were booting when a freeze began join once it ends', async () => {
  const shop = await startLoop(office(wake('09:00', 'approval: auto\n    pattern: periodic-customary')));
  await shop.loop.advanceTo(at('11T09:02'));
  await shop.commands.setControls(operator, [{ kind: 'freeze', by: 'duty', until: at('11T11:00') }]);
  await shop.loop.advanceTo(at('11T11:00') - 1);
  expect(shop.effects('join')).toEqual([]);
  await shop.loop.advanceTo(at('11T11:01'));
  expect(shop.serving()).toHaveLength(6);
  expect(shop.states()).toEqual(['succeeded']);
});

test.each([
  ['all of which are on', 6],
  ['some of which are on', 5],
])('a start soon after a shutdown wakes its servers, %s when it would ask', async (_, on) => {
  const shop = await startLoop(office(rest('12:00', '') + wake('12:45', '')), { on });
  await shop.loop.advanceTo(at('11T11:30'));
  await shop.approve();
  await shop.loop.advanceTo(at('11T13:00'));
  expect(times(shop, 'turn-on')).toEqual([at('11T12:45')]);
});

test('a timer that has nothing to ask ahead of its time asks once it has', async () => {
  const shop = await startLoop(office(wake('12:00') + rest('12:30', '')));
  await shop.loop.advanceTo(at('11T12:10'));
  expect(shop.last()).toMatchObject({ plan: { operation: 'rest' }, status: { state: 'awaiting-approval' } });
  await shop.approve();
  await shop.loop.advanceTo(at('11T13:00'));
  expect(times(shop, 'turn-off')).toEqual([at('11T12:30')]);
});

test('an edit that keeps a firing, whose plan waits, does not lose it', async () => {
  const shop = await startLoop(office(wake('12:00', '')));
  await shop.loop.advanceTo(at('11T11:30'));
  shop.loop.setSite(wholeSite(office(wake('12:00', '')).replace('every: day', 'every: monday')));
  await expect(shop.approve()).rejects.toThrow('has been edited');
  await shop.pass(MINUTE);
  expect(shop.states()).toEqual(['superseded', 'awaiting-approval']);
});

test('a freeze that refuses a second start leaves the first to join once it ends', async () => {
  const actions = '{ turn-on: { servers: [web5, web6], power: off, batch: 1 }, as: added }, { join: added }';
  const shop = await startLoop(office(timer('wake', '09:00', actions)));
  await shop.loop.advanceTo(at('11T09:02'));
  await shop.commands.setControls(operator, [{ kind: 'freeze', by: 'duty', until: at('11T11:00') }]);
  await shop.loop.advanceTo(at('11T11:00') - 1);
  expect(shop.effects()).toEqual(['turn-on web5']);
  await shop.loop.advanceTo(at('11T11:30'));
  expect(shop.serving()).toHaveLength(6);
});

test('servers that were booting when the breaker tripped join once it closes', async () => {
  const shop = await startLoop(office(wake('09:00', 'approval: auto\n    pattern: periodic-customary')));
  await shop.loop.advanceTo(at('11T09:02'));
  await shop.commands.setControls(operator, [
    { kind: 'breaker', service: 'shop', cause: 'failures', reason: 'Plans failed.', until: at('11T09:32') },
  ]);
  await shop.loop.advanceTo(at('11T09:33'));
  expect(shop.serving()).toHaveLength(6);
});
