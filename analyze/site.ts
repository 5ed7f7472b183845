import { createRequire } from 'node:module';
import { builtFile } from '../knowledge/model/built-file.js';
import type { Service, Site, SiteFault, SitePart } from '../knowledge/site/schema.js';
import { forecastPart } from './capacity/forecast/site.js';
import { detection, sizing } from './capacity/settings.js';
import { messageKeys } from './messages/schema.js';

export const analyzePart = {
  site: { ...messageKeys },
  service: { ...forecastPart.service, detection: detection.prefault({}), sizing: sizing.optional() },
  server: {},
} satisfies SitePart;

export type AnalyzeSite = Site<typeof analyzePart>;
export type AnalyzeService = Service<typeof analyzePart>;

export function* checkAnalyze(site: AnalyzeSite): Iterable<SiteFault> {
  if (Object.keys(site.source.files).some((file) => /\.cql$/i.test(file))) {
    // The engine is a third of the time that `check` takes, so a site with no CQL does not load it.
    const compiler = createRequire(import.meta.url)(builtFile('analyze/site-cql.js')) as typeof import('./site-cql.js');
    yield* compiler.siteCqlFaults(site);
  }
  for (const { name, design } of site.services.values()) {
    const { idle = 0, limit = Infinity, model, per_transaction } = design.memory ?? {};
    const at = ['services', name, 'design'];
    if (idle >= limit) {
      yield { path: [...at, 'memory', 'limit'], message: 'the limit is not above the idle memory; raise it' };
    }
    if (model === 'heap' && per_transaction !== undefined) {
      const message = 'a heap has no cost per transaction; remove this, or the line "model: heap"';
      yield { path: [...at, 'memory', 'per_transaction'], message };
    }
    if ((design.cpu?.idle ?? 0) >= 100) {
      yield { path: [...at, 'cpu', 'idle'], message: 'an idle cost of 100% leaves nothing for work; lower it' };
    }
  }
}
