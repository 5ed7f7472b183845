import { expect, test } from 'vitest';
import { RandomDay } from './random-day.js';

test('random days with failing drivers and competing operations break no guard', async () => {
  const days = [];
  for (const seed of [12, 40, 124, 1623]) days.push(await new RandomDay(seed).run());
  expect(days.flatMap(({ violations }) => violations)).toEqual([]);
  expect(days.reduce((sum, { removalsJudged }) => sum + removalsJudged, 0)).toBeGreaterThan(100);
  const states = days.flatMap(({ plans }) => plans.map(({ status }) => status.state));
  expect(states).toEqual(expect.arrayContaining(['succeeded', 'blocked', 'superseded', 'rolled-back']));
});

test('the watch notices when the planner is told less than the real need', async () => {
  const day = new RandomDay(7);
  const tell = day.loop.onNeed.bind(day.loop);
  day.loop.onNeed = (need) => tell({ ...need, needed: 0 });
  expect((await day.run()).violations.join()).toMatch(/need|reserve/);
});
