import { z } from 'zod';
import { amount } from './quantities.js';

export const watts = z.strictObject({ off: amount.default(0), idle: amount, full: amount });
export type Watts = z.output<typeof watts>;
