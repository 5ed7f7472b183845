import { describe, expect, test } from 'vitest';
import { finding, MINUTE, NOW, plan, shop, situationOf, timer } from '../situation.fixture.js';
import { nextAttempt } from './next-attempt.js';
import { reviewWaitingPlan } from './review.js';

const timers = (approval = 'required', pattern = 'periodic-customary') =>
  shop({
    operations: `night: { pattern: ${pattern}, event: { every: day, at: "12:00" }, approval: ${approval}, actions: [{ turn-off: { service: shop, count: 4 } }] }
  morning: { event: { every: day, at: "18:00" }, actions: [{ turn-on: { service: shop } }] }`,
  });

describe('approval terms', () => {
  test('by default one approver has an hour, and is reminded half-way', () => {
    expect(plan(situationOf(shop(), { needed: 4 }), 'shrink', finding('surplus', 2)).approval).toMatchObject({
      required: true,
      roles: ['approver'],
      count: 1,
      expiresAt: NOW + 60 * MINUTE,
      remindAt: [NOW + 30 * MINUTE],
      onTimeout: 'expire',
    });
  });

  test('a standing approval covers plans up to its bound', () => {
    const stateWith = (needed) => plan(situationOf(timers('{ auto_up_to: 2 }'), { needed }), 'night', timer()).state;
    expect([stateWith(4), stateWith(3)]).toEqual(['running', 'awaiting-approval']);
  });

  test("a timer's plan asks ahead, and leaves the load to be judged at its time", () => {
    const site = timers('{ count: 2, roles: admin, expires: 10m, remind: 25m }');
    const made = plan(situationOf(site, { needed: 6, now: NOW - 60 * MINUTE }), 'night', timer());
    expect(made.notBefore).toBe(NOW);
    expect(made.impact[0].removes).toHaveLength(4);
    expect(made.approval).toMatchObject({
      count: 2,
      roles: ['admin'],
      expiresAt: NOW + 10 * MINUTE,
      remindAt: [NOW - 35 * MINUTE, NOW - 10 * MINUTE],
    });
    expect(made.guards).toContainEqual(expect.objectContaining({ guard: 'need', verdict: 'deferred' }));
  });

  test('an approved shutdown authorises the timer that wakes those servers, and no others', () => {
    const now = NOW + 360 * MINUTE;
    const stopped = (server, approved) => ({
      time: NOW,
      server,
      service: 'shop',
      action: 'turn-off',
      plan: 'p',
      approved,
    });
    const wake = (changes) => plan(situationOf(timers(), { off: 'web[5-6]', now, changes }), 'morning', timer(now));
    expect(wake([stopped('web5', true), stopped('web6', true)])).toMatchObject({
      state: 'running',
      outline: ['turn-on web5 web6'],
    });
    expect(wake([stopped('web5', true), stopped('web6', false)])).toMatchObject({
      state: 'running',
      outline: ['turn-on web5'],
    });
    expect(wake([]).state).toBe('awaiting-approval');
  });
});

describe('a waiting plan', () => {
  const waiting = plan(situationOf(shop(), { needed: 3 }), 'shrink', finding('surplus', 3));
  const review = (given, site = shop(), now = undefined) => reviewWaitingPlan(situationOf(site, given), waiting, now);

  test('stays while some of it is safe and useful, though the count has moved', () => {
    for (const needed of [1, 2, 4, 5]) expect(review({ needed })).toEqual({ keep: true });
  });

  test('outlasts a freeze and a gap in the data', () => {
    expect(review({ needed: 3, controls: { freezes: [{ by: 'sre' }] } }).keep).toBe(true);
    expect(review({ needed: 3, need: { fresh: false } }).keep).toBe(true);
  });

  test('goes when the load needs every server, its finding closes, its work is done, or its operation is edited', () => {
    expect(review({ needed: 6 }).reason).toMatch(/needs 6 servers/);
    expect(review({ needed: 3 }, shop(), { ...waiting.trigger.finding, state: 'closed' }).reason).toMatch(/closed/);
    expect(review({ needed: 3, off: waiting.impact[0].removes }).reason).toMatch(/already/);
    expect(
      review({ needed: 3 }, shop().replace('service: shop, count: finding.servers', 'service: shop, count: 1')).reason,
    ).toMatch(/edited/);
  });
});

test('a compulsory timer tries again for just the servers that were kept back', () => {
  const site = timers('required', 'periodic-compulsory');
  const first = plan(situationOf(site, { needed: 3 }), 'night', timer());
  const after = (made) => nextAttempt(made, 0, { steps: made.steps.length, dropped: [] });
  const again = after(first);
  expect(again).toEqual({ ...timer(), remaining: 1 });
  const second = plan(
    situationOf(site, { needed: 1, off: first.impact[0].removes, now: NOW + MINUTE }),
    'night',
    again,
    2,
  );
  expect(second.impact[0].removes).toHaveLength(1);
  expect(after(second)).toBeUndefined();
  expect(after(plan(situationOf(timers(), { needed: 3 }), 'night', timer()))).toBeUndefined();
});
