import type { Site, SiteFault, SitePart } from '../knowledge/site/schema.js';

export const executePart = { site: {}, service: {}, server: {} } satisfies SitePart;
export type ExecuteSite = Site<typeof executePart>;

export function checkExecute(_site: ExecuteSite): Iterable<SiteFault> {
  return [];
}
