import { z } from 'zod';
import { parseClock, parseWrittenTime, weekdays } from '../../knowledge/calendar/local-time.js';
import { findingKinds } from '../../knowledge/model/finding.js';
import * as q from '../../knowledge/site/quantities.js';
import { keyed } from './keyed.js';

export const clock = q.scalar('a time of day', '23:00', parseClock);
export const writtenTime = q.scalar('a date and time', '2027-02-06 02:00', parseWrittenTime);
export const dayRule = z.enum(['day', 'business day', 'non-business day', 'holiday', 'weekend', ...weekdays]);
export type DayRule = z.output<typeof dayRule>;

/** An empty list would select nothing, which is never what its writer meant. */
export const some = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  q.oneOrMany(item).refine((items) => items.length > 0, 'the list is empty; name at least one');

const calendar = q.name.optional().describe('gives the time zone and the business days');
const service = some(q.name).optional();
const causes = ['demand', 'leak', 'regression', 'mix', 'host', 'dependency'] as const;

export const event = keyed('an event', {
  every: z
    .strictObject({ every: some(dayRule), at: some(clock), calendar })
    .transform((timer) => ({ kind: 'every' as const, ...timer })),
  cron: z.strictObject({ cron: z.string(), calendar }).transform((timer) => ({ kind: 'cron' as const, ...timer })),
  at: z.strictObject({ at: writtenTime, calendar }).transform((timer) => ({ kind: 'at' as const, ...timer })),
  finding: z
    .strictObject({
      finding: some(z.enum(findingKinds)),
      service,
      cause: some(z.enum(causes)).optional(),
      resource: some(z.enum(['cpu', 'memory', 'transactions', 'latency'])).optional(),
    })
    .transform((match) => ({ kind: 'finding' as const, ...match })),
  rule: z.strictObject({ rule: some(q.name), service }).transform((match) => ({ kind: 'rule' as const, ...match })),
  query: z
    .strictObject({ query: some(z.string()), service })
    .transform((match) => ({ kind: 'query' as const, ...match })),
  manual: z.literal('manual').transform(() => ({ kind: 'manual' as const })),
});

export type OperationEvent = z.output<typeof event>;
export type TimerEvent = Extract<OperationEvent, { kind: 'every' | 'cron' | 'at' }>;

export const isTimer = (event: OperationEvent): event is TimerEvent =>
  event.kind === 'every' || event.kind === 'cron' || event.kind === 'at';
