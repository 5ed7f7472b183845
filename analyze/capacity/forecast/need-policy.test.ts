import { deserialize, serialize } from 'node:v8';
import { describe, expect, test } from 'vitest';
import { NeedPolicy } from './need-policy.js';
import { dailyWave, MINUTE, noise, PolicyRig, START } from './policy.fixture.js';

const noisy =
  (shape, spread = 0.02, random = noise()) =>
  (minute) =>
    Math.max(0, shape(minute) * (1 + spread * random()));

function trained(options = {}, load = noisy(dailyWave), minutes = 2 * 1440) {
  const rig = new PolicyRig(options);
  rig.run(minutes, load);
  return rig;
}

describe('with no history', () => {
  test('three samples above what the servers carry are a shortage, and one is not', () => {
    const rig = new PolicyRig({ interval: '1s', boot: 1000, serving: 2, reserve: 1 });
    expect([230, 230, 230].map((load) => rig.look(load).gap?.servers)).toEqual([undefined, undefined, 2]);

    const calm = new PolicyRig({ interval: '1s', boot: 1000, serving: 2 });
    expect([150, 150, 150, 900, 150, 150].map((load) => calm.look(load).gap)).toEqual(Array(6).fill(null));
  });

  test('servers that are starting count, and the surplus follows the fall within half a minute', () => {
    const rig = new PolicyRig({ interval: '1s', boot: 2000, serving: 2 });
    expect(rig.run(1, () => 400)).toMatchObject({ starts: 3, stops: 0 });
    expect(rig.run(10 / 60, () => 80).stops).toBe(0);
    expect(rig.run(10 / 60, () => 80).stops).toBe(4);
  });

  test('nothing shrinks in the first three boot times', () => {
    const rig = new PolicyRig({ serving: 10 });
    expect(rig.run(15, () => 100).stops).toBe(0);
    expect(rig.run(1, () => 100).stops).toBe(8);
  });

  test('the minimum is a shortage even when the load and the capacity are unknown', () => {
    const rig = new PolicyRig({ serving: 1, settings: 'min_servers: 3' });
    const { need, gap } = rig.look(null, { capacityPerServer: null });
    expect(need).toMatchObject({ fresh: false, wanted: null });
    expect(gap).toMatchObject({ kind: 'shortage', servers: 2 });
  });

  test('the maximum limits what is wanted, and an overload at the maximum is still a shortage', () => {
    const rig = new PolicyRig({ serving: 4, settings: 'max_servers: 4' });
    expect([390, 390, 390].map((load) => rig.look(load).gap)).toEqual([null, null, null]);
    const { need, gap } = [600, 600, 600].map((load) => rig.look(load)).at(-1);
    expect(need.wanted).toBe(4);
    expect(gap.summary).toContain('max_servers is 4');
  });
});

describe.each([
  ['no history', () => new PolicyRig({ interval: '10s', serving: 4 })],
  ['a day of history', (load) => trained({ interval: '10s' }, load, 1440)],
])('with %s', (_, rigAfter) => {
  const alternating = (minute) => (minute % 4 < 2 ? 350 : 410);

  test('a need that alternates faster than a boot causes at most one start and no stop', () => {
    const rig = rigAfter(alternating);
    const { starts, stops } = rig.run(360, alternating);
    expect(starts).toBeLessThanOrEqual(1);
    expect(stops).toBe(0);
    expect(rig.serving).toBe(5);
  });

  test('silence holds the servers, and a measured zero lets them go', () => {
    const rig = rigAfter(() => 900);
    rig.run(30, () => 900);
    const before = rig.serving;
    expect(rig.run(15, () => null)).toMatchObject({ starts: 0, stops: 0 });
    expect(rig.last.need).toMatchObject({ fresh: false, load: null });
    expect(rig.run(14, () => 0).stops).toBe(0);
    rig.run(120, () => 0);
    expect([before >= 9, rig.serving]).toEqual([true, 1]);
  });

  test('a load that some servers have not reported neither grows nor shrinks the service, unless it is an overload', () => {
    const rig = rigAfter(() => 380);
    rig.run(30, () => 380);
    for (let sample = 0; sample < 200; sample++)
      expect(rig.step(sample % 2 ? 380 : 90, { partial: true }).gap).toBeNull();
    for (let sample = 0; sample < 3; sample++) rig.step(800, { partial: true });
    expect(rig.powered).toBeGreaterThanOrEqual(8);
  });
});

describe('with history', () => {
  test.each([
    ['0.1%', 0.001],
    ['1%', 0.01],
    ['0.02%', 0.0002],
  ])('the margin finds the objective of %s', (written, objective) => {
    const load = noisy(dailyWave, 0.08);
    const { unserved } = trained({ settings: `unserved: ${written}` }, load).run(5 * 1440, load);
    expect(unserved / objective).toBeGreaterThan(0.6);
    expect(unserved / objective).toBeLessThan(1.4);
  });

  test('a regular load wastes a few percent, and the band holds it nine times in ten', () => {
    const load = noisy(dailyWave);
    const rig = trained({}, load);
    const bands = [];
    let inside = 0;
    const { waste } = rig.run(1440, (minute) => {
      const value = load(minute);
      bands.push(rig.last.band);
      if (bands.length >= 6 && bands.at(-6).low <= value && value <= bands.at(-6).high) inside++;
      return value;
    });
    expect(waste).toBeLessThan(0.04);
    expect(inside / 1440).toBeCloseTo(0.9, 1);
  });

  test.each(['1m', '10s'])('at an interval of %s a flash crowd is answered within three samples', (interval) => {
    const rig = trained(
      { interval },
      noisy(() => 1000),
      600,
    );
    for (let sample = 0; sample < 3; sample++) rig.step(4000);
    expect(rig.powered).toBeGreaterThanOrEqual(40);
    expect(rig.powered).toBeLessThan(100);
  });

  test('one leap is met at once and held through the boot, and a collapse starts nothing', () => {
    const rig = trained(
      {},
      noisy(() => 1000),
      600,
    );
    rig.step(3000);
    expect(rig.powered).toBe(30);
    expect(
      rig.run(
        60,
        noisy(() => 3000),
      ).unserved,
    ).toBeLessThan(0.06);
    expect(
      rig.run(
        60,
        noisy(() => 1000),
      ).starts,
    ).toBeLessThanOrEqual(3);
  });

  test('servers are up before a jump that comes at the same time each business day, and not on a holiday', () => {
    const isWorkday = (minute) => Math.floor(minute / 1440) % 7 < 5 && Math.floor(minute / 1440) !== 14;
    const load = noisy((minute) => (isWorkday(minute) && minute % 1440 >= 540 && minute % 1440 < 1020 ? 2000 : 1000));
    const rig = trained({ calendar: '{ closed: 2027-01-18 }' }, load, 14 * 1440 + 541);
    const onHoliday = rig.serving;
    rig.run(1440, load);
    expect(rig.serving).toBeGreaterThanOrEqual(19);
    expect(onHoliday).toBeLessThanOrEqual(14);
  });

  test.each([100, 0.01])('after the level changes %d-fold it settles within a day', (factor) => {
    const scale = factor > 1 ? 1 : 100;
    const rig = trained(
      {},
      noisy((minute) => scale * dailyWave(minute)),
    );
    const shifted = noisy((minute) => scale * factor * dailyWave(minute));
    rig.run(1440, shifted);
    const { unserved, waste } = rig.run(1440, shifted);
    expect(unserved).toBeLessThan(0.002);
    expect(waste).toBeLessThan(0.25);
  });

  test('a service that has had no load at all takes load when it comes', () => {
    const rig = trained({}, () => 0, 1440);
    expect(rig.serving).toBe(1);
    const load = noisy(() => 1000);
    rig.run(10, load);
    expect(rig.run(600, load).unserved).toBeLessThan(0.002);
    expect(rig.run(600, load).waste).toBeLessThan(0.3);
  });

  test('one absurd sample is forgotten within hours', () => {
    const load = noisy(dailyWave);
    const rig = trained({ settings: 'max_servers: 100' }, load);
    rig.step(1e12);
    rig.run(180, load);
    const { waste, unserved } = rig.run(1440, load);
    expect(waste).toBeLessThan(0.2);
    expect(unserved).toBeLessThan(0.002);
  });

  test('so is one that follows a gap', () => {
    const load = noisy(dailyWave);
    const rig = trained({ settings: 'max_servers: 100' }, load);
    for (let minute = 0; minute < 30; minute++) rig.step(null);
    rig.step(1e12);
    rig.run(180, load);
    expect(rig.run(1440, load).waste).toBeLessThan(0.2);
  });

  test('so is the very first', () => {
    const load = noisy(dailyWave);
    const rig = new PolicyRig({ settings: 'max_servers: 100' });
    rig.step(1e12);
    rig.run(600, load);
    expect(rig.run(1440, load).waste).toBeLessThan(0.3);
  });

  test('dearer transactions take more servers at the same load', () => {
    const rig = trained({}, () => 950, 600);
    expect(rig.look(950, { capacityPerServer: 50 }).need.needed).toBe(19);
  });

  test('a policy restored from a checkpoint decides as the one that never stopped', () => {
    const [kept, restored] = [
      trained({ interval: '15s' }, noisy(dailyWave), 500.5),
      trained({ interval: '15s' }, noisy(dailyWave), 500.5),
    ];
    restored.policy = new NeedPolicy(
      restored.service,
      restored.site,
      deserialize(serialize(restored.policy.checkpoint())),
    );
    const load = noisy(dailyWave);
    for (let sample = 0; sample < 400; sample++) {
      const value = load(500 + sample / 4);
      expect(restored.step(value)).toEqual(kept.step(value));
    }
  });

  test('past load warms the forecast, but load too coarse to show the noise does not end the plain margin', () => {
    const warmed = (spacing) => {
      const rig = new PolicyRig();
      const times = Float64Array.from({ length: 4320 / spacing }, (_, row) => START + (row * spacing - 4320) * MINUTE);
      const load = noisy(dailyWave);
      rig.policy.warm(
        times,
        times.map((time) => load((time - START) / MINUTE)),
      );
      return rig.look(1000).need;
    };
    expect(warmed(1).needed).toBeOneOf([10, 11]);
    expect(warmed(1).fresh).toBe(false);
    expect(warmed(30).needed).toBe(12);
  });
});

describe('an announced event', () => {
  const settings = (size) => `events: { sale: { at: 2027-01-04 19:00, for: 1h, ${size} } }`;

  test.each(['transactions: 3000', 'factor: 3'])(
    'with %s has its servers serving as it begins, in local time, and lets them go after',
    (size) => {
      const rig = new PolicyRig({ settings: settings(size), calendar: '{ timezone: Asia/Tokyo }' });
      const load = (minute) => (minute >= 600 && minute < 660 ? 2900 : 1000);
      rig.run(590, load);
      expect(rig.powered).toBeLessThanOrEqual(11);
      expect(rig.run(20, load).unserved).toBe(0);
      rig.run(49, load);
      expect(rig.serving).toBeLessThan(45);
      rig.run(120, load);
      expect(rig.serving).toBeLessThanOrEqual(13);
    },
  );

  test('is prepared for while the load is unknown', () => {
    const rig = new PolicyRig({ settings: settings('transactions: 3000') });
    rig.run(19 * 60, () => null);
    expect(rig.powered).toBe(30);
    expect(rig.last.need.reasons.join(' ')).toContain('"sale"');
  });

  test('needs exactly one size', () => {
    expect(() => new PolicyRig({ settings: settings('factor: 2, transactions: 5') })).toThrow('needs one size');
  });
});
