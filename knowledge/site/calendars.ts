import { z } from 'zod';
import { parseDay, weekdays } from '../calendar/local-time.js';
import { oneOrMany, scalar } from './quantities.js';

export interface DayRange {
  readonly first: number;
  readonly last: number;
}

const days = scalar(
  'a date or a range of dates',
  '2027-06-02 or 2027-12-24..2027-12-31',
  (text): DayRange | undefined => {
    const [first, last, ...rest] = text.split('..').map((date) => parseDay(date.trim()) ?? NaN);
    const range = { first: first!, last: last ?? first! };
    return rest.length === 0 && range.first <= range.last ? range : undefined;
  },
);

export const calendarSettings = z.strictObject({
  timezone: z.string().default('UTC').describe('an IANA time zone, like Europe/Berlin'),
  holidays: oneOrMany(z.string()).default([]).describe('a country or region, like JP or DE-BY, or an .ics file'),
  weekend: oneOrMany(z.enum(weekdays)).default(['saturday', 'sunday']),
  closed: oneOrMany(days).default([]).describe('further days that are not business days'),
  open: oneOrMany(days).default([]).describe('business days, whatever else they are'),
});

export type CalendarSettings = z.output<typeof calendarSettings>;
