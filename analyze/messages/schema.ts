import { z } from 'zod';
import { DAY_MS } from '../../knowledge/model/time.js';
import * as q from '../../knowledge/site/quantities.js';
import { re2 } from '../cql/functions/libraries.js';

export const QUIET_MS = 300_000;
const LONGEST_WINDOW_MS = 30 * DAY_MS;

const text = z.string().min(1, 'this is empty; write some text, or remove the key');
const emptyList = 'the list is empty; name at least one, or remove the key';
const texts = q.oneOrMany(text).refine((list) => list.length > 0, emptyList);
const span = (duration: q.Quantity) =>
  duration.refine((ms) => ms <= LONGEST_WINDOW_MS, 'this is over 30 days; shorten it');
const within = span(q.positiveDuration).default(QUIET_MS);

const pattern = text.superRefine((source, context) => {
  try {
    re2().RE2JS.compile(source);
  } catch (error) {
    context.addIssue({
      code: 'custom',
      message: `${(error as Error).message}; use RE2 syntax, which has no backreferences or lookahead`,
    });
  }
});

const match = z
  .strictObject({
    id: texts.optional(),
    source: texts.optional(),
    level: texts.optional(),
    /** Plain text that the message contains. */
    text: text.optional(),
    pattern: pattern.optional(),
    except: texts.optional(),
  })
  .refine(
    (given) => Object.keys(given).length > 0,
    'this matches every message; give an id, source, level, text or pattern',
  );

const sequence = z
  .array(text)
  .min(2, 'a sequence takes at least two ids; add one')
  .refine((ids) => new Set(ids).size === ids.length, 'an id stands twice in the sequence; keep one');

/** Each rule holds for each source apart. */
export const rule = z.union([
  z.strictObject({ match, count: q.positiveCount.default(1), within }),
  z.strictObject({ all: texts, within }),
  z.strictObject({ after: text, expect: text, within }),
  z.strictObject({ sequence, within }),
  z.strictObject({ except: texts }),
  z.strictObject({ storm: z.strictObject({ count: q.positiveCount, within, for: span(q.duration).default(0) }) }),
]);

export type Rule = z.output<typeof rule>;
export type Match = z.output<typeof match>;

const idPattern = z.strictObject({ pattern, id: text.optional() });
export type IdPattern = z.output<typeof idPattern>;

/** The keys that message analysis adds to a site. */
export const messageKeys = {
  rules: z.record(q.name, rule).default({}),
  message_ids: z.array(idPattern).default([]),
};
