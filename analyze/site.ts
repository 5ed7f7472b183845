import type { Site, SiteFault, SitePart } from '../knowledge/site/schema.js';

export const analyzePart = { site: {}, service: {}, server: {} } satisfies SitePart;
export type AnalyzeSite = Site<typeof analyzePart>;

export function checkAnalyze(_site: AnalyzeSite): Iterable<SiteFault> {
  return [];
}
