import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { headroom as offline } from '../../testing/cli.js';
import { exampleSite, scratchFolder } from '../../testing/files.js';
import { startHeadroom } from '../../testing/headroom.js';
import { waitFor } from '../../testing/wait.js';

const power =
  '{ driver: command, status: [./power.sh, status, "{server}"], turn_on: [./power.sh, on, "{server}"], turn_off: [./power.sh, off, "{server}"] }';
const files = {
  'power.sh': readFileSync(path.join(exampleSite('loop'), 'power.sh'), 'utf8').replace('sleep 2', 'true'),
  'site.yaml': `
mode: live
services:
  shop: { metrics: none }
servers:
  web[1-4]:
    service: shop
    boot: 0
    power: ${power}
operations:
  start:
    event: manual
    parameters: { which: { type: servers } }
    actions: [{ turn-on: parameters.which }]
`,
};

let headroom;
beforeAll(async () => void (headroom = await startHeadroom(files)));
afterAll(() => headroom?.stop());

const call = (method, route, body = undefined, token = headroom.token) =>
  headroom.call(method, `/api/v1/${route}`, body, { authorization: `Bearer ${token}` });
const tokenFor = async (role) => (await call('POST', 'tokens', { name: role, roles: [role] })).json.token;
const propose = async (which) => (await call('POST', 'operations/start/run', { parameters: { which } })).json.plan;

test('a plan is tried, proposed, listed, approved and followed from the command line', async () => {
  expect((await headroom.cli(['run', 'start', 'which=web3', '--dry-run'])).stdout).toMatch(
    /would be awaiting-approval[^]*1\. .*web3/,
  );
  const { id } = JSON.parse((await headroom.cli(['run', 'start', 'which=web3', '--format', 'json'])).stdout);
  expect((await headroom.cli(['plans'])).stdout.split('\n').slice(1)).toEqual([
    expect.stringMatching(`^${id} .* awaiting-approval +start`),
  ]);

  expect((await headroom.cli(['status', 'shop'])).stdout).toContain(
    `Plan ${id} of start awaits approval: Turn on web3.`,
  );
  expect((await call('GET', 'plans?id_prefix=%25')).status).toBe(400);

  const approved = await headroom.cli(['approve', id.slice(0, 6), '--comment', 'fine', '--wait']);
  expect(approved).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/succeeded[^]*\[done\][^]*Approved by admin at .*: fine/),
  });
  expect((await headroom.cli(['servers', 'web3'])).stdout).toMatch(new RegExp(`off .*\\n.*starting .*${id}`));
  expect((await call('GET', 'servers?power=off')).json.items).toMatchObject([{ name: 'web4', serving: false }]);
});

test('each answer needs its role, its digest and a plan that still waits', async () => {
  const [viewer, operator, approver, ingest] = await Promise.all(
    ['viewer', 'operator', 'approver', 'ingest'].map(tokenFor),
  );
  const { id, digest } = await propose('web4');
  const status = async (...args) => (await call('POST', ...args)).status;
  for (const token of [viewer, operator, ingest])
    expect(await status(`plans/${id}/approve`, { digest }, token)).toBe(403);
  for (const token of [viewer, approver]) expect(await status('operations/start/run', {}, token)).toBe(403);
  expect(await status(`plans/${id}/cancel`, {}, viewer)).toBe(403);
  expect((await call('PUT', 'freeze', {}, viewer)).status).toBe(403);
  expect(await status(`plans/${id}/approve`, {}, approver)).toBe(400);
  expect(await status(`plans/${id}/approve`, { digest: 'other' }, approver)).toBe(409);
  expect(await status('plans/none/approve', { digest }, approver)).toBe(404);

  expect((await headroom.cli(['reject', id, '--comment', 'not now'], { HEADROOM_TOKEN: approver })).stdout).toContain(
    'Rejected by approver: not now.',
  );
  expect(await status(`plans/${id}/approve`, { digest }, approver)).toBe(409);
  expect((await headroom.cli(['cancel', (await propose('web4')).id], { HEADROOM_TOKEN: operator })).stdout).toContain(
    'Cancelled by operator.',
  );
});

test('plans are filtered and paged', async () => {
  const first = (await call('GET', 'plans?limit=2&service=shop')).json;
  const rest = (await call('GET', `plans?after=${first.next}`)).json;
  expect([...first.items, ...rest.items].map(({ state }) => state)).toEqual(['cancelled', 'rejected', 'succeeded']);
  expect(rest.next).toBeNull();
  expect((await call('GET', 'plans?state=rejected,cancelled')).json.items).toHaveLength(2);
  expect((await call('GET', 'plans?state=done')).status).toBe(400);
});

test('a freeze, a hold and maintenance are set, listed, obeyed, ended and audited', async () => {
  await headroom.cli(['freeze', '--reason', 'incident']);
  expect(await propose('web4')).toMatchObject({
    state: 'blocked',
    outcome: expect.stringContaining('admin has frozen every service (incident)'),
  });
  await headroom.cli(['hold', 'shop', '3', '--for', '1h']);
  const { stdout } = await headroom.cli(['maintenance', 'web[1-2]', '--format', 'json']);
  expect(JSON.parse(stdout).map(({ kind, subject }) => `${kind} ${subject}`)).toEqual([
    'freeze *',
    'hold shop',
    'maintenance web1',
    'maintenance web2',
  ]);
  expect((await call('GET', 'servers?limit=1')).json).toMatchObject({
    items: [{ maintenance: true, serving: false }],
    next: 'web1',
  });

  await headroom.cli(['freeze', '--end']);
  await call('DELETE', 'holds/shop');
  expect((await call('POST', 'maintenance/end', { servers: ['web1', 'web2'] })).json.items).toEqual([]);
  expect((await call('GET', 'audit?subject=*')).json.items).toMatchObject([
    { action: 'freeze.cleared' },
    { action: 'freeze.set', actor: 'admin', reason: 'incident' },
  ]);
});

test.each([
  ['PUT', 'freeze', { service: 'shpo' }, 404, 'did you mean "shop"'],
  ['PUT', 'freeze', { until: '2020-01-01' }, 400, 'has passed'],
  ['PUT', 'holds/shop', { servers: 3 }, 400, 'A hold ends by itself'],
  ['PUT', 'holds/shop', { servers: 3, for: 'soon' }, 400, '"soon" is not a duration'],
  ['PUT', 'freeze?service=shop', {}, 400, 'Unrecognized key: "service"'],
  ['DELETE', 'freeze', { service: 'shop' }, 400, 'Unrecognized key: "service"'],
  ['DELETE', 'freeze?services=shop', undefined, 400, 'Unrecognized key: "services"'],
  ['POST', 'operations/none/run?dry_run=true', {}, 400, 'Unrecognized key: "dry_run"'],
  ['POST', 'streams/samples?backfil=true', undefined, 400, 'Unrecognized key: "backfil"'],
  ['DELETE', 'holds/shop', undefined, 404, 'There is no hold'],
  ['POST', 'maintenance', { servers: ['web1', 'web9'] }, 404, 'no server "web9"'],
  ['POST', 'maintenance', { servers: ['web[1-99999999999]'] }, 413, 'check the range'],
  ['POST', 'breakers/shop/reset', {}, 409, 'has not tripped'],
  ['POST', 'operations/constructor/run', {}, 404, 'There is no operation'],
  ['POST', 'operations/start/run', { parameters: { which: 'web9' } }, 400, 'web9'],
])('%s %s %j is refused, and changes nothing', async (method, route, body, status, detail) => {
  expect(await call(method, route, body)).toMatchObject({ status, json: { detail: expect.stringContaining(detail) } });
  expect((await call('GET', 'controls')).json.items).toEqual([]);
});

test('recover needs no running Headroom, and refuses an exception that names no server', async () => {
  const site = scratchFolder(files);
  expect(await offline(['recover', site, '--except', 'web40'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('did you mean "web4"'),
  });
  expect(await offline(['recover', site, '--except', 'web4'])).toMatchObject({
    exitCode: 0,
    stdout: expect.stringMatching(/web3 +recovered/),
  });
  expect(readFileSync(path.join(site, 'switched.log'), 'utf8')).toBe('on web3\n');
});

test('recover leaves alone the servers that the store has in maintenance', async () => {
  const site = scratchFolder(files);
  await call('POST', 'maintenance', { servers: ['web3'] });
  expect((await offline(['recover', site, '--data', headroom.data])).stderr).toContain('left alone: web3');
  expect(readFileSync(path.join(site, 'switched.log'), 'utf8')).toBe('on web4\n');
});

test('a run that is waited for outlasts a cooldown', async () => {
  writeFileSync(
    path.join(headroom.site, 'lab.yaml'),
    `services: { lab: { metrics: none, min_servers: 0, limits: { cooldown: 4s } } }
servers: { lab1: { service: lab, boot: 0, power: ${power} } }
operations:
  lab-on: { event: manual, approval: auto, actions: [{ turn-on: { service: lab } }] }
  lab-off: { event: manual, approval: auto, actions: [{ turn-off: { service: lab } }] }`,
  );
  const isOff = async () => (await call('GET', 'servers?service=lab')).json.items?.[0]?.power === 'off';
  await waitFor('the new server', isOff);
  for (const operation of ['lab-on', 'lab-off'])
    expect(await headroom.cli(['run', operation, '--wait'])).toMatchObject({
      exitCode: 0,
      stdout: expect.stringContaining('succeeded'),
    });
  expect(await isOff()).toBe(true);
});

test('whoever waits for a plan hears what holds it up, and why it stops', async () => {
  writeFileSync(
    path.join(headroom.site, 'mute.yaml'),
    `services: { mute: { metrics: none, min_servers: 0, ready: { tcp: '127.0.0.1:1' }, before_off: { command: [sleep, '2'] } } }
servers: { mute1: { service: mute, boot: 0, power: ${power} } }
operations:
  mute-on: { event: manual, approval: auto, actions: [{ turn-on: { service: mute }, timeout: 8s }] }`,
  );
  await waitFor(
    'the new server',
    async () => (await call('GET', 'servers?service=mute')).json.items?.[0]?.power === 'off',
  );
  const { exitCode, stderr } = await headroom.cli(['run', 'mute-on', '--wait']);
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(
    /^running: Turn on mute1.*\n +mute1: waiting for .*ready.*\nstopping: Step 1 failed.*timed out/,
  );
});
