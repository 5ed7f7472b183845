import { mkdirSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { SimulatedDrivers } from '../../execute/simulated/simulated-drivers.js';
import { atomically } from '../../knowledge/store/database.js';
import { recordFindings } from '../../knowledge/store/findings.js';
import { getPlan, listPlans } from '../../knowledge/store/plans.js';
import { scratchFolder } from '../../testing/files.js';
import { emptyStore } from '../../testing/store.js';
import { waitFor } from '../../testing/wait.js';
import { approver, operator, wholeSite } from '../loop/loop.fixture.js';
import { TIMERS } from '../loop/records.js';
import { fireTimers } from '../loop/timers.js';
import { connectToTemporal } from './connection.js';
import { installationOf } from './installation.js';
import { startOperations } from './operations.js';

const power = 'power: { driver: command, status: [a], turn_on: [b], turn_off: [c] }';
const siteText = (more = '') => `
mode: live
heartbeat: { url: "http://127.0.0.1:1/ping", every: 2s }
services:
  shop: { metrics: none, min_servers: 0, limits: { cooldown: 0 } }
  farm: { metrics: none, restart: { ssh: [restart] }, balancers: [{ driver: haproxy, address: "127.0.0.1:1", backend: farm }] }
servers:
  spare[1-8]: { service: shop, boot: 0, ${power} }
  node[0001-1000]: { service: farm, boot: 0, ${power} }
operations:
  grow:
    event: { finding: shortage }
    actions: [{ turn-on: spare1 }]
  tell:
    event: { finding: leak }
    actions: [{ notify: { text: It leaks. } }]
  try:
    event: manual
    approval: auto
    actions: [{ turn-on: spare2 }, { verify: { command: [check], timeout: 300ms } }]
  linger:
    event: manual
    approval: auto
    actions: [{ turn-on: spare3 }, { wait: 1h }]
  careful:
    event: manual
    actions: [{ turn-on: spare4 }]
  roll:
    event: manual
    approval: auto
    actions: [{ restart: { service: farm, batch: 30 } }]
${more}`;

const problems = [];
const logger = { info() {}, warn() {}, error: (_, message) => problems.push(message) };
const listeners = [];
const published = new Map();
let site = wholeSite(siteText());
const drivers = new SimulatedDrivers(site, { now: Date.now, isOn: (name) => name.startsWith('node') });
const { world } = drivers;
let db, deps, operations, client, installation;
const handleOf = (name, run) => client.workflow.getHandle(installation.workflowId(name), run);

beforeAll(async () => {
  ({ db } = await emptyStore());
  deps = {
    db,
    logger,
    site: () => site,
    onSiteChange: (listener) => listeners.push(listener),
    publishServerStates: (changed) => changed.forEach((state) => published.set(state.name, state)),
    createDrivers: () => drivers,
    dataFolder: scratchFolder(),
    publicUrl: 'http://127.0.0.1',
    temporal: {},
  };
  operations = await startOperations(deps);
  installation = await installationOf(db);
  ({ client } = await connectToTemporal({ address: operations.temporalAddress }, 60_000));
});

afterAll(async () => {
  await client?.connection.close();
  await operations?.stop();
  await db.destroy();
});

function edit(more) {
  site = wholeSite(siteText(more));
  for (const listener of listeners) listener();
}

function say(change, kind) {
  const finding = {
    id: kind,
    kind,
    time: Date.now(),
    state: change === 'closed' ? 'closed' : 'open',
    service: 'shop',
    summary: kind,
    evidence: {},
  };
  return atomically(db, (transaction) => recordFindings(transaction, [{ change, finding }]));
}

const planOf = (operation, state) =>
  waitFor(`${operation} to be ${state}`, async () => (await listPlans(db, { operation, states: [state] }))[0], 100_000);
const effectsOn = (server) => world.effects.filter(({ subject }) => subject === server).map(({ action }) => action);

test('another store in the same namespace has a queue and workflows of its own', async () => {
  const other = await emptyStore();
  const { taskQueue, workflowId } = await installationOf(other.db).finally(() => other.db.destroy());
  const timers = await waitFor('the timers', () => handleOf(TIMERS).describe());
  expect(timers.taskQueue).toBe((await installationOf(db)).taskQueue);
  expect(
    [taskQueue, workflowId(TIMERS)].filter((name) => [timers.taskQueue, timers.workflowId].includes(name)),
  ).toEqual([]);
});

/** With HEADROOM_SAVE_HISTORIES set, keeps the history for the replay test. */
async function historyOf(id, saveAs = undefined) {
  const history = await handleOf(id).fetchHistory();
  if (saveAs && process.env.HEADROOM_SAVE_HISTORIES) {
    const folder = path.join(import.meta.dirname, 'fixtures');
    mkdirSync(folder, { recursive: true });
    const json = JSON.stringify(JSON.parse(historyToJSON(history))).replaceAll(`@${hostname()}`, '@worker');
    writeFileSync(path.join(folder, `${process.env.HEADROOM_SAVE_HISTORIES}-${saveAs}.json`), `${json}\n`);
  }
  return history;
}

test("error-recovery: a finding's plan waits for approval, which Temporal's port cannot give", async () => {
  await say('opened', 'shortage');
  const { plan } = await planOf('grow', 'awaiting-approval');
  const reviews = async () =>
    (await historyOf(plan.id)).events.filter((event) => event.timerStartedEventAttributes).length;
  await waitFor('the workflow to wait', async () => (await reviews()) === 1);
  await handleOf(plan.id).signal('nudge', { approved: true });
  await waitFor('the workflow to wait again', async () => (await reviews()) === 2);
  expect(effectsOn('spare1')).toEqual([]);

  await operations.commands.approve(plan.id, approver, plan.digest);
  await planOf('grow', 'succeeded');
  await say('closed', 'shortage');
  await handleOf(plan.id).result();
  expect((await getPlan(db, plan.id)).status.cleared).toBe(true);
  expect(effectsOn('spare1')).toEqual(['turn-on']);
  await waitFor('the analysis to be told', () => published.get('spare1').ready);
  await historyOf(plan.id, 'approved');
});

test('notification: a notice outlasts a notifier that is down, and is followed by one recovery', async () => {
  const heard = () => world.notices.filter(({ topic }) => topic === 'leak').map(({ title }) => title);
  world.fail({ action: 'notify' }, 'unavailable', 1);
  await say('opened', 'leak');
  await waitFor('the notice', () => heard().length > 0);
  await say('closed', 'leak');
  await waitFor('the recovery', () => heard().length > 1);
  expect(heard()).toEqual(['It leaks.', 'Resolved: leak']);
});

test('the three timer patterns fire from a durable workflow, which also pings the heartbeat', async () => {
  const soon = new Date(Date.now() + 5000).toISOString().slice(0, 19).replace('T', ' ');
  const timer = (pattern, event, server) =>
    `  ${pattern}: { pattern: ${pattern}, event: ${event}, approval: auto, actions: [{ turn-on: ${server} }] }\n`;
  const often = '{ cron: "*/4 * * * * *" }';
  edit(
    timer('periodic-customary', often, 'spare5') +
      timer('periodic-compulsory', often, 'spare6') +
      timer('non-periodic-customary', `{ at: ${soon} }`, 'spare7'),
  );
  // However slow the machine, the timers count from now.
  await operations.loop.transact(fireTimers);
  const [, , once] = await Promise.all(
    ['periodic-customary', 'periodic-compulsory', 'non-periodic-customary'].map((name) => planOf(name, 'succeeded')),
  );
  edit('');
  expect(once.status.startedAt).toBeGreaterThanOrEqual(Date.parse(`${soon}Z`));
  expect(['spare5', 'spare6', 'spare7'].map(effectsOn)).toEqual([['turn-on'], ['turn-on'], ['turn-on']]);
  expect(world.heartbeats).toBeGreaterThan(1);
  await historyOf(TIMERS, 'timers');
});

test('a plan that fails is undone', async () => {
  world.fail({ action: 'run' }, 'failed', Infinity);
  const { plan } = await operations.commands.run('try', operator, 'try');
  await planOf('try', 'rolled-back');
  await handleOf(plan.id).result();
  expect(effectsOn('spare2')).toEqual(['turn-on', 'turn-off']);
  await historyOf(plan.id, 'undone');
});

test('a plan over 1,000 servers keeps its history short by continuing as new', async () => {
  const { plan } = await operations.commands.run('roll', operator, 'roll');
  await planOf('roll', 'succeeded');
  expect(new Set(world.effects.filter(({ action }) => action === 'restart').map(({ subject }) => subject)).size).toBe(
    1000,
  );
  expect(world.effects.filter(({ action }) => action === 'restart')).toHaveLength(1000);
  const { firstExecutionRunId } = (await historyOf(plan.id)).events[0].workflowExecutionStartedEventAttributes;
  const first = await handleOf(plan.id, firstExecutionRunId).describe();
  expect(first.status.name).toBe('CONTINUED_AS_NEW');
  expect(first.historyLength).toBeLessThan(600);
  expect(first.historySize).toBeLessThan(200_000);
});

test('a plan whose workflow is terminated fails, and is undone', async () => {
  const { plan } = await operations.commands.run('linger', operator, 'linger');
  await waitFor('the wait to begin', async () => (await getPlan(db, plan.id)).status.step === 1);
  await handleOf(plan.id).terminate();
  expect((await planOf('linger', 'rolled-back')).status.outcome).toContain('ended in Temporal (terminated)');
  expect(effectsOn('spare3')).toEqual(['turn-on', 'turn-off']);
  expect(problems).toEqual([]);
});

test("a node with no worker takes an approval, which runs even though Temporal's database was lost", async () => {
  const { plan } = await operations.commands.run('careful', operator, 'careful');
  await waitFor('its workflow', () => handleOf(plan.id).describe());
  await operations.stop();
  const front = await startOperations({ ...deps, worker: false });
  await front.commands.approve(plan.id, approver, plan.digest);
  expect(effectsOn('spare4')).toEqual([]);

  operations = await startOperations({ ...deps, dataFolder: scratchFolder() });
  await planOf('careful', 'succeeded');
  expect(effectsOn('spare4')).toEqual(['turn-on']);
});
