import { z } from 'zod';
import * as q from '../../knowledge/site/quantities.js';

const texts = q.oneOrMany(z.string());
const ids = z.array(z.string()).min(1, 'the list is empty; name at least one id');
const within = q.positiveDuration.default(300_000);

const match = z.strictObject({
  id: texts.optional(),
  source: texts.optional(),
  level: texts.optional(),
  text: z.string().optional(),
  except: texts.optional(),
});

/** Each rule holds for each source apart. */
export const rule = z.union([
  z.strictObject({ match, count: q.positiveCount.default(1), within }),
  z.strictObject({ all: ids, within }),
  z.strictObject({ after: z.string(), expect: z.string(), within }),
  z.strictObject({ sequence: ids, within }),
  z.strictObject({ except: ids }),
  z.strictObject({ storm: z.strictObject({ count: q.positiveCount, within, for: q.duration.default(0) }) }),
]);

export type Rule = z.output<typeof rule>;

/** The keys that message analysis adds to a site. */
export const messageKeys = { rules: z.record(q.name, rule).default({}) };
