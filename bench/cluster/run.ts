// What each part of a cluster costs with one analyzer and with two, and how long a killed analyzer's partitions wait.
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import type { ClusterView } from '../../app/api/cluster-view.js';
import { printRows } from '../../app/cli/output.js';
import { freePort } from '../../execute/free-port.js';
import { startNats, startPostgres, startTemporal } from '../backends.js';
import { HeadroomProcess, scratchFolder, usageOf } from '../headroom-process.js';
import { fleetSite, INTERVAL_MS } from '../healthy-fleet.js';
import { sendFleet } from '../send-fleet.js';

const { values } = parseArgs({
  options: {
    servers: { type: 'string', default: '100000' },
    seconds: { type: 'string', default: '120' },
    analyzers: { type: 'string', multiple: true, default: ['1', '2'] },
  },
});
const servers = Number(values.servers);
const ROWS_A_REQUEST = 1000;
const WARM_UP_MS = 40_000;

const postgres = await startPostgres(scratchFolder(), await freePort());
const nats = await startNats(scratchFolder(), await freePort());
const temporal = await startTemporal(scratchFolder(), await freePort());
const env = {
  HEADROOM_STORE: await postgres.newDatabase(),
  HEADROOM_LOG_STORE: nats.url,
  TEMPORAL_ADDRESS: temporal.address,
};
const startNode = (name: string, role: string): Promise<HeadroomProcess> =>
  HeadroomProcess.start(fleetSite(servers), undefined, { env, args: ['--node', name, '--role', role] });

/** With its children, living or ended: PostgreSQL has a process for each connection. */
function cpuSecondsOf(pid: number): number {
  const ended = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1]!.split(' ').slice(13, 15);
  const living = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
  return living.reduce(
    (sum, child) => sum + usageOf(Number(child)).cpuSeconds,
    usageOf(pid).cpuSeconds + (Number(ended[0]) + Number(ended[1])) / 100,
  );
}

const [api, worker] = await Promise.all([startNode('api', 'api'), startNode('worker', 'worker')]);
const analyzers: HeadroomProcess[] = [];
const partitions = async (): Promise<ClusterView['partitions']> =>
  (JSON.parse((await api.call('GET', '/api/v1/cluster')).text) as ClusterView).partitions;

/** Until the analyzers hold every partition evenly, and each has stored what was logged after `since` and its placing. */
async function settle(since = Date.now()): Promise<void> {
  for (const deadline = Date.now() + 300_000; Date.now() < deadline; await sleep(250)) {
    const all = await partitions();
    const isLive = all.every(
      (one) => one.node && Date.parse(one.analysed_through!) > Math.max(since, Date.parse(one.since!)),
    );
    const shares = analyzers.map((_, index) => all.filter(({ node }) => node === `analyzer-${index + 1}`).length);
    if (isLive && Math.max(...shares) - Math.min(...shares) <= 1) return;
  }
  throw new Error('The partitions did not settle.');
}

async function measure(): Promise<void> {
  await sendFleet(api, servers, ROWS_A_REQUEST, WARM_UP_MS);
  const parts = Object.entries({
    ...Object.fromEntries(analyzers.map(({ pid }, index) => [`analyzer-${index + 1}`, pid])),
    ...{ api: api.pid, worker: worker.pid, postgres: postgres.pid(), nats: nats.pid(), temporal: temporal.pid() },
  });
  const [before, began] = [parts.map(([, pid]) => cpuSecondsOf(pid)), Date.now()];
  await sendFleet(api, servers, ROWS_A_REQUEST, Number(values.seconds) * 1000);
  const tookMs = Date.now() - began;
  const rows = parts.map(([part, pid], index) => {
    const cpuMs = 1000 * (cpuSecondsOf(pid) - before[index]!);
    return {
      part,
      percent_of_a_core: Number(((100 * cpuMs) / tookMs).toFixed(1)),
      cpu_us_a_sample: Number(((1000 * cpuMs) / ((servers * tookMs) / INTERVAL_MS)).toFixed(1)),
      resident_mb: part === 'postgres' ? null : Math.round(usageOf(pid).residentBytes / 1e6),
    };
  });
  const { late_rows } = JSON.parse((await api.call('GET', '/api/v1/health')).text);
  const worstLag = Math.max(...(await partitions()).map(({ lag_seconds }) => lag_seconds!));
  console.log(`Analyzers: ${analyzers.length}. ${late_rows} late rows, and a lag of ${worstLag} s at the end.`);
  printRows(rows, 'table');
}

async function killAnalyzer(): Promise<void> {
  const killed = Date.now();
  await analyzers.pop()!.stop('SIGKILL');
  let caughtUp = 0;
  void settle(killed).then(() => (caughtUp = Date.now()));
  while (caughtUp === 0) await sendFleet(api, servers, ROWS_A_REQUEST, INTERVAL_MS);
  const placed = Math.max(...(await partitions()).map(({ since }) => Date.parse(since!)));
  console.log(
    `After a kill: placed in ${(placed - killed) / 1000} s, storing results in ${(caughtUp - killed) / 1000} s.`,
  );
}

for (const count of values.analyzers.map(Number)) {
  const names = Array.from({ length: count }, (_, index) => `analyzer-${index + 1}`).slice(analyzers.length);
  analyzers.push(...(await Promise.all(names.map((name) => startNode(name, 'analyzer')))));
  await settle();
  await measure();
}
if (analyzers.length > 1) await killAnalyzer();
await Promise.all([api, worker, ...analyzers].map((node) => node.stop('SIGKILL')));
await Promise.all([postgres, nats, temporal].map((backend) => backend.stop()));
