import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { startHeadroom } from '../../testing/headroom.js';
import { describeWith } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import { backendPrograms, deliver, settled, startCluster } from './cluster.fixture.js';

vi.setConfig({ testTimeout: 400_000, hookTimeout: 400_000 });

const TAKEOVER_MS = 15_000;
const services = ['auth', 'cart', 'db', 'mail', 'search', 'shop'];

/** Each service has two working servers and a spare, which a message wakes. `machines` records what is switched on. */
const siteOn = (machines) => ({
  'site.yaml': JSON.stringify({
    mode: 'live',
    services: Object.fromEntries(
      services.map((name) => [
        name,
        {
          interval: '1s',
          slack: '30s',
          design: { transactions_per_server: 100 },
          ...(name === 'shop' && { depends_on: 'db' }),
        },
      ]),
    ),
    servers: Object.fromEntries(
      services.flatMap((service) => [
        [`${service}[1-2]`, { service }],
        [
          `${service}-spare`,
          {
            service,
            boot: '1s',
            power: {
              driver: 'command',
              ...Object.fromEntries(
                ['status', 'turn_on', 'turn_off'].map((verb) => [verb, [`${machines}/power.sh`, verb, '{server}']]),
              ),
            },
          },
        ],
      ]),
    ),
    rules: {
      failed: { match: { id: 'FAILED' }, within: '2s' },
      ...Object.fromEntries(services.map((name) => [`wake-${name}`, { match: { id: `WAKE-${name}` }, within: '1h' }])),
    },
    operations: Object.fromEntries(
      services.map((name) => [
        `wake-${name}`,
        { event: { rule: `wake-${name}` }, approval: 'auto', actions: [{ 'turn-on': `${name}-spare` }] },
      ]),
    ),
  }),
  'hot.cql': 'REGISTER QUERY hot SELECT server FROM samples [PARTITION BY server ROWS 1] WHERE users > 0;',
});

const newMachines = () =>
  scratchFolder({
    journal: '',
    'power.sh': `#!/bin/sh
journal="$(dirname "$0")/journal"
if [ "$1" != status ]; then echo "$1 $2" >> "$journal"; elif grep -q "turn_on $2" "$journal"; then echo on; else echo off; fi`,
  });

const journalOf = (machines) => readFileSync(path.join(machines, 'journal'), 'utf8').split('\n').filter(Boolean).sort();

describeWith(backendPrograms, 'three nodes', () => {
  const [machines, loneMachines] = [newMachines(), newMachines()];
  const deliveries = [];
  const sent = { rounds: 0, samples: 0, last: 0 };
  let cluster, alone, a, b, c, began, load;

  function send(stream, rows, key) {
    for (const nodes of [[a, b], [alone]]) deliveries.push(deliver(nodes, stream, rows, key));
  }

  /** `search` is overloaded throughout, and each round brings a short-lived finding of a rule and one of a query. */
  function sendRound() {
    const round = sent.rounds++;
    const time = (sent.last = Date.now());
    const samples = services.flatMap((service, index) =>
      [1, 2].map((number) => ({
        time,
        server: `${service}${number}`,
        transactions: service === 'search' ? 190 : 20,
        users: Number(number === 1 && round % services.length === index),
      })),
    );
    sent.samples += samples.length;
    send('samples', samples, `samples ${round}`);
    send('messages', [{ time, source: `job${round}`, id: 'FAILED' }], `messages ${round}`);
  }

  const wake = (service) =>
    send('messages', [{ time: Date.now(), source: `${service}1`, id: `WAKE-${service}` }], `wake ${service}`);

  async function expectTakeover(observer, survivors, since) {
    const partitions = await settled(observer, survivors, since);
    const placedMs = Math.max(...partitions.map((partition) => Date.parse(partition.since))) - since;
    console.info(`Placed again after ${placedMs} ms, and storing results after ${Date.now() - since} ms.`);
    expect(placedMs).toBeLessThan(TAKEOVER_MS);
  }

  beforeAll(async () => {
    const startingAlone = startHeadroom(siteOn(loneMachines)).then((node) => (alone = node));
    cluster = await startCluster();
    [a, b, c] = await Promise.all([
      cluster.startNode('a', 'api,analyzer,worker', siteOn(machines)),
      cluster.startNode('b', 'api,analyzer', siteOn(machines)),
      cluster.startNode('c', 'analyzer,worker', siteOn(machines)),
      startingAlone,
    ]);
  });

  afterEach(({ task }) => task.result?.state === 'fail' && console.error(cluster.logs()));

  afterAll(async () => {
    clearInterval(load);
    await Promise.all([cluster?.stop(), alone?.stop('SIGKILL')]);
  });

  test('share the partitions, and keep tied services together', async () => {
    const partitions = await settled(c, ['a', 'b', 'c']);
    expect(partitions.flatMap((partition) => partition.services).sort()).toEqual(services);
    expect(partitions.find((partition) => partition.services.includes('shop')).services).toContain('db');
    expect((await c.send('samples', [{ time: 1, server: 'db1' }])).status).toBe(404);
    expect((await a.cli(['cluster', 'nodes'])).stdout).toMatch(/c +analyzer, ?worker +ready/);
    began = Date.now();
    load = setInterval(sendRound, 1000);
  });

  test("take over a killed node's partitions, and give some back when it returns", async () => {
    wake('auth');
    await waitFor('some load', () => sent.rounds > 3);
    const killed = Date.now();
    await a.stop('SIGKILL');
    wake('cart');
    await expectTakeover(c, ['b', 'c'], killed);
    await a.start();
    await settled(c, ['a', 'b', 'c']);
  });

  test('take over from a paused node, which joins again when it wakes', async () => {
    const paused = Date.now();
    process.kill(b.pid(), 'SIGSTOP');
    wake('db');
    await expectTakeover(c, ['a', 'c'], paused).finally(() => process.kill(b.pid(), 'SIGCONT'));
    await settled(c, ['a', 'b', 'c']);
    expect(b.output()).toContain('Another node has taken over');
  });

  test.each([
    ['nats', 'mail'],
    ['postgres', 'search'],
    ['temporal', 'shop'],
  ])('go on after a crash of %s', async (name, service) => {
    wake(service);
    await cluster.backends[name].stop();
    await sleep(1000);
    await cluster.backends[name].start();
    await settled(c, ['a', 'b', 'c']);
  });

  test('find, store and do just what one undisturbed node does', async () => {
    clearInterval(load);
    await Promise.all(deliveries);
    const findingsOf = async (node) =>
      (await node.get('/api/v1/findings?limit=10000')).items
        .filter(({ opened }) => Date.parse(opened) <= sent.last)
        .sort((x, y) => x.id.localeCompare(y.id));
    const plansOf = async (node) =>
      (await node.get('/api/v1/plans')).items.map(({ operation, state }) => `${operation} ${state}`).sort();
    for (const node of [alone, a]) {
      // Findings trail the log by the slack.
      await waitFor(
        'the analysis to pass the last row',
        async () => Date.parse((await node.get('/api/v1/health')).analysed_through) > sent.last + 33_000,
      );
      expect(await node.get('/api/v1/health'), 'a row was sent over 30 s late').toMatchObject({
        late_rows: 0,
        set_aside: [],
      });
      await expect
        .poll(() => plansOf(node), { timeout: 60_000, interval: 500 })
        .toEqual(services.map((name) => `wake-${name} succeeded`));
    }

    const isExact = ({ kind }) => kind === 'message' || kind === 'query';
    const expected = await findingsOf(alone);
    expect(expected.filter(isExact)).toHaveLength(2 * sent.rounds + services.length);
    await expect
      .poll(async () => (await findingsOf(a)).filter(isExact), { timeout: 30_000, interval: 500 })
      .toEqual(expected.filter(isExact));
    // After Headroom's own outage, capacity is judged afresh, so those findings' times may differ.
    const shortages = (findings) => findings.filter(({ kind }) => kind === 'shortage').map(({ service }) => service);
    expect([shortages(await findingsOf(a)), shortages(expected)]).toEqual([['search'], ['search']]);

    const rowsOf = async (node, stream) =>
      (await node.call('GET', `/api/v1/streams/${stream}?from=${began}`)).text.split('\n').filter(Boolean).sort();
    expect(await rowsOf(b, 'samples')).toHaveLength(sent.samples);
    for (const stream of ['samples', 'messages']) expect(await rowsOf(b, stream)).toEqual(await rowsOf(alone, stream));
    const derived = (await rowsOf(b, 'services'))
      .map((line) => JSON.parse(line))
      .map(({ service, time }) => `${service} ${time}`);
    expect(new Set(derived).size).toBe(derived.length);
    expect([journalOf(machines), journalOf(loneMachines)]).toEqual(
      Array(2).fill(services.map((name) => `turn_on ${name}-spare`)),
    );
  });

  test("put one node's edit in force on all, refuse a query across services, and are not undone by a stale folder", async () => {
    const write = (text) => writeFileSync(path.join(a.site, 'fleet.cql'), `REGISTER QUERY fleet ${text};`);
    const { revision: first } = await a.get('/api/v1/cluster');
    write('SELECT AVG(cpu) AS cpu FROM samples [RANGE 1 MINUTE]');
    expect(await waitFor('the refusal', async () => (await a.get('/api/v1/health')).site.fault)).toMatch(
      /fleet\.cql:1:22: this aggregate takes rows from every service/,
    );

    write('SELECT server, AVG(cpu) AS cpu FROM samples [RANGE 1 MINUTE] GROUP BY server HAVING AVG(cpu) > 90');
    const areAllEdited = async () =>
      (await a.get('/api/v1/cluster')).nodes.filter(({ revision }) => revision !== first).length === 3;
    await waitFor('every node to have the revision', areAllEdited);
    await b.stop();
    await b.start();
    await waitFor('every node to have it still', areAllEdited);
    expect(b.output()).toContain('holds an earlier site');
  });
});
