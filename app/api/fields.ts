import { z } from 'zod';
import { DAY_MS } from '../../knowledge/model/time.js';
import { parseDuration, scalar } from '../../knowledge/site/quantities.js';

const LONGEST_MS = 366 * DAY_MS;

/** Why, for the audit trail. */
export const comment = z.string().max(2000).optional();

/** In milliseconds. */
export const timeSpan = scalar('a duration of at most a year', '30m, 2h or 7d', (text) => {
  const ms = parseDuration(text);
  return ms !== undefined && ms >= 0 && ms <= LONGEST_MS ? ms : undefined;
});

export const idPrefix = z
  .string()
  .regex(/^[\da-f]+$/, 'an id has only the digits 0-9 and a-f')
  .optional();
