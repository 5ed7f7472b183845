import { expect, test } from 'vitest';
import { byHand, grow, HOUR, MINUTE, operator, SECOND, shopSite, shrink, startLoop } from './loop.fixture.js';

const tell = (name) => `
  ${name}:
    event: { finding: [leak, spike] }
    actions: [{ notify: { to: operators, text: ${name} } }]`;

test('across a restart, an open finding gets no second notice, and exactly one recovery', async () => {
  const shop = await startLoop(shopSite(tell('look') + tell('mind')));
  const finding = shop.raise({ kind: 'leak', affected: ['web1'] });
  await shop.pass(MINUTE);
  await shop.loop.outage(shop.loop.now + HOUR);
  shop.loop.onFinding({ change: 'opened', finding });
  shop.loop.onFinding({ change: 'updated', finding: { ...finding, affected: ['web1', 'web2'] } });
  await shop.pass(HOUR);
  for (let replay = 0; replay < 2; replay++) {
    shop.close(finding);
    await shop.pass(MINUTE);
  }
  expect(shop.notices()).toEqual(['warning: look', 'warning: mind', 'resolved: Resolved: leak']);
  expect(new Set(shop.world.notices.map(({ topic }) => topic))).toEqual(new Set([finding.id]));
});

test('a finding that opens and closes between two looks is still told', async () => {
  const shop = await startLoop(shopSite(tell('look')));
  shop.close(shop.raise({ kind: 'spike' }));
  await shop.pass(MINUTE);
  expect(shop.notices()).toEqual(['warning: look', 'resolved: Resolved: spike']);
});

test('a silenced finding triggers nothing until the silence ends', async () => {
  const shop = await startLoop(shopSite(tell('look')));
  shop.raise({ kind: 'leak', silencedUntil: shop.loop.now + HOUR });
  await shop.pass(HOUR - MINUTE);
  expect(shop.states()).toEqual([]);
  await shop.pass(2 * MINUTE);
  expect(shop.notices()).toEqual(['warning: look']);
});

test('a shortage that outgrows its running plan starts the rest at once', async () => {
  const shop = await startLoop(shopSite(grow()));
  await shop.need(5, MINUTE);
  await shop.need(7, SECOND);
  expect(shop.effects()).toEqual(['turn-on web5', 'turn-on web6', 'turn-on web7']);
  await shop.pass(HOUR);
  expect(shop.states()).toEqual(['succeeded', 'succeeded']);
});

test('when no spare is left, people are told once', async () => {
  const shop = await startLoop(
    shopSite(`
  grow:
    event: { finding: shortage }
    approval: auto
    conditions: { spare: { service: shop, power: off } }
    judgment:
      - when: count(spare) > 0
        actions: [{ turn-on: { from: spare, count: finding.servers }, as: added }, { join: added }]
      - actions: [{ notify: { text: "{finding.servers} short" } }]`),
  );
  for (const needed of [10, 11, 12]) await shop.need(needed, HOUR);
  expect(shop.serving()).toHaveLength(8);
  expect(shop.notices()).toEqual(['warning: 2 short']);
});

test('a blocked plan is stored once, and followed by a real one when the freeze ends', async () => {
  const shop = await startLoop(shopSite(grow()));
  await shop.commands.setControls(operator, [{ kind: 'freeze', by: 'duty', until: shop.loop.now + HOUR }]);
  await shop.need(5, HOUR + 10 * MINUTE);
  expect(shop.states()).toEqual(['blocked', 'succeeded']);
  expect(shop.audit('*')).toEqual(['freeze.set', 'freeze.cleared']);
});

test('a hold above what serves grows the service, which shrinks when the hold ends', async () => {
  const shop = await startLoop(shopSite(grow() + shrink()));
  await shop.need(4);
  await shop.commands.setControls(operator, [
    { kind: 'hold', service: 'shop', servers: 7, by: 'duty', until: shop.loop.now + HOUR },
  ]);
  await shop.pass(HOUR - MINUTE);
  expect(shop.serving()).toHaveLength(7);
  await shop.pass(5 * MINUTE);
  expect(shop.serving()).toHaveLength(4);
});

test('three failed plans in a row trip the breaker, which rests and then tries again', async () => {
  const shop = await startLoop(shopSite(grow()));
  const mend = shop.world.fail({ action: 'turn-on' }, 'refused', Infinity);
  await shop.need(5, 20 * MINUTE);
  expect(shop.states().filter((state) => state !== 'blocked')).toEqual(['failed', 'failed', 'failed']);
  expect(shop.notices()).toContain('critical: Headroom has stopped acting on shop');
  mend();
  await shop.pass(30 * MINUTE);
  expect(shop.serving()).toHaveLength(5);
  expect(shop.notices().at(-1)).toBe('resolved: Headroom is acting on shop again');
});

test('failing shrinks never stop growth', async () => {
  const shop = await startLoop(shopSite(grow() + shrink()));
  shop.world.fail({ action: 'turn-off' }, 'refused', Infinity);
  await shop.need(3, 15 * MINUTE);
  expect(shop.notices()).toContain('critical: Headroom has stopped removing capacity from shop');
  await shop.need(5, 6 * MINUTE);
  expect(shop.serving()).toHaveLength(5);
});

test('servers that something else keeps turning on again trip the breaker', async () => {
  const shop = await startLoop(shopSite(shrink()), { observeEveryMs: 30 * SECOND });
  for (let round = 0; round < 3; round++) {
    await shop.need(3, 2 * MINUTE);
    for (const name of ['web1', 'web2', 'web3', 'web4']) shop.world.server(name).place('on');
  }
  await shop.pass(HOUR);
  expect(shop.effects('turn-off')).toHaveLength(3);
  expect(shop.last().status.outcome).toMatch(/reversed its changes 3 times in 10 min; last, it turned web\d on again/);
});

test('a driver that stops answering leaves the power unknown, but not at its first silence', async () => {
  const shop = await startLoop(shopSite(grow()), { observeEveryMs: 30 * SECOND });
  const mend = shop.world.fail({ action: 'read-power', subject: 'web1' }, 'unavailable', Infinity);
  const power = async (ms) => (await shop.pass(ms), shop.loop.serverStates().get('web1').power);
  expect([await power(MINUTE), await power(MINUTE)]).toEqual(['on', 'unknown']);
  mend();
  expect(await power(MINUTE)).toBe('on');
});

test('a manual run that is asked for twice is one plan, and a dry run is none', async () => {
  const shop = await startLoop(shopSite(byHand('start', 'turn-on: web5')));
  expect(await shop.commands.dryRun('start')).toMatchObject({ plan: { steps: [{ servers: ['web5'] }] } });
  expect(shop.states()).toEqual([]);
  await shop.commands.run('start', operator, 'key');
  await shop.commands.run('start', operator, 'key');
  await expect(shop.commands.run('start', { ...operator, name: 'other' }, 'key')).rejects.toThrow('another run');
  await shop.pass(6 * MINUTE);
  expect(shop.states()).toEqual(['succeeded']);
});
