import { readFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { headroom } from '../../testing/cli.js';
import { scratchFolder } from '../../testing/files.js';
import { loadSite } from '../../workflows/loop/site.js';

const own = 'services: { shop: { min_servers: 2 } }\nservers: { "web[01-02]": { boot: 1m } }\n';

test("a spreadsheet's export becomes a file that merges with the site's own, and can be imported again", async () => {
  const csv =
    '\uFEFFHostname;Role;IP Address;vCPUs;RAM (GiB);Rack;BMC Password;Protected\r\nweb01;shop;10.0.0.1/24;8;1,5;010;hunter2;yes\r\nweb02;shop;;;;;;\r\n';
  const cwd = scratchFolder({ 'servers.csv': csv, 'site/site.yaml': own });
  const run = (output) => headroom(['import', 'csv', 'servers.csv', '--output', output], { cwd });
  expect((await run('site/servers.yaml')).stderr).toBe(
    'Left out the column "BMC Password", which may hold secrets.\nWrote 2 servers to site/servers.yaml.',
  );
  const { servers } = loadSite(path.join(cwd, 'site'));
  expect(servers.get('web01')).toMatchObject({
    service: 'shop',
    address: '10.0.0.1',
    cores: 8,
    memory: 1.5 * 2 ** 30,
    protected: true,
    boot: 60_000,
  });
  expect([...servers.values()].map(({ labels }) => labels)).toEqual([{ rack: '010' }, {}]);

  expect(await run('site/servers.yaml')).toMatchObject({ exitCode: 0 });
  expect(await run('site/site.yaml')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('no import wrote it'),
  });
  expect(readFileSync(path.join(cwd, 'site/site.yaml'), 'utf8')).toBe(own);
});

test('memory with no unit is refused until one is given', async () => {
  const run = (...more) =>
    headroom(['import', 'csv', '-', '--column', 'service:=shop', ...more], { input: 'name,memory\nweb1,64\n' });
  expect(await run()).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('--column memory=:GiB') });
  expect((await run('--column', 'memory=:GiB')).stdout).toContain('web1: { service: shop, memory: 64 GiB }');
});

test('an Ansible inventory is printed', async () => {
  const cwd = scratchFolder({ hosts: '[web]\nweb[01:40] rack=a\n' });
  const { stdout } = await headroom(['import', 'ansible', 'hosts', '--service', 'web', '--label', 'rack'], { cwd });
  expect(stdout).toContain('"web[01-40]": { service: web, labels: { rack: a } }');
});
