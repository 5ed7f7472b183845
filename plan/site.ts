import { z } from 'zod';
import * as q from '../knowledge/site/quantities.js';
import type { Service, Site, SiteFault, SitePart } from '../knowledge/site/schema.js';
import { calendarFaults } from './check/calendars.js';
import { conflictFaults } from './check/conflicts.js';
import { operationFaults } from './check/operations.js';
import { freezeWindow, limits } from './dsl/limits.js';
import { operation } from './dsl/operation.js';
import { energyPart } from './energy/site.js';

export const planPart = {
  site: {
    ...energyPart.site,
    operations: z.record(q.name, operation).default({}),
    freeze_windows: z.record(q.name, freezeWindow).default({}),
  },
  service: { limits: limits.prefault({}) },
  server: {},
} satisfies SitePart;

export type PlanSite = Site<typeof planPart>;
export type PlanService = Service<typeof planPart>;

export function* checkPlan(site: PlanSite): Iterable<SiteFault> {
  const faults = [
    ...calendarFaults(site),
    ...Object.keys(site.operations).flatMap((name) => operationFaults(site, name)),
  ];
  // Operations can be compared only once each makes sense alone.
  yield* faults.length > 0 ? faults : conflictFaults(site);
}
