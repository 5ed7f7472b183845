import { z } from 'zod';
import * as q from '../../knowledge/site/quantities.js';
import { amount } from './actions.js';
import { clock, dayRule, some, writtenTime } from './events.js';
import { keyed } from './keyed.js';

/** How fast a service may be disturbed. The defaults follow from its size and boot time. */
export const limits = z.strictObject({
  at_once: amount.optional().describe('servers being drained, stopped or restarted at one time'),
  per_hour: amount.optional().describe('servers taken out of service in any hour'),
  cooldown: q.duration.optional().describe('after growing, how long before anything is removed'),
  power_cycles: q.positiveCount.default(12).describe('power-offs of one server in any day'),
  borrow_spare: q.flag.default(true).describe('a restart may turn on a spare server to stand in'),
  drain_timeout: q.positiveDuration.default(900_000),
});

const windowKeys = {
  calendar: q.name.optional(),
  service: some(q.name).optional(),
  stops: z.enum(['removals', 'everything']).default('removals'),
};

export const freezeWindow = keyed('a freeze window', {
  every: z.strictObject({ every: some(dayRule), from: clock.default(0), to: clock.default(0), ...windowKeys }),
  from: z.strictObject({ from: writtenTime, to: writtenTime, ...windowKeys }),
});

export type FreezeWindow = z.output<typeof freezeWindow>;
