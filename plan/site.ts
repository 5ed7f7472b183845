import type { Site, SiteFault, SitePart } from '../knowledge/site/schema.js';

export const planPart = { site: {}, service: {}, server: {} } satisfies SitePart;
export type PlanSite = Site<typeof planPart>;

export function checkPlan(_site: PlanSite): Iterable<SiteFault> {
  return [];
}
