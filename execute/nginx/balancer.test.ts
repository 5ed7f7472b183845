import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { describeWith, findProgram, startProgram } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import { balancerContract, maintenanceContract } from '../contract.fixture.js';
import { driversIn, failureOf, signal, target, targetOf } from '../drivers.fixture.js';
import { freePort } from '../free-port.js';
import { startApp, testUnderTraffic, whoAnswers } from '../traffic.fixture.js';

const [web1, web2] = [target('web1'), target('web2')];

describeWith(['nginx'], 'nginx', () => {
  const folder = scratchFolder();
  const file = path.join(folder, 'upstream.conf');
  const args = ['-p', folder, '-c', 'nginx.conf', '-e', 'stderr'];
  let nginx, apps, url, original;
  const balancer = (more) => ({
    driver: 'nginx',
    file: 'upstream.conf',
    server: '{address}:{labels.port}',
    nginx: [findProgram('nginx'), ...args],
    pid_file: 'nginx.pid',
    ...more,
  });
  const driversWith = (more) => {
    const servers = apps.map(({ name, port }) => [name, { service: 'shop', address: '127.0.0.1', labels: { port } }]);
    return driversIn(folder, {
      services: { shop: { balancers: [balancer(more)] } },
      servers: Object.fromEntries(servers),
    });
  };
  const edit = (from, to) => writeFileSync(file, readFileSync(file, 'utf8').replace(from, to));
  const answeredBy = (...names) => waitFor(names.join(), async () => (await whoAnswers(url)).join() === names.join());

  beforeAll(async () => {
    apps = await Promise.all(['web1', 'web2'].map(startApp));
    const port = await freePort();
    url = `http://127.0.0.1:${port}`;
    original = `# Größe: zwei\r\n${apps.map((app) => `  server 127.0.0.1:${app.port} max_fails=0; # ${app.name}\r\n`).join('')}`;
    const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${name};`);
    const http = `access_log off; ${temporary.join(' ')} upstream shop { include upstream.conf; }
      server { listen 127.0.0.1:${port}; location / { proxy_pass http://shop; proxy_next_upstream off; } }`;
    chmodSync(folder, 0o755);
    writeFileSync(file, original);
    writeFileSync(
      path.join(folder, 'nginx.conf'),
      `daemon off; pid nginx.pid; error_log stderr; events {} http { ${http} }`,
    );
    nginx = startProgram('nginx', args);
    await answeredBy('web1', 'web2');
  });
  afterAll(() => nginx.stop());

  const given = () => ({ drivers: driversWith(), url, apps, server: web1, other: web2 });
  // For a moment after a reload, an old worker may still accept a connection.
  const isAdmitted = async ({ name }) =>
    (await whoAnswers(url)).includes(name) || (await whoAnswers(url)).includes(name);
  balancerContract(() => ({ ...given(), isAdmitted }));
  maintenanceContract(() => ({
    ...given(),
    isAdmitted: () => !readFileSync(file, 'utf8').includes('down; # web1\r'),
    setMaintenance: (isOn) => (isOn ? edit('; # web1', ' down; # web1') : edit(' down', '')),
  }));
  testUnderTraffic(given);

  test('after all that, the file is as its author wrote it', () => expect(readFileSync(file, 'utf8')).toBe(original));

  test('a line that was written but never loaded is not taken for drained', async () => {
    edit('; # web1', ' down; # web1 # headroom: waiting for a reload');
    expect((await driversWith().traffic([web1], signal)).get('web1').state).toBe('draining');
    await driversWith().drain(web1, signal);
    await answeredBy('web2');
    await driversWith().join(web1, signal);
  });

  test('without a pid file, a drain takes drain_time', async () => {
    expect(await driversWith({ pid_file: undefined, drain_time: '1h' }).drain(web1, signal)).toMatchObject({
      state: 'draining',
    });
    expect(await driversWith({ pid_file: undefined, drain_time: '0' }).drain(web1, signal)).toMatchObject({
      state: 'drained',
    });
    await answeredBy('web2');
    await driversWith().join(web1, signal);
  });

  test('settings that nginx refuses leave the file as it was, and a missing line is not drained', async () => {
    writeFileSync(file, `${original}nonsense;\n`);
    expect((await failureOf(driversWith().drain(web1, signal))).message).toContain('unknown directive "nonsense"');
    expect(readFileSync(file, 'utf8')).toBe(`${original}nonsense;\n`);
    writeFileSync(file, original);
    expect((await failureOf(driversWith({ server: '{server}:80' }).drain(web1, signal))).message).toContain(
      'has no line "server web1:80;"',
    );
  });

  test("a pool's member gets a line, and loses it once it is gone", async () => {
    const { port } = await startApp('extra');
    const pool = { driver: 'command', list: ['true'], create: ['true'], delete: ['true'] };
    const elastic = driversIn(folder, { services: { shop: { pool, balancers: [balancer()] } } });
    const extra = targetOf({ name: 'extra', id: '1', address: '127.0.0.1', labels: { port: String(port) } });
    await elastic.join(extra, signal);
    await answeredBy('extra', 'web1', 'web2');
    await elastic.drain(extra, signal);
    await elastic.deprovision('shop', [extra], 'k', signal);
    expect(readFileSync(file, 'utf8')).toBe(original);
  });
});
