import { Engine } from '../../analyze/cql/index.js';
import { cpuSeconds } from '../cpu.js';
import { asRows, BATCH, columnMaker, CRITICAL_T, DESIGN_COST, eventsPerCpuSecond } from './workload.js';
import { PERIOD_MS, START, WIDTH, type Outcome, type Workload } from './workload.js';

/** The quick ones run on for this many times the events, to be timed warm; their later alerts do not count. */
const LONGER = 3;

export const SAMPLES = 'REGISTER STREAM s (t TIMESTAMP, server VARCHAR, tx DOUBLE, mem DOUBLE);';

export const tTest = (window: Workload['window']): string => `ISTREAM (
  SELECT server, AVG(mem / tx) AS mean
  FROM s [${window === 'rows' ? `PARTITION BY server ROWS ${WIDTH}` : `RANGE ${WIDTH * PERIOD_MS} MILLISECONDS`}]
  GROUP BY server
  HAVING COUNT(*) >= ${WIDTH} AND (AVG(mem / tx) - ${DESIGN_COST}) / SQRT(VAR_SAMP(mem / tx) / COUNT(*)) > ${CRITICAL_T})`;

function headroom({ servers, window, events }: Workload, form: 'columns' | 'rows'): Outcome {
  const engine = new Engine();
  engine.register(`${SAMPLES} REGISTER QUERY costly ${tTest(window)}`);
  let alerts = 0;
  const last = START + Math.floor(((events - 1) * PERIOD_MS) / servers);
  engine.subscribe('costly', ({ at }) => at <= last && alerts++);
  const make = columnMaker(servers);
  const rate = eventsPerCpuSecond(LONGER * events, (first) => {
    const batch = make(first);
    engine.push('s', form === 'rows' ? asRows(batch) : batch);
    engine.advance(batch.columns.t[BATCH - 1]! - 1);
  });
  return { eventsPerCpuSecond: rate, alerts, bytesPerServer: engine.stats().bytes / servers };
}

/** The least that the job takes: no NULLs, no checks, rounding that drifts, and a ring for either window. */
function handLoop({ servers, events }: Workload): Outcome {
  const ring = new Float64Array(WIDTH * servers);
  const [sums, squares, seen] = [new Float64Array(servers), new Float64Array(servers), new Int32Array(servers)];
  const make = columnMaker(servers);
  let alerts = 0;
  const rate = eventsPerCpuSecond(LONGER * events, (first) => {
    const { server, tx, mem } = make(first).columns;
    for (let i = 0; i < BATCH; i++) {
      const id = server.codes[i]!;
      const excess = mem[i]! / tx[i]! - DESIGN_COST;
      const at = (seen[id]!++ % WIDTH) * servers + id;
      const sum = (sums[id]! += excess - ring[at]!);
      const square = (squares[id]! += excess * excess - ring[at]! * ring[at]!);
      ring[at] = excess;
      const variance = (square - (sum * sum) / WIDTH) / (WIDTH - 1);
      if (seen[id]! >= WIDTH && sum / WIDTH / Math.sqrt(variance / WIDTH) > CRITICAL_T && first < events) alerts++;
    }
  });
  return { eventsPerCpuSecond: rate, alerts };
}

/** One thread, over a table that is already loaded: making the events does not count against it. */
async function duckDb({ servers, window, events }: Workload): Promise<Outcome> {
  const { DuckDBInstance } = await import('@duckdb/node-api');
  const database = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
  await database.run(`
    CREATE MACRO stir(x, bits, factor) AS (xor(x, x >> bits) * factor::UBIGINT) & 4294967295::UBIGINT;
    CREATE TABLE s AS
    SELECT i * ${PERIOD_MS} // ${servers} AS t, (i % ${servers} * 7919 % ${servers})::INTEGER AS server, (50 + (noise & 127))::DOUBLE AS tx,
      tx * (CASE WHEN server % 100 = 0 THEN 95 ELSE 85 END + (noise >> 8)::DOUBLE / 16777216 * 20) AS mem
    FROM (SELECT i, stir(stir(stir((i + 1)::UBIGINT, 16, ${0x85ebca6b}), 13, ${0xc2b2ae35}), 16, 1) AS noise FROM range(${events}) AS r(i))`);
  const frame = window === 'rows' ? `ROWS ${WIDTH - 1} PRECEDING` : `RANGE ${WIDTH * PERIOD_MS - 1} PRECEDING`;
  const began = cpuSeconds();
  const result = await database.runAndReadAll(`
    SELECT count(*) FROM (
      SELECT count(*) OVER w AS n, avg(mem / tx) OVER w AS mean, var_samp(mem / tx) OVER w AS variance
      FROM s WINDOW w AS (PARTITION BY server ORDER BY t ${frame}))
    WHERE n >= ${WIDTH} AND (mean - ${DESIGN_COST}) / sqrt(variance / n) > ${CRITICAL_T}`);
  return { eventsPerCpuSecond: events / (cpuSeconds() - began), alerts: Number(result.getRows()[0]![0]) };
}

export const contenders = {
  columns: (workload: Workload): Outcome => headroom(workload, 'columns'),
  rows: (workload: Workload): Outcome => headroom(workload, 'rows'),
  loop: handLoop,
  duckdb: duckDb,
};
