import { z } from 'zod';
import { positiveDuration } from '../site/quantities.js';

const DAY_MS = 86_400_000;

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
