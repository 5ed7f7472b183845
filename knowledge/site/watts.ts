import { z } from 'zod';
import { amount } from './quantities.js';

/** What a server draws at the wall. */
export const watts = z
  .strictObject({
    off: amount.default(0),
    idle: amount.optional(),
    full: amount.optional(),
    curve: z
      .array(amount)
      .min(2, 'a curve needs at least the watts at idle and at full load; write it like [60, 130, 260]')
      .optional()
      .describe('watts at evenly spaced loads from idle to full, as in a SPECpower result'),
    boot: amount.optional().describe('watts while booting; the idle watts by default'),
  })
  .transform(({ off, idle, full, curve, boot }, context) => {
    const refuse = (message: string): never => (context.addIssue({ code: 'custom', message }), z.NEVER);
    if (curve && (idle ?? full) !== undefined) return refuse('a curve already gives idle and full; remove one form');
    const points = curve ?? (idle !== undefined && full !== undefined ? [idle, full] : undefined);
    if (!points) return refuse('watts need idle and full, or a curve; write { off: 8, idle: 120, full: 310 }');
    const ends = { off, idle: points[0]!, full: points.at(-1)! };
    if (ends.off > ends.idle || ends.idle > ends.full) {
      return refuse(`off, idle and full are ${Object.values(ends).join(', ')} watts; give them in rising order`);
    }
    return { ...ends, boot: boot ?? ends.idle, curve: points };
  });

export type Watts = z.output<typeof watts>;
