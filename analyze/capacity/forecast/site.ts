import { z } from 'zod';
import { parseWrittenTime } from '../../../knowledge/calendar/local-time.js';
import * as q from '../../../knowledge/site/quantities.js';
import type { Service, SitePart } from '../../../knowledge/site/schema.js';

const announcedEvent = z
  .strictObject({
    at: q.scalar('a date and time', '2027-11-26 09:00', parseWrittenTime),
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
    events: z.record(q.name, announcedEvent).optional(),
  },
} satisfies SitePart;

export type ForecastService = Service<typeof forecastPart>;
