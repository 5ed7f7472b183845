import { z } from 'zod';
import { DAY_MS } from '../../knowledge/model/time.js';
import * as q from '../../knowledge/site/quantities.js';

const checked = (what: string, example: string, holds: (value: number) => boolean): q.Quantity =>
  q.scalar(what, example, (text) => {
    const value = q.parseNumber(text);
    return value !== undefined && holds(value) ? value : undefined;
  });

const alpha = checked('a significance level between 0 and 0.5', '0.005', (level) => level > 0 && level < 0.5);
const window = checked('a number of samples from 3 to 10000', '40', (n) => Number.isInteger(n) && n >= 3 && n <= 1e4);

/** How a service's servers are tested against its design. */
export const detection = z.strictObject({
  method: z.enum(['sequential', 't-test']).default('sequential'),
  /** Of the t-test, and of the confidence band that the console draws. */
  alpha: alpha.default(0.005),
  /** Samples in the moving average. */
  window: window.default(40),
  /** Which side of the design is reported. When left out, both, and the t-test gives each side the whole alpha. */
  direction: z.enum(['above', 'below', 'both']).optional(),
  /** How far cost may be from the design before it counts. */
  tolerance: q.share.default(0.1),
  /** The largest standard deviation of cost per transaction, as a share of the cost. Learned when left out. */
  variation_limit: q.share.optional(),
  /** How far ahead a resource's running out is reported. */
  horizon: q.positiveDuration.default(DAY_MS),
  /** How long a server may send nothing. Six intervals, and at least two minutes, when left out. */
  silent_after: q.positiveDuration.optional(),
});

/** The load that `headroom size` plans for. */
export const sizing = z.strictObject({
  /** The peak load itself, in place of the figures that lead to it. */
  transactions: q.positive.optional(),
  /** Users in the busiest session length. */
  users: q.positive.optional(),
  session: q.positiveDuration.optional(),
  requests_per_user: q.positive.optional(),
  requests_per_second: q.positive.optional(),
  /** Given when `transactions` are concurrent requests. */
  response_time: q.positiveDuration.optional(),
  utilization: q.share.optional(),
  safety: q.positive.optional(),
  /** A planned server's benchmark rating over that of the server that the design was measured on. */
  cpu_rating: q.positive.optional(),
});

export type Sizing = z.output<typeof sizing>;
