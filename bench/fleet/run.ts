// What Headroom's process costs for a fleet that reports every 10 s, in batches and with a request for each server.
import { parseArgs } from 'node:util';
import { printRows } from '../../app/cli/output.js';
import { HeadroomProcess, usageOf } from '../headroom-process.js';
import { fleetSite, INTERVAL_MS } from '../healthy-fleet.js';
import { sendFleet } from '../send-fleet.js';

const { values } = parseArgs({
  options: {
    servers: { type: 'string', multiple: true, default: ['10000'] },
    seconds: { type: 'string', default: '120' },
    batch: { type: 'string', multiple: true, default: ['1000', '1'] },
  },
});
const WARM_UP_MS = 40_000;
const PAST_A_CHECKPOINT_MS = 130_000;

/** Sends the fleet's rows for a time, and gives the most memory that was resident meanwhile. */
async function peakMbOf(headroom: HeadroomProcess, servers: number, batchSize: number, ms: number): Promise<number> {
  let peakBytes = 0;
  const watch = setInterval(() => (peakBytes = Math.max(peakBytes, usageOf(headroom.pid).residentBytes)), 500);
  await sendFleet(headroom, servers, batchSize, ms);
  clearInterval(watch);
  return Math.round(peakBytes / 1e6);
}

const results = [];
const runs = values.servers.flatMap((servers) =>
  values.batch.map((batch) => [Number(servers), Number(batch)] as const),
);
for (const [servers, batchSize] of runs) {
  const headroom = await HeadroomProcess.start(fleetSite(servers));
  await sendFleet(headroom, servers, batchSize, WARM_UP_MS);
  const before = { ...usageOf(headroom.pid), time: Date.now() };
  const peakMb = await peakMbOf(headroom, servers, batchSize, Number(values.seconds) * 1000);
  const cpuSeconds = usageOf(headroom.pid).cpuSeconds - before.cpuSeconds;
  const seconds = (Date.now() - before.time) / 1000;
  const { late_rows } = JSON.parse((await headroom.call('GET', '/api/v1/health')).text);
  await headroom.stop('SIGKILL');
  results.push({
    servers,
    rows_a_request: batchSize,
    percent_of_a_core: Number(((100 * cpuSeconds) / seconds).toFixed(1)),
    cpu_us_a_sample: Number(((1e6 * cpuSeconds) / ((servers * seconds * 1000) / INTERVAL_MS)).toFixed(1)),
    peak_mb: peakMb,
    late_rows,
    ready_after_kill_s: Number((await headroom.start()).toFixed(1)),
    peak_mb_after_restart: await peakMbOf(headroom, servers, batchSize, PAST_A_CHECKPOINT_MS),
  });
  await headroom.stop();
}
printRows(results, 'table');
