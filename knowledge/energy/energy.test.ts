import { expect, test } from 'vitest';
import { watts } from '../site/watts.js';
import { breakEvenMs, wattsAt } from './power-curve.js';
import { inStartOrder, inStopOrder } from './server-order.js';

const rated = (idle, full, more = {}) => watts.parse({ off: '10', idle: String(idle), full: String(full), ...more });

test('watts follow the curve between its points and stop at its ends', () => {
  const curved = watts.parse({ curve: ['60', '160', '200'] });
  expect([-1, 0.25, 0.5, 0.75, 1, 3].map((use) => wattsAt(curved, use))).toEqual([60, 110, 160, 180, 200, 200]);
  expect(wattsAt(rated(100, 300), 0.5)).toBe(200);
});

test.each([
  [{ idle: '100' }, 'need idle and full'],
  [{ idle: '300', full: '100' }, 'rising order'],
  [{ idle: '1', curve: ['1', '2'] }, 'remove one form'],
])('the watts %j are refused', (given, message) => {
  expect(watts.safeParse(given).error.message).toContain(message);
});

test('a rest must outlast the boot, and longer where booting draws more than idling', () => {
  expect(breakEvenMs({ boot: 300_000 })).toBe(300_000);
  expect(breakEvenMs({ boot: 300_000, watts: rated(100, 300, { boot: '280' }) })).toBe(900_000);
});

test('the efficient start first and stop last, and equals take turns', () => {
  const servers = [
    { name: 'unrated', hardware: {}, size: 1, since: 0 },
    { name: 'old', hardware: { watts: rated(200, 300) }, size: 1, since: 0 },
    { name: 'changed lately', hardware: { watts: rated(80, 200) }, size: 1, since: 9 },
    { name: 'changed long ago', hardware: { watts: rated(80, 200) }, size: 1, since: 1 },
    { name: 'large', hardware: { watts: rated(200, 400) }, size: 4, since: 5 },
  ];
  const names = (order) => order(servers, (server) => server).map(({ name }) => name);
  expect(names(inStartOrder)).toEqual(['large', 'changed long ago', 'changed lately', 'old', 'unrated']);
  expect(names(inStopOrder)).toEqual(['unrated', 'old', 'changed long ago', 'changed lately', 'large']);
});
