import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { describeWith } from '../../testing/programs.js';
import { Load, newSite, PAIRS_A_ROUND, services } from './chaos-load.fixture.js';
import { eventually, findingsOf, PATIENCE_MS, plansOf, published } from './cluster.fixture.js';
import { settled, storedRows, supervised, useCluster } from './cluster.fixture.js';

vi.setConfig({ testTimeout: 3 * PATIENCE_MS, hookTimeout: 3 * PATIENCE_MS });

describeWith(['initdb', 'postgres', 'nats-server', 'temporal'], 'three nodes under load', () => {
  const { startBackend, startNode } = useCluster();
  const [site, loneSite] = [newSite(), newSite()];
  let backends, alone, a, b, c, load;

  /** Leaves a plan, and findings that must be exact, on their way through the analysis. */
  async function putAtRisk(service) {
    const { size } = load.timely;
    await load.wake(service);
    await eventually(() => load.timely.size).toBeGreaterThan(size);
  }

  async function takeOver(survivors, since) {
    const partitions = await settled(c, survivors, since);
    const placedMs = Math.max(...partitions.map((partition) => Date.parse(partition.since))) - since;
    console.info(`Placed again after ${placedMs} ms, and storing results after ${Date.now() - since} ms.`);
  }

  beforeAll(async () => {
    const [postgres, nats, temporal] = await Promise.all(['postgres', 'nats', 'temporal'].map(startBackend));
    backends = { postgres, nats, temporal };
    const env = {
      HEADROOM_STORE: await postgres.newDatabase(),
      HEADROOM_LOG_STORE: nats.url,
      TEMPORAL_ADDRESS: temporal.address,
    };
    const roles = { a: 'api,analyzer,worker', b: 'api,analyzer', c: 'analyzer,worker' };
    [alone, a, b, c] = await Promise.all([
      startNode(loneSite.files),
      ...Object.entries(roles).map(([name, role]) => startNode(site.files, env, ['--node', name, '--role', role])),
    ]);
    load = new Load([[a, b], [alone]]);
  });

  afterAll(() => load?.abandon());

  test('share the partitions, and keep tied services together', async () => {
    await putAtRisk('auth');
    const partitions = await settled(c, ['a', 'b', 'c']);
    expect(partitions.flatMap((partition) => partition.services).sort()).toEqual(services);
    expect(partitions.find((partition) => partition.services.includes('shop')).services).toContain('db');
    await eventually(async () => (await c.send('samples', [{ time: 1, server: 'db1' }])).status).toBe(404);
    await eventually(async () => (await a.cli(['cluster', 'nodes'])).stdout).toMatch(/c +analyzer, ?worker .*ready/);
  });

  test.each([
    ['nats', 'mail'],
    ['temporal', 'shop'],
    ['postgres', 'search'],
  ])('go on after a crash of %s', async (name, service) => {
    await putAtRisk(service);
    await backends[name].stop();
    await sleep(1000);
    await backends[name].start();
    await settled(c, ['a', 'b', 'c']);
  });

  test("take over a killed node's partitions, and give some back when it returns", async () => {
    await putAtRisk('cart');
    const killed = Date.now();
    await a.stop('SIGKILL');
    await takeOver(['b', 'c'], killed);
    await supervised(a.start);
    await settled(c, ['a', 'b', 'c']);
  });

  test('take over from a paused node, which joins again when it wakes', async () => {
    await putAtRisk('db');
    process.kill(b.pid(), 'SIGSTOP');
    await takeOver(['a', 'c'], Date.now()).finally(() => process.kill(b.pid(), 'SIGCONT'));
    await settled(c, ['a', 'b', 'c']);
    await eventually(b.output).toContain('Another node has taken over');
  });

  test('have found the one shortage that an undisturbed node finds', async () => {
    // After Headroom's own outage, capacity is judged afresh, so the findings' times may differ.
    const shortagesOf = async (node) =>
      (await node.get('/api/v1/findings?kind=shortage&state=open')).items.map(({ service }) => service);
    for (const node of [alone, a]) await eventually(() => shortagesOf(node)).toEqual(['search']);
  });

  test('have joined just the rows that it joins', async () => {
    await load.stop();
    // Each partition gives some of these up, after it has judged every row before them.
    const last = Array.from({ length: 20 }, (_, index) => ({ t: Date.now() + 1, txn: `orphan last ${index}` }));
    await load.send('starts', last);
    const rowsOf = async (node, feed) =>
      (await published([node], feed)).map(({ row }) => row).sort((x, y) => x.txn.localeCompare(y.txn));
    for (const node of [alone, a])
      await eventually(() => rowsOf(node, 'orphans')).toHaveLength(load.rounds + last.length);

    const pairs = load.rounds * PAIRS_A_ROUND;
    await eventually(async () => new Set((await rowsOf(alone, 'joined')).map(({ txn }) => txn)).size).toBe(pairs);
    await eventually(() => rowsOf(alone, 'joined')).toHaveLength(pairs);
    for (const feed of ['joined', 'orphans'])
      await eventually(async () => rowsOf(a, feed)).toEqual(await rowsOf(alone, feed));
  });

  test('have the same findings of rules and queries, and none twice', async () => {
    const exactOf = async (node) => (await findingsOf(node)).filter(({ source }) => load.timely.has(source));
    await eventually(async () => (await exactOf(alone)).map(({ state }) => state)).toEqual(
      Array(2 * load.timely.size).fill('closed'),
    );
    await eventually(() => exactOf(a)).toEqual(await exactOf(alone));
    const subjects = (await findingsOf(a)).flatMap(({ kind, source }) => (source ? `${kind} ${source}` : []));
    expect(subjects).toEqual([...new Set(subjects)]);
    console.info(`${load.timely.size} of ${load.rounds} rounds were in time, and had their findings compared.`);
  });

  test('have stored the same rows', async () => {
    await eventually(() => storedRows(b, 'samples')).toHaveLength(load.samples);
    for (const stream of ['samples', 'messages'])
      await eventually(() => storedRows(b, stream)).toEqual(await storedRows(alone, stream));
    const derived = (await storedRows(b, 'services')).map(({ service, time }) => `${service} ${time}`);
    expect(derived).toEqual([...new Set(derived)]);
    expect((await b.get('/api/v1/health')).set_aside).toEqual([]);
  });

  test('have run each plan, and switched each server, once', async () => {
    for (const node of [alone, a])
      await eventually(() => plansOf(node)).toEqual(services.map((name) => `wake-${name} succeeded`));
    for (const { journal } of [loneSite, site])
      expect(journal()).toEqual(services.map((name) => `turn_on ${name}-spare`));
  });
});
