import { analyzePart, checkAnalyze } from '../../analyze/site.js';
import { checkExecute, executePart } from '../../execute/site.js';
import { parseSite } from '../../knowledge/site/parse.js';
import type { Site } from '../../knowledge/site/schema.js';
import { readSiteSource, type SiteSource } from '../../knowledge/site/source.js';
import { checkMonitor, monitorPart } from '../../monitor/site.js';
import { checkPlan, planPart } from '../../plan/site.js';

export const wholeSitePart = {
  site: { ...monitorPart.site, ...analyzePart.site, ...planPart.site, ...executePart.site },
  service: { ...monitorPart.service, ...analyzePart.service, ...planPart.service, ...executePart.service },
  server: { ...monitorPart.server, ...analyzePart.server, ...planPart.server, ...executePart.server },
};

/** A site with every stage's keys. Each stage accepts it as its own kind of site. */
export type WholeSite = Site<typeof wholeSitePart>;

export function parseWholeSite(source: SiteSource): WholeSite {
  return parseSite(source, wholeSitePart, (site) => [
    ...checkMonitor(site),
    ...checkAnalyze(site),
    ...checkPlan(site),
    ...checkExecute(site),
  ]);
}

export const loadSite = (folder: string): WholeSite => parseWholeSite(readSiteSource(folder));
