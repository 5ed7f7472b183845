import { z } from 'zod';
import * as q from '../../knowledge/site/quantities.js';
import type { Site, SitePart } from '../../knowledge/site/schema.js';

const clockTime = q.scalar('a time of day', '22:00', (text) =>
  /^([01]\d|2[0-3]):[0-5]\d$/.test(text) ? text : undefined,
);

/** One figure, or the figure that holds from each local time of day. */
const dailyRate = z.union([
  q.amount,
  z.record(clockTime, q.amount).refine((rates) => Object.keys(rates).length > 0, {
    error: 'no rate is given; write it like { 07:00: 0.31, 23:00: 0.12 }',
  }),
]);

const energy = z.strictObject({
  pue: q.positive
    .refine((pue) => pue >= 1, 'a PUE is total power over server power, so at least 1; write it like 1.5')
    .default(1),
  tariff: dailyRate.optional().describe('the price of a kWh'),
  currency: z.string().optional(),
  carbon: dailyRate.optional().describe('grams of CO2 for a kWh'),
  calendar: q.name.optional().describe('gives the time zone of rates that change with the time of day'),
});

export const energyPart = { site: { energy: energy.default({ pue: 1 }) } } satisfies SitePart;

export type EnergySettings = z.output<typeof energy>;
export type EnergySite = Site<typeof energyPart>;
