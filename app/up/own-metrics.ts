import { collectDefaultMetrics, Counter, Gauge, Registry } from 'prom-client';
import type { Intake } from '../../knowledge/log/intake.js';
import type { Database } from '../../knowledge/store/database.js';
import { listFindings } from '../../knowledge/store/findings.js';
import { readNeeds } from '../../knowledge/store/needs.js';
import { countPlansByState } from '../../knowledge/store/plans.js';
import { readSnapshots } from '../../knowledge/store/snapshots.js';
import { ANALYSIS_HEALTH, type AnalysisHealth } from '../analysis/health.js';

import type { ClusterView } from '../api/cluster-view.js';

interface Sources {
  readonly db: Database;
  readonly intake: Intake;
  lagMs(): number;
  cluster(): Promise<ClusterView>;
  faults(): Promise<readonly string[]>;
  siteFault(): string | undefined;
}

type Reading = readonly [labels: string[], value: number];

/** Headroom's own metrics. Each is read when it is scraped. */
export function ownMetrics({ db, intake, lagMs, cluster, faults, siteFault }: Sources): Registry {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 200 });

  const define = (
    name: string,
    help: string,
    labelNames: string[],
    read: () => Reading[] | Promise<Reading[]>,
  ): void => {
    const Metric = name.endsWith('_total') ? Counter : Gauge;
    const metric: Counter | Gauge = new Metric({
      name: `headroom_${name}`,
      help,
      labelNames,
      registers: [registry],
      collect,
    });
    async function collect(): Promise<void> {
      const readings = await read();
      metric.reset();
      for (const [labels, value] of readings) metric.labels(...labels).inc(value);
    }
  };

  define('ready', 'Whether data are accepted and plans can run.', [], async () => [
    [[], Number((await faults()).length === 0)],
  ]);
  define('site_valid', "Whether the site's files load as they are now.", [], () => [[[], Number(!siteFault())]]);
  define('analysis_lag_seconds', 'How far the analysis trails the log.', [], () => [[[], lagMs() / 1000]]);
  define('partition_lag_seconds', "How far each partition's stored results trail the clock.", ['partition'], async () =>
    (await cluster()).partitions.flatMap(({ partition, lag_seconds: lag }): Reading[] =>
      lag === null ? [] : [[[String(partition)], lag]],
    ),
  );
  define('rows_logged_total', 'Rows acknowledged since start-up.', ['stream'], () =>
    [...intake.rowsLogged].map(([stream, rows]) => [[stream], rows]),
  );
  define('rows_not_analysed_total', 'Rows kept in history only, because of their timestamps.', ['reason'], async () =>
    (await readSnapshots<AnalysisHealth>(db, ANALYSIS_HEALTH)).flatMap(({ value }): Reading[] => [
      [['late'], value.lateRows],
      [['future'], value.futureRows],
    ]),
  );
  define('findings_open', 'Open findings.', ['kind', 'service'], async () =>
    (await listFindings(db, { state: 'open' })).map(({ kind, service = '' }) => [[kind, service], 1]),
  );
  define('plans', 'Plans in each state.', ['state'], async () =>
    [...(await countPlansByState(db))].map(([state, count]) => [[state], count]),
  );
  define('servers_wanted', 'Servers that should be serving.', ['service'], async () =>
    [...(await readNeeds(db)).values()].flatMap(({ service, wanted }): Reading[] =>
      wanted === null ? [] : [[[service], wanted]],
    ),
  );
  return registry;
}
