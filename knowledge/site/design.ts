import { z } from 'zod';
import { bytes, percent, positive, type Quantity } from './quantities.js';

/** One cost, or one for each request class. */
const perTransaction = (unit: Quantity) => z.union([unit, z.record(z.string(), unit)]).optional();

/** A service's capacity plan. What it leaves out is learned. */
export const design = z.strictObject({
  transactions_per_server: positive.optional(),
  cpu: z.strictObject({ idle: percent.optional(), per_transaction: perTransaction(percent) }).optional(),
  memory: z
    .strictObject({
      model: z.enum(['linear', 'heap']).default('linear'),
      idle: bytes.optional(),
      per_transaction: perTransaction(bytes),
      limit: bytes.optional(),
    })
    .optional(),
});

export type Design = z.output<typeof design>;
