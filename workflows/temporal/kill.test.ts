import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { startHeadroom } from '../../testing/headroom.js';
import { waitFor } from '../../testing/wait.js';

const PASSWORD = 'correct-horse-battery-staple';

// Each server's name says where its plan is to be caught, so that one kill lands at every point at once.
const act = `#!/bin/sh
catch() { [ "$server" = "$1-$2" ] && [ -e armed ] && touch "caught.$server" && exec sleep 600; }
server=$2
case $1 in
  power | traffic) cat "$server.$1" ;;
  past-*) catch after "\${1#past-}"; exit 0 ;;
  list) cat members ;;
  leak) echo "login failed for $BMC_PASSWORD" >&2; exit 1 ;;
  create) echo "$server" >>members; server=during-create; echo "create member" >>effects; catch during create; exit 0 ;;
  *) catch before "$1"
     case $1 in on | off) echo "$1" >"$server.power" ;; join | drain) echo "$1ed" >"$server.traffic" ;; esac
     echo "$1 $server" >>effects
     catch during "$1"; exit 0 ;;
esac`;

const caughtIn = (...steps) =>
  steps.flatMap((step) => ['before', 'during', 'after'].map((point) => `${point}-${step}`));
const [growing, shrinking] = [caughtIn('on', 'join'), caughtIn('drain', 'off')];
const command = (verb) => `[./act.sh, ${verb}, "{server}"]`;
const past = (step) => `{ verify: { on: parameters.server, command: ${command(`past-${step}`)}, timeout: 10m } }`;
const operation = (...actions) =>
  `{ event: manual, approval: auto, parameters: { server: { type: servers } }, actions: [${actions}] }`;

const site = `
mode: live
services:
  shop:
    metrics: none
    min_servers: 0
    interval: 1h
    limits: { cooldown: 0 }
    balancers: [{ driver: command, timeout: 10m, status: ${command('traffic')}, join: ${command('join')}, drain: ${command('drain')} }]
  office:
    metrics: none
    min_servers: 0
    interval: 1h
    balancers: [{ driver: command, timeout: 10m, status: ${command('traffic')}, join: ${command('join')}, drain: ${command('drain')} }]
  batch:
    metrics: none
    min_servers: 0
    pool: { driver: command, timeout: 10m, list: [./act.sh, list], create: ${command('create')}, delete: ${command('delete')} }
servers:
${[...growing, ...shrinking, 'during-task']
  .map(
    (name) => `  ${name}:
    service: ${growing.includes(name) ? 'shop' : 'office'}
    boot: 0
    power: { driver: command, timeout: 10m, status: ${command('power')}, turn_on: ${command('on')}, turn_off: ${command('off')} }`,
  )
  .join('\n')}
operations:
  grow: ${operation('{ turn-on: parameters.server }', past('on'), '{ join: parameters.server }', past('join'))}
  shrink: ${operation('{ drain: parameters.server }', past('drain'), '{ turn-off: parameters.server }', past('off'))}
  task: ${operation(`{ run: { on: parameters.server, command: ${command('task')} } }`)}
  provision: { event: manual, approval: auto, actions: [{ provision: { service: batch, count: 1 } }] }
  log-in:
    event: manual
    approval: auto
    actions: [{ run: { command: [./act.sh, leak], env: { BMC_PASSWORD: { env: TEST_PASSWORD } } } }]
`;

const initially = (names, power, traffic) =>
  names.flatMap((name) => [
    [`${name}.power`, power],
    [`${name}.traffic`, traffic],
  ]);
const folder = scratchFolder({
  'site.yaml': site,
  'act.sh': act,
  armed: '',
  members: '',
  ...Object.fromEntries([
    ...initially(growing, 'off', 'drained'),
    ...initially([...shrinking, 'during-task'], 'on', 'joined'),
  ]),
});
const read = (name) => readFileSync(path.join(folder, name), 'utf8').trim();
const effectsOn = (subject) =>
  read('effects')
    .split('\n')
    .filter((line) => line.endsWith(` ${subject}`))
    .map((line) => line.split(' ')[0]);

let headroom;
const plans = new Map();
const ended = (id) =>
  waitFor(
    'the plan to end',
    async () => {
      const plan = await headroom.get(`/api/v1/plans/${id}`);
      return plan.endedAt && plan;
    },
    100_000,
  );

async function run(name, server = undefined) {
  const { json } = await headroom.call('POST', `/api/v1/operations/${name}/run`, { parameters: server && { server } });
  expect(json.plan).toMatchObject({ state: 'running' });
  return json.plan.id;
}

beforeAll(async () => {
  headroom = await startHeadroom(folder, { env: { TEST_PASSWORD: PASSWORD } });
  for (const server of growing) plans.set(server, await run('grow', server));
  for (const server of shrinking) plans.set(server, await run('shrink', server));
  plans.set('during-task', await run('task', 'during-task'));
  plans.set('during-create', await run('provision'));
  await waitFor(
    'every plan to be caught',
    () => [...plans.keys()].every((name) => existsSync(path.join(folder, `caught.${name}`))),
    100_000,
  );
  rmSync(path.join(folder, 'armed'));
  await headroom.crashAndRestart();
});
afterAll(() => headroom?.stop());

test.each([
  ...growing.map((server) => [server, ['on', 'join'], { power: 'on', traffic: 'joined' }]),
  ...shrinking.map((server) => [server, ['drain', 'off'], { power: 'off', traffic: 'drained' }]),
])('kill -9 %s ends in the right state, with no effect repeated', async (server, effects, state) => {
  expect(await ended(plans.get(server))).toMatchObject({ state: 'succeeded' });
  expect(effectsOn(server)).toEqual(effects);
  expect((await headroom.get('/api/v1/servers')).items.find(({ name }) => name === server)).toMatchObject(state);
});

test('a server that was created, and not yet recorded, is the only one', async () => {
  expect(await ended(plans.get('during-create'))).toMatchObject({ state: 'succeeded' });
  expect(effectsOn('member')).toEqual(['create']);
});

test('a task that is not repeatable stops for a person', async () => {
  expect(await ended(plans.get('during-task'))).toMatchObject({ state: 'failed', needsPerson: true });
  expect(effectsOn('during-task')).toEqual(['task']);
});

test("a failed step's password is in no reply, log, database or Temporal history", async () => {
  const plan = await ended(await run('log-in'));
  expect(plan.outcome).toContain('login failed for');
  const files = readdirSync(headroom.data).filter((name) => name.includes('.db'));
  expect(files).toEqual(expect.arrayContaining(['headroom.db', 'temporal.db']));
  const stored = files.map((name) => readFileSync(path.join(headroom.data, name), 'latin1'));
  const texts = [
    JSON.stringify(plan),
    JSON.stringify(await headroom.get('/api/v1/audit')),
    headroom.output(),
    ...stored,
  ];
  expect(texts.filter((text) => text.includes(PASSWORD))).toHaveLength(0);
});

test("Temporal's server dies with Headroom", async () => {
  const [, port] = [...headroom.output().matchAll(/"temporal":"127\.0\.0\.1:(\d+)"/g)].at(-1) ?? [];
  const answers = () =>
    new Promise((resolve) => {
      const socket = connect(Number(port), '127.0.0.1');
      socket.on('connect', () => (socket.destroy(), resolve(true))).on('error', () => resolve(false));
    });
  expect(await answers()).toBe(true);
  await headroom.stop('SIGKILL');
  await waitFor('the port to close', async () => !(await answers()));
});
