import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { describeWith, startProgram } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import { balancerContract, maintenanceContract } from '../contract.fixture.js';
import { driversIn, failureOf, shopOf, signal, target, targetOf } from '../drivers.fixture.js';
import { freePort } from '../free-port.js';
import { holdRequest, startApp, testUnderTraffic, whoAnswers } from '../traffic.fixture.js';

const [web1, web2] = [target('web1'), target('web2')];

describeWith(['haproxy'], 'HAProxy', () => {
  const folder = scratchFolder();
  let haproxy, apps, url, adminPort, drivers;
  const tell = (command) => text(connect(path.join(folder, 'admin.sock')).end(`${command}\n`));
  const balancer = (more) => ({ driver: 'haproxy', address: `127.0.0.1:${adminPort}`, backend: 'shop', ...more });
  const driversWith = (...balancers) => driversIn(folder, shopOf({ balancers }, {}, 'web[1-2]'));

  beforeAll(async () => {
    apps = await Promise.all(['web1', 'web2'].map(startApp));
    adminPort = await freePort();
    const port = await freePort();
    url = `http://127.0.0.1:${port}`;
    const config = `
global
  stats socket ${folder}/admin.sock level admin expose-fd listeners
  stats socket ${folder}/user.sock level user
  stats socket ipv4@127.0.0.1:${adminPort} level admin
  maxconn 200
defaults
  mode http
  retries 0
  timeout connect 60s
  timeout client 120s
  timeout server 120s
listen shop
  bind 127.0.0.1:${port}
  balance roundrobin
${apps.map((app) => `  server ${app.name} 127.0.0.1:${app.port}\n`).join('')}`;
    writeFileSync(path.join(folder, 'haproxy.cfg'), config);
    haproxy = startProgram('haproxy', ['-W', '-db', '-f', 'haproxy.cfg'], { cwd: folder });
    drivers = driversWith(balancer());
    await waitFor('HAProxy', () => drivers.traffic([web1], signal));
  });
  afterAll(() => haproxy.stop());

  const given = () => ({
    drivers,
    url,
    apps,
    server: web1,
    other: web2,
    isAdmitted: async ({ name }) => (await whoAnswers(url)).includes(name),
    setMaintenance: (isOn) => tell(`set server shop/web1 state ${isOn ? 'maint' : 'ready'}`),
  });
  balancerContract(given);
  maintenanceContract(given);
  testUnderTraffic(given);

  test('far more calls at once than the socket takes connections all succeed', async () => {
    const local = driversWith(balancer({ address: './admin.sock' }));
    const states = async (method) =>
      new Set(
        (await Promise.all(Array.from({ length: 200 }, () => local[method](web1, signal)))).map(({ state }) => state),
      );
    expect(await states('drain')).not.toContain('joined');
    expect(await states('join')).toEqual(new Set(['joined']));
  });

  test('with a second balancer unreachable, nothing is drained', async () => {
    const both = driversWith(balancer(), balancer({ address: `127.0.0.1:${await freePort()}` }));
    expect(await failureOf(both.drain(web1, signal))).toMatchObject({
      failure: 'unavailable',
      message: expect.stringContaining('balancer 2 of shop'),
    });
    expect(await whoAnswers(url)).toEqual(['web1', 'web2']);
  });

  test('a server that fails its health check is not joined, yet a drain still applies to it', async () => {
    await tell('set server shop/web1 health down');
    expect(await drivers.join(web1, signal)).toMatchObject({ state: 'drained' });
    await drivers.drain(web1, signal);
    await tell('set server shop/web1 health up');
    expect(await whoAnswers(url)).toEqual(['web2']);
    await drivers.join(web1, signal);
  });

  test('a wrong backend, server, level or port is named, and never reads as drained', async () => {
    const drainWith = async (more) => (await failureOf(driversWith(balancer(more)).drain(web1, signal))).message;
    expect(await drainWith({ backend: 'shops' })).toContain('there is no backend "shops"');
    expect(await drainWith({ server: 'x-{server}' })).toContain('has no server "x-web1"');
    expect(await drainWith({ server: '{server}; help' })).toContain('is not a name that HAProxy allows');
    expect(await drainWith({ address: './user.sock' })).toContain('level admin');
    expect(await drainWith({ address: url.replace('http://', '') })).toContain('must be a "stats socket"');
    expect(await driversWith(balancer({ address: './user.sock' })).probe()).toMatchObject([{ result: 'failed' }]);
  });

  test("a pool's member is added at run time, and deleted once it is gone", async () => {
    const { port } = await startApp('extra');
    const pool = { driver: 'command', list: ['true'], create: ['true'], delete: ['true'] };
    const elastic = driversIn(folder, { services: { shop: { pool, balancers: [balancer({ port })] } } });
    const extra = targetOf({ name: 'extra', id: '1', address: '127.0.0.1' });
    expect(await elastic.drain(extra, signal)).toMatchObject({ state: 'drained' });
    await waitFor('joined', async () => (await elastic.join(extra, signal)).state === 'joined');
    await waitFor('all three to answer', async () => (await whoAnswers(url)).join() === 'extra,web1,web2');
    await waitFor('drained', async () => (await elastic.drain(extra, signal)).state === 'drained');
    await waitFor('the deletion', () => elastic.deprovision('shop', [extra], 'k', signal));
    expect(await tell('show servers state')).not.toContain('extra');
  });

  test("after a reload in mid-drain the drain is applied again, and the old process's requests are waited for", async () => {
    const patient = driversWith(balancer({ drain_time: '1h' }));
    const pid = async () => /^Pid: (\d+)/m.exec(await tell('show info'))[1];
    const finish = await holdRequest(url, ...apps);
    await patient.drain(web1, signal);
    const before = await pid();
    haproxy.child.kill('SIGUSR2');
    await waitFor('the old process to stop listening', () => /Proxy shop stopped/.test(haproxy.output()));
    await waitFor('the reload', async () => (await pid()) !== before);
    expect(await whoAnswers(url)).toEqual(['web1', 'web2']);

    expect(await patient.drain(web1, signal)).toMatchObject({ state: 'draining' });
    expect(await whoAnswers(url)).toEqual(['web2']);
    expect(await finish()).toContain('web1');
    expect(await driversWith(balancer({ drain_time: '0' })).drain(web1, signal)).toMatchObject({ state: 'drained' });
  });
});
