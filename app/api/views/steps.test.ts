import { expect, test } from 'vitest';
import { retention } from '../../../knowledge/history/retention.js';
import { rowsWithGaps, stepFor } from './steps.js';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const now = Date.parse('2027-06-01');

test.each([
  ['no finer than the interval', 5 * MINUTE, 0, 10_000],
  ['a day', DAY, 0, 2 * MINUTE],
  ['a month', 30 * DAY, 0, HOUR],
  ['an hour whose raw rows are gone', HOUR, 20 * DAY, 5 * MINUTE],
  ['an hour of which only hourly figures are left', HOUR, 100 * DAY, HOUR],
  ['ten years', 3650 * DAY, 0, 117 * HOUR],
])('the step for %s', (_, span, ago, step) => {
  expect(stepFor({ from: now - ago - span, to: now - ago }, 10_000, retention.parse({}), now)).toBe(step);
});

test('an outage is a gap, and one late sample is not', () => {
  expect(rowsWithGaps([0, 10, 30, 90], 10)).toEqual({ rows: [0, 1, 2, -1, 3], times: [0, 10, 30, 40, 90] });
});
