import { expect, test } from 'vitest';
import { fitGrowth } from '../../analyze/capacity/forecast/growth.js';
import { noise } from '../../analyze/capacity/forecast/policy.fixture.js';
import { shopSite, START } from '../backtest/trial.fixture.js';
import { reviewCapacity } from './review.js';

const DAY = 86_400_000;
const racks = `web[01-30]: { service: shop, watts: { off: 10, idle: 100, full: 300 } }
  web[01-12]: { labels: { rack: a } }
  web[13-21]: { labels: { rack: b } }
  web[22-30]: { labels: { rack: c } }`;

/** Hourly rows; the last is the first minute of day `days`. */
async function review(days, loadOnDay, whatIf = {}, parts = {}) {
  const times = Array.from({ length: days * 24 + 1 }, (_, hour) => START + (hour * DAY) / 24);
  const source = {
    name: 'a file',
    read: async () => ({ times, loads: times.map((time) => loadOnDay((time - START) / DAY)) }),
  };
  const site = shopSite({ servers: racks, service: 'lead_time: 90d', rest: 'energy: { tariff: 0.5 }', ...parts });
  return (await reviewCapacity(site, source, whatIf)).services[0];
}
const dayOf = (date) => (Date.parse(date) - START) / DAY;

test('steady growth runs out when arithmetic says, and the order is due a lead time before the earliest date', async () => {
  const result = await review(140, (day) => 1000 + 5 * day);
  expect(result).toMatchObject({
    peak: 1700,
    capacity: 3000,
    servers_in_a_year: 36,
    servers_to_add: 6,
    past_weeks_ahead: 4,
  });
  expect(Math.abs(dayOf(result.runs_out) - 400)).toBeLessThanOrEqual(1);
  expect(dayOf(result.runs_out_earliest)).toBeLessThan(400);
  expect(dayOf(result.runs_out_earliest) - dayOf(result.order_by)).toBe(90);
  expect(result.past_error).toBeLessThan(0.001);
});

test('compound growth is followed as such', async () => {
  const result = await review(280, (day) => 500 * 2 ** (day / 180));
  expect(Math.abs(dayOf(result.runs_out) - 180 * Math.log2(6))).toBeLessThanOrEqual(1);
});

test('the range holds the true peak about nine times in ten', () => {
  const random = noise(7);
  const peakIn = (week) => 1000 + 10 * week + 50 * random();
  const hits = Array.from({ length: 300 }, () => {
    const [{ low, high }, peak] = [fitGrowth(Array.from({ length: 26 }, (_, week) => peakIn(week)))(13), peakIn(38)];
    return low <= peak && peak <= high;
  });
  expect(hits.filter(Boolean).length / 300).toBeGreaterThan(0.87);
  expect(hits.filter(Boolean).length / 300).toBeLessThan(0.99);
});

test('a flat load never runs out, and costs what its watts come to', async () => {
  const result = await review(35, () => 1500);
  expect(result).toMatchObject({
    runs_out: null,
    runs_out_earliest: null,
    order_by: null,
    growth: 0,
    servers_to_add: 0,
  });
  expect([result.yearly_kwh_always_on, result.yearly_kwh_as_needed]).toEqual(
    [6, 4.65].map((kw) => Math.round(kw * 8766)),
  );
  expect(result.yearly_cost_always_on).toBeCloseTo(3 * 8766, 0);
});

test('two days give no trend, but a stated growth gives a date', async () => {
  expect(await review(2, () => 1500)).toMatchObject({
    runs_out: null,
    forecast: [],
    notes: [expect.stringContaining('3 weeks')],
  });
  expect(dayOf((await review(2, () => 1500, { growth: 1 })).runs_out)).toBe(2 + 366);
});

test('dearer transactions and a lost rack lower the capacity, and a reserve against that loss is not taken twice', async () => {
  expect((await review(35, () => 1500, { costChange: 0.5 })).capacity).toBe(2000);
  const lost = await review(35, () => 1900, { lose: 'rack' });
  expect(lost).toMatchObject({ lost: 'rack a', servers: 18, capacity: 1800, servers_to_add: 1 });
  expect(dayOf(lost.runs_out)).toBe(35);
  expect((await review(35, () => 1500, { lose: 'rack' }, { reserve: '{ lose: rack }' })).capacity).toBe(1800);
  await expect(review(2, () => 1, { lose: 'rak' })).rejects.toThrow('did you mean "rack"');
});

test('between steady and compound growth, nearly equal data give nearly equal forecasts', () => {
  const forecasts = Array.from({ length: 201 }, (_, step) => {
    const mixed = (week) => (1 - step / 200) * (1000 + 45 * week) + (step / 200) * 1000 * 1.03 ** week;
    return fitGrowth(Array.from({ length: 26 }, (_, week) => mixed(week) + (week % 2 ? 40 : -40)))(52).expected;
  });
  expect(forecasts.at(-1) / forecasts[0]).toBeGreaterThan(1.5);
  expect(Math.max(...forecasts.slice(1).map((next, step) => next / forecasts[step]))).toBeLessThan(1.03);
});
