import { expect, test } from 'vitest';
import {
  approver,
  grow,
  HOUR,
  MINUTE,
  operator,
  person,
  secondApprover,
  SECOND,
  shopSite,
  shrink,
  startLoop,
  wholeSite,
} from './loop.fixture.js';

const web = (...numbers) => numbers.map((number) => `web${number}`);

test('nothing happens before approval, and all that follows is in the audit trail', async () => {
  const shop = await startLoop(shopSite(grow('required')));
  await shop.need(6, 10 * MINUTE);
  expect(shop.states()).toEqual(['awaiting-approval']);
  expect(shop.effects()).toEqual([]);

  await shop.approve();
  await shop.pass(6 * MINUTE);
  expect(shop.effects()).toEqual(['turn-on web5', 'turn-on web6', 'join web5', 'join web6']);
  expect(shop.last().status).toMatchObject({ state: 'succeeded', cleared: true });
  expect(shop.audit(shop.last().plan.id)).toEqual([
    'plan.proposed',
    'plan.approved',
    'plan.started',
    'step.confirmed',
    'step.confirmed',
    'plan.succeeded',
    'plan.cleared',
  ]);
});

test('an approval needs the digest and one of the roles', async () => {
  const shop = await startLoop(shopSite(grow('{ roles: [admin] }')));
  await shop.need(5);
  const { id, digest } = shop.last().plan;
  await expect(shop.commands.approve(id, approver, digest)).rejects.toMatchObject({ kind: 'forbidden' });
  await expect(shop.commands.reject(id, operator)).rejects.toMatchObject({ kind: 'forbidden' });
  await expect(shop.commands.cancel(id, person('reader', 'viewer'))).rejects.toMatchObject({ kind: 'forbidden' });
  await expect(shop.commands.approve(id, person('root', 'admin'), 'other')).rejects.toMatchObject({ kind: 'conflict' });
  await expect(shop.commands.approve('none', approver, digest)).rejects.toMatchObject({ kind: 'missing' });
  await shop.pass(MINUTE);
  expect(shop.effects()).toEqual([]);
});

test('two-person approval takes two different people', async () => {
  const shop = await startLoop(shopSite(grow('{ count: 2 }')));
  await shop.need(5);
  await shop.approve(approver);
  await expect(shop.approve(approver)).rejects.toThrow('first has already approved');
  await shop.pass(MINUTE);
  expect(shop.effects()).toEqual([]);
  await shop.approve(secondApprover);
  await shop.approve(secondApprover);
  await shop.pass(SECOND);
  expect(shop.effects()).toEqual(['turn-on web5']);
  expect(shop.last().status.approvals.map(({ by }) => by)).toEqual(['first', 'second']);
});

test.each([
  [2, ['succeeded']],
  [3, ['awaiting-approval']],
])('a standing approval for two servers, asked for %i', async (more, states) => {
  const shop = await startLoop(shopSite(grow('{ auto_up_to: 2 }')));
  await shop.need(4 + more, 10 * MINUTE);
  expect(shop.states()).toEqual(states);
});

test('approvers are asked, reminded, and told when the plan expires; an open finding asks again', async () => {
  const shop = await startLoop(shopSite(grow('{ expires: 30m, remind: 10m }')));
  await shop.need(5, 31 * MINUTE);
  expect(shop.states()).toEqual(['expired', 'awaiting-approval']);
  expect(shop.notices().map((notice) => notice.split(':').slice(0, 2).join(':'))).toEqual([
    'warning: Approval needed',
    'warning: Still waiting for approval',
    'warning: Still waiting for approval',
    'resolved: No longer waiting (expired)',
    'warning: Approval needed',
  ]);
  await expect(shop.approve(approver, shop.loop.plans()[0])).rejects.toThrow('it is expired');
});

test('with on_timeout: approve, silence is consent', async () => {
  const shop = await startLoop(shopSite(grow('{ expires: 10m, on_timeout: approve }')));
  await shop.need(5, 10 * MINUTE - SECOND);
  expect(shop.effects()).toEqual([]);
  await shop.pass(2 * SECOND);
  expect(shop.effects()).toEqual(['turn-on web5']);
});

test('a rejection keeps its comment, and quiets the proposal for the stated time', async () => {
  const shop = await startLoop(shopSite(grow('required')));
  await shop.need(5);
  await shop.commands.reject(shop.last().plan.id, approver, { comment: 'a load test', quietMs: 2 * HOUR });
  await shop.need(6, 2 * HOUR - MINUTE);
  expect(shop.last().status).toMatchObject({ state: 'rejected', outcome: 'Rejected by first: a load test.' });
  await shop.pass(2 * MINUTE);
  expect(shop.states()).toEqual(['rejected', 'awaiting-approval']);
});

test('a plan stays approvable while the count moves, and the remainder follows in another', async () => {
  const shop = await startLoop(shopSite(grow('required')));
  for (const needed of [6, 7, 5, 8, 7]) await shop.need(needed, MINUTE);
  expect(shop.states()).toEqual(['awaiting-approval']);
  await shop.approve();
  await shop.pass(20 * SECOND);
  expect(shop.states()).toEqual(['running', 'awaiting-approval']);
  expect(shop.loop.plans().map(({ plan }) => plan.steps[0].servers)).toEqual([web(5, 6), web(7)]);
});

test('a waiting plan is superseded when its finding closes', async () => {
  const shop = await startLoop(shopSite(grow('required')));
  await shop.need(6);
  await shop.need(4);
  expect(shop.last().status).toMatchObject({ state: 'superseded', outcome: 'The finding has closed.' });
});

test.each([
  ['the load doubles', (shop) => shop.need(8, HOUR), 'superseded'],
  ['the operation is edited', (shop) => shop.loop.setSite(wholeSite(shopSite(shrink('{ count: 2 }')))), 'superseded'],
  ['the approval lapses in an outage', (shop) => shop.loop.outage(shop.loop.now + 2 * HOUR), 'expired'],
])('an approved power-off does not happen if %s first', async (_, meanwhile, state) => {
  const shop = await startLoop(shopSite(shrink('required')), { on: 6 });
  await shop.need(4);
  await shop.approve();
  await meanwhile(shop);
  await shop.pass(10 * MINUTE);
  expect(shop.states()[0]).toBe(state);
  expect(shop.effects()).toEqual([]);
});

test('an approval that finds the plan stale is refused with the reason', async () => {
  const shop = await startLoop(shopSite(grow('required')));
  await shop.need(5);
  shop.close(shop.last().plan.trigger.finding);
  await expect(shop.approve()).rejects.toThrow('it is superseded. The finding has closed.');
});

test('in shadow mode a plan is shown once, and no driver changes anything', async () => {
  const shop = await startLoop(shopSite(grow(), { mode: 'shadow' }));
  await shop.need(6, HOUR);
  expect(shop.states()).toEqual(['shadow']);
  expect(shop.effects()).toEqual([]);
});
