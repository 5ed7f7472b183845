import type { Site, SiteFault, SitePart } from '../knowledge/site/schema.js';

export const monitorPart = { site: {}, service: {}, server: {} } satisfies SitePart;
export type MonitorSite = Site<typeof monitorPart>;

export function checkMonitor(_site: MonitorSite): Iterable<SiteFault> {
  return [];
}
