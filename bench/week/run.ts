// CPU, memory and disk over simulated days: the real log, analysis and history, on a clock that runs as fast as they do.
import { statSync } from 'node:fs';
import { parseArgs } from 'node:util';
import type { Batch } from '../../analyze/cql/batch.js';
import { capacityAnalysis } from '../../app/analysis/capacity-analysis.js';
import { Follower } from '../../app/analysis/follower.js';
import { Upkeep } from '../../app/analysis/upkeep.js';
import { formatTable } from '../../app/cli/output.js';
import { createLogger } from '../../app/up/logger.js';
import { tuneMemory } from '../../app/up/tune-memory.js';
import { SqlLog } from '../../knowledge/log/sql-log.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import { siteSource } from '../../knowledge/site/source.js';
import { openDatabase, storeIn } from '../../knowledge/store/database.js';
import { listFindings } from '../../knowledge/store/findings.js';
import { migrate } from '../../knowledge/store/migrate.js';
import { scratchFolder } from '../headroom-process.js';
import { fleetSite, healthySample, INTERVAL_MS, serverName } from '../healthy-fleet.js';

const { values } = parseArgs({
  options: {
    servers: { type: 'string', default: '10000' },
    periods: { type: 'string', default: '7' },
    minutes: { type: 'string', default: '1440' },
  },
});
const length = Number(values.servers);
const server = {
  dictionary: Array.from({ length }, (_, index) => serverName(index)),
  codes: Int32Array.from({ length }, (_, index) => index),
};

function samplesAt(time: number): Batch {
  const [transactions, cpu, memory] = [new Float64Array(length), new Float64Array(length), new Float64Array(length)];
  for (let row = 0; row < length; row++)
    ({ transactions: transactions[row], cpu: cpu[row], memory: memory[row] } = healthySample(time));
  return { length, columns: { time: new Float64Array(length).fill(time), server, transactions, cpu, memory } };
}

tuneMemory();
const store = storeIn(scratchFolder());
const db = await openDatabase(store);
await migrate(db);
const log = new SqlLog(db);
const upkeep = new Upkeep(db, log);
const follower = new Follower(capacityAnalysis, { db, log, partition: 0, logger: createLogger('warn'), working() {} });
await follower.restore();

let now = Math.floor(Date.now() / DAY_MS) * DAY_MS;
await log.append([{ entry: { kind: 'site', source: siteSource('/', fleetSite(length)) } }], now);
const periodMs = Number(values.minutes) * 60_000;
const periods = [];
for (let period = 1; period <= Number(values.periods); period++) {
  const cpuBefore = process.cpuUsage();
  let peakBytes = 0;
  for (const end = now + periodMs; now < end; now += INTERVAL_MS) {
    await log.append([{ entry: { kind: 'rows', stream: 'samples', batch: samplesAt(now) } }], now);
    await log.append([{ entry: { kind: 'tick' } }], now + INTERVAL_MS / 2);
    await follower.step();
    await follower.commit();
    while (await upkeep.step(now, follower.rowsRead, follower.timeline.site?.history));
    peakBytes = Math.max(peakBytes, process.memoryUsage.rss());
  }
  const { user, system } = process.cpuUsage(cpuBefore);
  globalThis.gc!();
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  const megabytes = (bytes: number): number => Math.round(bytes / 1e6);
  const faults = (await listFindings(db)).filter(({ cause }) => cause !== 'demand').length;
  periods.push({
    period,
    cpu_us_a_sample: Number(((user + system) / ((length * periodMs) / INTERVAL_MS)).toFixed(1)),
    peak_resident_mb: megabytes(peakBytes),
    live_mb: megabytes(heapUsed + arrayBuffers),
    disk_mb: megabytes(statSync(store.file).size),
    false_findings: faults,
  });
  console.error(periods.at(-1));
}
await db.destroy();
process.stdout.write(formatTable(periods));
