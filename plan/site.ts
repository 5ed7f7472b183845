import { z } from 'zod';
import * as q from '../knowledge/site/quantities.js';
import type { Service, Site, SiteFault, SitePart } from '../knowledge/site/schema.js';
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

export function checkPlan(_site: PlanSite): Iterable<SiteFault> {
  return [];
}
