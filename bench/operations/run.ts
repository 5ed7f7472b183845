// How soon Headroom is ready and acts, and what a plan over many servers costs Temporal.
import { statSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { median } from 'simple-statistics';
import { SimulatedDrivers } from '../../execute/simulated/simulated-drivers.js';
import { siteSource } from '../../knowledge/site/source.js';
import { openDatabase, storeIn } from '../../knowledge/store/database.js';
import { migrate } from '../../knowledge/store/migrate.js';
import { getPlan } from '../../knowledge/store/plans.js';
import { parseWholeSite } from '../../workflows/loop/site.js';
import { connectToTemporal } from '../../workflows/temporal/connection.js';
import { installationOf } from '../../workflows/temporal/installation.js';
import { startOperations } from '../../workflows/temporal/operations.js';
import { HeadroomProcess, scratchFolder } from '../headroom-process.js';

const { values } = parseArgs({
  options: { servers: { type: 'string', default: '1000' }, batch: { type: 'string', default: '10' } },
});

async function measureResponse(): Promise<void> {
  const site = 'mode: live\noperations:\n  touch: { event: manual, actions: [{ run: { command: [touch, touched] } }] }';
  const headroom = await HeadroomProcess.start({ 'site.yaml': site });
  const call = async (method: string, route: string, body?: object) =>
    JSON.parse(
      (
        await headroom.call(method, `/api/v1/${route}`, body && JSON.stringify(body), {
          'content-type': 'application/json',
        })
      ).text,
    );
  const delays: number[] = [];
  for (let round = 0; round < 9; round++) {
    const { plan } = await call('POST', 'operations/touch/run', {});
    await sleep(500);
    const approvedAt = Date.now();
    await call('POST', `plans/${plan.id}/approve`, { digest: plan.digest });
    while ((await call('GET', `plans/${plan.id}`)).state === 'running') await sleep(100);
    delays.push(statSync(path.join(headroom.site, 'touched')).mtimeMs - approvedAt);
  }
  const restarts: number[] = [];
  for (let round = 0; round < 3; round++) {
    await headroom.stop('SIGKILL');
    restarts.push(await headroom.start());
  }
  await headroom.stop();
  console.log(`From approval to the first effect: ${Math.round(median(delays))} ms (median of ${delays.length})`);
  console.log(`Ready after kill -9: ${median(restarts).toFixed(1)} s (median of ${restarts.length})`);
}

async function measureLargePlan(servers: string, batch: string): Promise<void> {
  const text = `
mode: live
services:
  farm: { metrics: none, restart: { ssh: [restart] }, balancers: [{ driver: haproxy, address: "127.0.0.1:1", backend: farm }] }
servers:
  node[1-${servers}]: { service: farm, boot: 0 }
operations:
  roll: { event: manual, approval: auto, actions: [{ restart: { service: farm, batch: ${batch} } }] }`;
  const dataFolder = scratchFolder();
  const site = parseWholeSite(siteSource(dataFolder, { 'site.yaml': text }));
  const db = await openDatabase(storeIn(dataFolder), { ownThread: true });
  await migrate(db);
  const ignore = (): void => {};
  const operations = await startOperations({
    db,
    dataFolder,
    site: () => site,
    onSiteChange: ignore,
    publishServerStates: ignore,
    createDrivers: () => new SimulatedDrivers(site, { now: Date.now }),
    logger: { info: ignore, warn: ignore, error: console.error },
    publicUrl: '',
    temporal: {},
  });
  const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
  const started = await operations.commands.run('roll', { name: 'bench', roles: ['admin'] }, 'roll');
  if (!('plan' in started)) throw new Error(started.reasons.join(' '));
  const { id, steps } = started.plan;
  while ((await getPlan(db, id))!.status.endedAt === undefined) await sleep(1000);
  const { user, system } = process.cpuUsage(cpuBefore);
  const seconds = (performance.now() - began) / 1000;

  const { client } = await connectToTemporal({ address: operations.temporalAddress! });
  const workflowId = (await installationOf(db)).workflowId(id);
  const runs = [];
  for await (const run of client.workflow.list({ query: `WorkflowId = '${workflowId}'` }))
    runs.push(await client.workflow.getHandle(workflowId, run.runId).describe());
  const [events, bytes] = [
    Math.max(...runs.map((run) => run.historyLength)),
    Math.max(...runs.map((run) => run.historySize ?? 0)),
  ];
  console.log(
    `Restarting ${servers} simulated servers in ${steps.length} steps: ${(await getPlan(db, id))!.status.state} in ${seconds.toFixed(0)} s`,
  );
  console.log(`  Headroom's CPU time: ${((user + system) / 1000 / steps.length).toFixed(0)} ms a step`);
  console.log(
    `  Longest of ${runs.length} histories: ${events} events, ${Math.round(bytes / 1000)} kB (Temporal's limits: 51,200 and 50 MB)`,
  );
  await client.connection.close();
  await operations.stop();
  await db.destroy();
}

await measureResponse();
await measureLargePlan(values.servers, values.batch);
