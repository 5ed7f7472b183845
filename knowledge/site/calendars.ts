import { z } from 'zod';
import { oneOrMany } from './quantities.js';

export const calendarSettings = z.strictObject({
  timezone: z.string().default('UTC'),
  holidays: z.string().optional(),
  weekend: oneOrMany(z.string()).default(['saturday', 'sunday']),
  closed: oneOrMany(z.string()).default([]),
  open: oneOrMany(z.string()).default([]),
});

export type CalendarSettings = z.output<typeof calendarSettings>;
