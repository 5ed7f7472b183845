import { z } from 'zod';
import * as q from '../../../knowledge/site/quantities.js';
import type { Service, SitePart } from '../../../knowledge/site/schema.js';

const LOCAL_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ]([01]\d|2[0-3]):[0-5]\d(?::[0-5]\d)?(?:Z|[+-]\d\d:\d\d)?)?$/;

/** Kept as text, since the time zone is that of the service's calendar. */
const localTime = q.scalar('a date and time', '2027-11-26 09:00', (text) => {
  const [, date] = LOCAL_TIME.exec(text) ?? [];
  return date !== undefined && new Date(date).toJSON()?.slice(0, 10) === date ? text.replace(' ', 'T') : undefined;
});

const announcedEvent = z
  .strictObject({
    at: localTime,
    for: q.positiveDuration,
    transactions: q.positive.optional().describe('the load to be ready for'),
    factor: q.positive.optional().describe('how many times the usual load to be ready for'),
  })
  .refine((event) => (event.transactions === undefined) !== (event.factor === undefined), {
    error: 'an event needs one size; write either transactions: 5000 or factor: 3',
  });

export const forecastPart = {
  service: {
    /** Load that the user knows is coming, by name. */
    events: z.record(q.name, announcedEvent).default({}),
  },
} satisfies SitePart;

export type ForecastService = Service<typeof forecastPart>;
