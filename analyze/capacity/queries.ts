import type { AnalyzeSite } from '../site.js';
import { resultNames } from './statistics/aggregates.js';

/** Samples over which a trend towards a limit is fitted. */
export const TREND_SPAN = 30;
/** For each service. */
export const DEPLOYS_KEPT = 20;
/** A server's state is dropped after this long without a sample. */
const KEPT = 'IDLE 7 DAYS';

const tables = {
  designs: `REGISTER TABLE designs (
  server VARCHAR, service VARCHAR,
  cpu_idle DOUBLE, cpu_design DOUBLE, cpu_by_class BOOLEAN,
  memory_idle DOUBLE, memory_design DOUBLE, memory_by_class BOOLEAN, memory_limit DOUBLE, heap INT,
  tolerance DOUBLE, width INT, alpha DOUBLE, warmup DOUBLE, started DOUBLE, deployed DOUBLE);`,
  class_weights: 'REGISTER TABLE class_weights (service VARCHAR, class VARCHAR, cpu DOUBLE, memory DOUBLE);',
};

const classLoads = (rangeMs: number): string => `REGISTER QUERY class_loads
  SELECT d.service, c.class, SUM(c.transactions) AS transactions
  FROM classes [RANGE ${rangeMs} MILLISECONDS] AS c JOIN designs AS d ON c.server = d.server
  GROUP BY d.service, c.class;`;

const mixes = {
  weighed_classes: `REGISTER QUERY weighed_classes RSTREAM (
  SELECT c.server, c.transactions, COALESCE(w.cpu, 1) AS cpu, COALESCE(w.memory, 1) AS memory
  FROM classes [NOW] AS c JOIN designs AS d ON c.server = d.server
    LEFT JOIN class_weights AS w ON d.service = w.service AND c.class = w.class);`,
  mix_samples: `-- How dear each server's requests are, where the usual request is 1.
REGISTER QUERY mix_samples RSTREAM (
  SELECT server, SUM(transactions * cpu) / SUM(transactions) AS cpu, SUM(transactions * memory) / SUM(transactions) AS memory
  FROM weighed_classes [NOW] GROUP BY server);`,
  mixes: `REGISTER QUERY mixes
  SELECT server, cpu, memory FROM mix_samples [PARTITION BY server ROWS 1 IDLE 15 MINUTES];`,
};

const costs = `-- Each sample beside its design, with what a transaction cost once the idle cost is taken off.
REGISTER QUERY costs RSTREAM (
  SELECT s.time, s.server, d.service, s.transactions, s.cpu, s.memory, s.latency,
    (s.cpu - COALESCE(d.cpu_idle, 0)) / s.transactions AS cpu_cost,
    (s.memory - COALESCE(d.memory_idle, 0)) / s.transactions AS memory_cost,
    s.transactions * COALESCE(m.cpu, CASE WHEN NOT d.cpu_by_class THEN 1 END) AS cpu_load,
    s.transactions * COALESCE(m.memory, CASE WHEN NOT d.memory_by_class THEN 1 END) AS memory_load,
    d.cpu_idle, d.cpu_design, d.memory_idle, d.memory_design, d.memory_limit, d.heap,
    d.tolerance, d.width, d.alpha, d.warmup, d.started, GREATEST(d.started, d.deployed) AS renewed
  FROM samples [NOW] AS s JOIN designs AS d ON s.server = d.server
    LEFT JOIN mixes AS m ON s.server = m.server);`;

const latest = `REGISTER QUERY latest
  SELECT server, LAST(time) AS time, LAST(transactions) AS transactions, LAST(cpu) AS cpu,
    LAST(memory) AS memory, LAST(latency) AS latency, LAST(users) AS users
  FROM samples [PARTITION BY server ROWS 1 ${KEPT}] GROUP BY server;`;

const recentDeploys = `REGISTER QUERY recent_deploys
  SELECT service, time, version FROM deploys [PARTITION BY service ROWS ${DEPLOYS_KEPT} ${KEPT}];`;

/** The calls whose results make up the `health` relation, by the prefix of their columns. */
const healthCalls = {
  cpu: ['cost_shift', 'time, cpu, cpu_load, cpu_idle, cpu_design, tolerance, renewed, warmup'],
  latency: ['latency_shift', 'time, latency, COALESCE(cpu, transactions, 1), renewed, warmup'],
  memory: [
    'memory_growth',
    'time, memory, memory_load, cpu, memory_idle, memory_design, memory_limit, heap, started, warmup',
  ],
  cpu_trend: ['fading_trend', `time, cpu, ${TREND_SPAN}`],
  memory_trend: ['fading_trend', `time, memory, ${TREND_SPAN}`],
} as const;

function health(): string {
  const columns = Object.entries(healthCalls).flatMap(([prefix, [name, given]]) =>
    resultNames[name].map((result) => `${name}(${given}).${result} AS ${prefix}_${result}`),
  );
  return `-- What is usual for each server, and how it has departed from that. Equal calls share one state.
REGISTER QUERY health
  SELECT server,
    ${columns.join(',\n    ')}
  FROM costs [PARTITION BY server ${KEPT}] GROUP BY server;`;
}

export const movingName = (width: number): string => `moving_${width}`;
const ofWidth = (width: number): string => `costs_${width}`;

function movingQueries(width: number): Record<string, string> {
  const statistics = (cost: string, prefix: string): string =>
    `AVG(${cost}) AS ${prefix}_mean, VAR_SAMP(${cost}) AS ${prefix}_variance, COUNT(${cost}) AS ${prefix}_count,
    T_QUANTILE(1 - LAST(alpha), COUNT(${cost}) - 1) * SQRT(VAR_SAMP(${cost}) / COUNT(${cost})) AS ${prefix}_margin`;
  return {
    [ofWidth(width)]: `REGISTER QUERY ${ofWidth(width)}
  SELECT server, alpha, transactions, cpu_cost, memory_cost FROM costs WHERE width = ${width};`,
    [movingName(width)]:
      `-- The moving average of cost per transaction, its variance, and the confidence interval mean ± margin.
REGISTER QUERY ${movingName(width)}
  SELECT server, AVG(transactions) AS load,
    ${statistics('cpu_cost', 'cpu')},
    ${statistics('memory_cost', 'memory')}
  FROM ${ofWidth(width)} [PARTITION BY server ROWS ${width} ${KEPT}] GROUP BY server;`,
  };
}

/** The statements that give the moving statistics, by name and in the order in which to register them. */
export function costQueries(widths: Iterable<number>): Record<string, string> {
  const moving = [...new Set(widths)].sort((a, b) => a - b).map(movingQueries);
  return Object.assign({ ...tables, ...mixes, costs }, ...moving);
}

/** All the statements of capacity analysis. Design values reach them through tables, so an edit loses no state. */
export function capacityQueries(site: AnalyzeSite): Record<string, string> {
  const services = [...site.services.values()];
  const widths = services.map(({ detection }) => detection.window);
  const slowestMs = services.reduce((slowest, { interval }) => Math.max(slowest, interval), 1);
  return {
    ...costQueries(widths),
    class_loads: classLoads(slowestMs),
    health: health(),
    latest,
    recent_deploys: recentDeploys,
  };
}
