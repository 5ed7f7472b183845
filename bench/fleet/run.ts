// What Headroom's process costs for a fleet that reports every 10 s, in batches and with a request for each server.
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { printRows } from '../../app/cli/output.js';
import { HeadroomProcess, usageOf } from '../headroom-process.js';
import { fleetSite, healthySample, INTERVAL_MS, serverName } from '../healthy-fleet.js';

const { values } = parseArgs({
  options: {
    servers: { type: 'string', default: '10000' },
    seconds: { type: 'string', default: '120' },
    batch: { type: 'string', multiple: true, default: ['1000', '1'] },
  },
});
const servers = Number(values.servers);
const WARM_UP_MS = 40_000;

async function send(headroom: HeadroomProcess, batchSize: number, forMs: number): Promise<void> {
  const requests = Math.ceil(servers / batchSize);
  const began = Date.now();
  const inFlight = new Set<Promise<unknown>>();
  for (let sent = 0; sent < (forMs / INTERVAL_MS) * requests; sent++) {
    const early = began + (sent * INTERVAL_MS) / requests - Date.now();
    if (early > 0) await sleep(early);
    const time = Date.now();
    const first = (sent % requests) * batchSize;
    const lines = Array.from({ length: Math.min(batchSize, servers - first) }, (_, offset) =>
      JSON.stringify({ time, server: serverName(first + offset), ...healthySample(time) }),
    );
    const delivery: Promise<unknown> = headroom
      .deliver('samples', lines.join('\n'), `${first}-${time}`)
      .then(() => inFlight.delete(delivery));
    inFlight.add(delivery);
  }
  await Promise.all(inFlight);
}

const results = [];
for (const batchSize of values.batch.map(Number)) {
  const headroom = await HeadroomProcess.start(fleetSite(servers));
  await send(headroom, batchSize, WARM_UP_MS);
  const before = { ...usageOf(headroom.pid), time: Date.now() };
  let peakBytes = 0;
  const watch = setInterval(() => (peakBytes = Math.max(peakBytes, usageOf(headroom.pid).residentBytes)), 500);
  await send(headroom, batchSize, Number(values.seconds) * 1000);
  clearInterval(watch);
  const cpuSeconds = usageOf(headroom.pid).cpuSeconds - before.cpuSeconds;
  const seconds = (Date.now() - before.time) / 1000;
  const { late_rows } = JSON.parse((await headroom.call('GET', '/api/v1/health')).text);
  await headroom.stop('SIGKILL');
  results.push({
    servers,
    rows_a_request: batchSize,
    percent_of_a_core: Number(((100 * cpuSeconds) / seconds).toFixed(1)),
    cpu_us_a_sample: Number(((1e6 * cpuSeconds) / ((servers * seconds * 1000) / INTERVAL_MS)).toFixed(1)),
    peak_mb: Math.round(peakBytes / 1e6),
    late_rows,
    ready_after_kill_s: Number((await headroom.start()).toFixed(1)),
  });
  await headroom.stop();
}
printRows(results, 'table');
