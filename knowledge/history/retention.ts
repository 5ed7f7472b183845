import { z } from 'zod';
import { DAY_MS } from '../model/time.js';
import { positiveDuration } from '../site/quantities.js';

/** How long history is kept. */
export const retention = z
  .strictObject({
    raw: positiveDuration.default(14 * DAY_MS),
    five_minutes: positiveDuration.default(56 * DAY_MS),
    /** Hourly roll-ups, each service's minutes, deploys and closed findings. */
    long_term: positiveDuration.default(460 * DAY_MS),
  })
  .prefault({});

export type Retention = z.output<typeof retention>;
