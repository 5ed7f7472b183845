import { expect, test } from 'vitest';
import { parseTimeArgument } from './options.js';

test.each([
  ['2027-01-18T09:00+09:00', Date.UTC(2027, 0, 18)],
  ['1800000000', 1.8e12],
  ['2027-02-30', undefined],
  ['8900000000000000', undefined],
  ['now+99999999999d', undefined],
])('the time %s is %s', (text, time) => expect(parseTimeArgument(text)).toBe(time));
