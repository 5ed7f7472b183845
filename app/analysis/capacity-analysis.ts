import { setImmediate as nextTurn } from 'node:timers/promises';
import { Analyzer } from '../../analyze/analyzer.js';
import { valueAt } from '../../analyze/cql/batch.js';
import { timesOf } from '../../knowledge/history/arrange.js';
import type { History } from '../../knowledge/history/history.js';
import { MINUTE_MS } from '../../knowledge/model/time.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { ANALYSIS, QUERY_REPORTS, SERVER_STATUS } from './health.js';
import type { ProcessorKind } from './processor.js';
import { rateMeter } from './query-rates.js';
import { packStatuses } from './server-statuses.js';
import { watchIncidents } from './watch-incidents.js';

const MOST_MINUTES = 5 * 7 * 1440;
const MOST_READINGS = 2_000_000;

async function warmForecasts(analyzer: Analyzer, site: WholeSite, history: History, until: number): Promise<void> {
  if (site.services.size === 0) return;
  const minutes = Math.min(MOST_MINUTES, Math.floor(MOST_READINGS / site.services.size));
  const series = new Map(
    [...site.services.keys()].map((name) => [name, { times: [] as number[], loads: [] as number[] }]),
  );
  const to = Math.floor(until / MINUTE_MS) * MINUTE_MS;
  for await (const batch of history.read({
    stream: 'services',
    keys: [...series.keys()],
    from: to - minutes * MINUTE_MS,
    to,
    stepMs: MINUTE_MS,
  })) {
    for (let row = 0; row < batch.length; row++) {
      const own = series.get(valueAt(batch.columns.service, row) as string);
      const load = valueAt(batch.columns.transactions_max, row) as number | null;
      if (!own || load === null) continue;
      own.times.push(timesOf(batch)[row]!);
      own.loads.push(load);
    }
  }
  for (const [name, { times, loads }] of series) {
    if (times.length > 0) analyzer.warmLoad(name, Float64Array.from(times), Float64Array.from(loads));
    // Lets the thread say that it is not stuck.
    await nextTurn();
  }
}

const withRates = rateMeter();

/** Headroom's own analysis, as a follower of the log. */
export const capacityAnalysis: ProcessorKind<Analyzer> = {
  name: ANALYSIS,
  storesSamples: true,
  narrow: ({ services, servers, ...site }, layout, partition) => ({
    ...site,

    services: layout.share(partition, services),
    servers: layout.share(partition, servers),
  }),
  create: (site, { finding, need, rows }, from) =>
    new Analyzer(site, { finding, need, services: (batch) => rows('services', batch) }, from),
  warm: warmForecasts,
  recall: watchIncidents,
  snapshots: (analyzer) => ({
    [SERVER_STATUS]: packStatuses(analyzer.serverStatus()),
    [QUERY_REPORTS]: withRates(analyzer.queries()),
  }),
};
