import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { rowsOf } from '../../analyze/cql/batch.js';
import { freePort } from '../../execute/free-port.js';
import { scratchFolder } from '../../testing/files.js';
import { describeWith, startProgram } from '../../testing/programs.js';
import { siteFrom } from '../../testing/site.js';
import { emptyStore } from '../../testing/store.js';
import { waitFor } from '../../testing/wait.js';
import { ServerDirectory } from '../metrics/directory.js';
import { checkMonitor, monitorPart } from '../site.js';
import { discoverSite } from './discover.js';
import { Poller } from './poller.js';
import { readPrometheus } from './read.js';

const MINUTE = 60_000;
const NOW = Math.floor(Date.now() / MINUTE) * MINUTE;
const BEGAN = NOW - 90 * MINUTE;
const DIED = NOW - 30 * MINUTE;

/** Two machines run a shop, a third runs nothing, and a pod that is gone was followed by another. Two namespaces have a `cart-0`. */
function openMetrics() {
  const lines = [];
  const add = (name, labels, valueAt, from = BEGAN, to = NOW + 10 * MINUTE) => {
    for (let time = from; time <= to; time += 15_000)
      lines.push(`${name}{${labels}} ${valueAt((time - from) / 1000)} ${time / 1000}`);
  };
  for (const [host, load] of Object.entries({ 'a.example.com': 10, 'b.example.com': 30, 'c.example.com': 0 })) {
    const node = `job="node",instance="${host}:9100"`;
    const shop = `job="shop \\"1\\"",instance="${host}:8080"`;
    add('up', node, () => 1);
    for (const cpu of [0, 1]) add('node_cpu_seconds_total', `${node},cpu="${cpu}",mode="idle"`, (s) => s * 0.75);
    add('node_memory_MemTotal_bytes', node, () => 2 ** 32);
    add('node_memory_MemAvailable_bytes', node, () => 2 ** 31);
    if (load === 0) continue;
    add('up', shop, () => 1);
    add('http_requests_total', `${shop},route="read"`, (s) => s * load);
    add('http_client_requests_total', shop, (s) => s);
  }
  add('api_hits_total', 'job="api",pod="api-old"', (s) => 5 * s, BEGAN, DIED);
  add('api_hits_total', 'job="api",pod="api-new"', (s) => 7 * s, DIED);
  add('container_memory_working_set_bytes', 'pod="other",container="x"', () => 1);
  for (const [namespace, size] of Object.entries({ live: 4, trial: 1 })) {
    const pod = `namespace="${namespace}",pod="cart-0"`;
    const cart = `${pod},job="cart",instance="10.0.0.${size}:80"`;
    add('up', cart, () => 1);
    add('http_requests_total', cart, (s) => s * size);
    add('container_cpu_usage_seconds_total', `${pod},container="app"`, (s) => (s * size) / 2);
    add('container_memory_working_set_bytes', `${pod},container="app"`, () => size);
    add('kube_pod_container_resource_limits', `${pod},resource="cpu"`, () => size);
  }
  return `${lines.join('\n')}\n# EOF\n`;
}

describeWith(['prometheus', 'promtool'], 'a Prometheus with a past', () => {
  let prometheus;
  let url;
  const discovered = async () => siteFrom(await discoverSite(url), monitorPart, checkMonitor);
  const readAll = async (site, service, from, to) => {
    const rows = [];
    for await (const { batch } of readPrometheus(site, service, { from, to, step: MINUTE }))
      rows.push(...rowsOf(batch));
    return rows;
  };

  beforeAll(async () => {
    const cwd = scratchFolder({ 'past.txt': openMetrics(), 'empty.yml': '{}' });
    await execa('promtool', ['tsdb', 'create-blocks-from', 'openmetrics', 'past.txt', 'data'], { cwd });
    url = `http://127.0.0.1:${await freePort()}`;
    prometheus = startProgram(
      'prometheus',
      ['--config.file=empty.yml', '--storage.tsdb.path=data', `--web.listen-address=${new URL(url).host}`],
      { cwd },
    );
    await waitFor('Prometheus', async () => (await fetch(`${url}/-/ready`)).ok);
  });
  afterAll(() => prometheus?.stop());

  test('discovery writes a site that loads and reads the right figures', async () => {
    const site = await discovered();
    expect(
      [...site.servers.values()].map(({ name, service, cores, memory }) => [name, service, cores, memory]),
    ).toEqual([
      ['a.example.com', 'shop-1', 2, 2 ** 32],
      ['b.example.com', 'shop-1', 2, 2 ** 32],
      ['c.example.com', 'node', 2, 2 ** 32],
      ['cart-0', 'cart-live', 4, undefined],
      ['cart-trial/cart-0', 'cart-trial', 1, undefined],
    ]);
    expect(site.services.get('shop-1').interval).toBe(15_000);
    const same = { time: DIED, cpu: expect.closeTo(25), memory: 2 ** 31 };
    expect(await readAll(site, 'shop-1', DIED, DIED + MINUTE)).toEqual([
      { ...same, server: 'a.example.com', transactions: expect.closeTo(10) },
      { ...same, server: 'b.example.com', transactions: expect.closeTo(30) },
    ]);
  });

  test('pods of one name in two namespaces are measured apart', async () => {
    expect(await readAll(await discovered(), 'cart-trial', DIED, DIED + MINUTE)).toEqual([
      { time: DIED, server: 'cart-trial/cart-0', transactions: expect.closeTo(1), cpu: expect.closeTo(50), memory: 1 },
    ]);
  });

  test('a machine that has just started does not look busy', async () => {
    const rows = await readAll(await discovered(), 'node', BEGAN - 5 * MINUTE, BEGAN + 5 * MINUTE);
    expect(new Set(rows.map(({ cpu }) => cpu && Math.round(cpu)))).toEqual(new Set([null, 25]));
  });

  test("a pool's past includes members that are gone, and no one else's", async () => {
    const metrics = `{ prometheus: "${url}", transactions: { rate: api_hits_total, where: { job: api } }, memory: cadvisor }`;
    const site = siteFrom(`services: { api: { metrics: ${metrics} } }`, monitorPart);
    site.services.get('api').pool = { driver: 'kubernetes', server: {} };
    const rows = await readAll(site, 'api', DIED - 10 * MINUTE, DIED + 10 * MINUTE);
    expect(new Set(rows.map(({ server }) => server))).toEqual(new Set(['api-old', 'api-new']));
  });

  test('the backfill gives each minute once, across a restart and a full log', async () => {
    const site = await discovered();
    const { db } = await emptyStore();
    const logged = { live: [], samples: [], services: [] };
    let isFull = true;
    const intake = {
      append: async (_, batch) => logged.live.push(...rowsOf(batch)),
      backfill: async (stream, batch) =>
        isFull ? Promise.reject(new Error('full')) : logged[stream].push(...rowsOf(batch)),
    };
    const warnings = [];
    const deps = {
      db,
      intake,
      logger: { warn: (_, message) => warnings.push(message) },
      directory: () => new ServerDirectory(site),
    };
    const service = site.services.get('shop-1');
    service.metrics.backfill = 24 * 60 * MINUTE;
    service.interval = 1000;
    const first = new Poller(site, service, deps);
    await waitFor('the refusal', () => warnings.includes('full'));
    await first.stop();
    isFull = false;
    const second = new Poller(site, service, deps);
    await waitFor('the backfill', () => logged.services.length > 0 && !second.backfillReport());
    await second.stop();
    await db.destroy();

    const minutes = logged.services.map(({ time }) => (time - BEGAN) / MINUTE).filter((minute) => minute < 89);
    expect(minutes).toEqual(Array.from({ length: 89 }, (_, minute) => minute));
    expect(logged.services[50]).toMatchObject({ service: 'shop-1', transactions: expect.closeTo(40), reporting: 2 });
    expect(logged.samples.at(-1).time).toBeLessThan(logged.live[0].time);
  });

  test('a wrong address, and a period with no data, are explained', async () => {
    await expect(discoverSite(`${url}/wrong`)).rejects.toThrow(
      /answered 404 with no result; check that this is the address/,
    );
    await expect(discoverSite(`http://127.0.0.1:${await freePort()}`)).rejects.toThrow(
      /cannot be reached: .*ECONNREFUSED/,
    );
    await expect(readAll(await discovered(), 'shop-1', 0, MINUTE)).rejects.toThrow(
      /no data in that period.*http_requests_total/,
    );
  });
});
