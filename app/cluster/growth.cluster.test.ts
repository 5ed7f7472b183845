import { writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import path from 'node:path';
import { compressSync } from 'snappy';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { writeRequest } from '../../monitor/receivers/remote-write.fixture.js';
import { headroom as cli } from '../../testing/cli.js';
import { describeWith } from '../../testing/programs.js';
import { startGateway } from '../../workflows/temporal/gateway.fixture.js';
import { deliver, eventually, findingsOf, PATIENCE_MS, plansOf, published } from './cluster.fixture.js';
import { settled, storedRows, useCluster } from './cluster.fixture.js';

vi.setConfig({ testTimeout: 3 * PATIENCE_MS, hookTimeout: 3 * PATIENCE_MS });

const SLACK_MS = 3000;
const services = ['cart', 'db', 'mail', 'shop'];
const sources = [...services.map((name) => `${name}1`), 'switch1', 'switch2', 'switch3'];

/** Every server is this machine by an alias, so `host` is the first that can be switched. */
const siteWith = (changes = {}) => ({
  'site.yaml': JSON.stringify({
    mode: 'live',
    services: Object.fromEntries(
      services.map((name) => {
        const metrics = { transactions: { rate: 'requests_total' }, users: { gauge: 'sessions' } };
        return [name, { interval: '1s', slack: `${SLACK_MS}ms`, metrics, ...changes[name] }];
      }),
    ),
    servers: {
      ...Object.fromEntries(services.map((service) => [`${service}1`, { service }])),
      host: {
        service: 'db',
        aliases: [hostname()],
        power: { driver: 'command', status: ['echo', 'on'], turn_on: ['true'], turn_off: ['true'] },
      },
    },
    rules: { disk: { match: { id: 'DISK' }, within: '1d' } },
    operations: { clean: { event: { rule: 'disk' }, approval: 'auto', actions: [{ notify: { text: 'Cleaning.' } }] } },
  }),
  'own.cql': `REGISTER QUERY full SELECT source FROM messages [RANGE 1 DAY] WHERE id = 'DISK';
    REGISTER QUERY notes SELECT source, text FROM messages WHERE id = 'NOTE'; PUBLISH notes;`,
});

/** Sends messages until a batch is surely in time to be analysed, and gives that batch. */
async function sendInTime(nodes, id, from = sources) {
  for (;;) {
    const time = Date.now();
    const rows = from.map((source) => ({ time, source, id, text: `At ${time}` }));
    await deliver(nodes, 'messages', rows, `${id} ${time}`);
    if (Date.now() < time + SLACK_MS) return { rows, key: `${id} ${time}` };
  }
}

describeWith(
  ['initdb', 'postgres', 'temporal', 'openssl'],
  'a site on PostgreSQL alone, and Temporal behind TLS,',
  () => {
    const { startBackend, startNode } = useCluster();
    let gateway, env, alone, a, b, before;

    const startAs = (name, args = []) => startNode(siteWith(), env, ['--node', name, ...args]);
    const write = (name, text) => writeFileSync(path.join(a.site, name), text);
    const faultsOf = async (node) => ({
      findings: (await findingsOf(node)).flatMap(({ id, kind, state, source }) =>
        source ? `${id} ${kind} ${source} ${state}` : [],
      ),
      plans: await plansOf(node),
    });
    const homesOf = (partitions) => services.map((name) => partitions.findIndex((one) => one.services.includes(name)));

    /** Resolves to the changes of a fresh batch, once every partition's queries have published theirs. */
    async function expectNotes() {
      const { rows } = await sendInTime([a, b], 'NOTE', [
        ...sources,
        ...Array.from({ length: 12 }, (_, job) => `job${job}`),
      ]);
      const fresh = async () => (await published([a, b], 'notes', 3)).filter(({ row }) => row.text === rows[0].text);
      await eventually(async () => (await fresh()).map(({ row }) => row.source).sort()).toEqual(
        rows.map(({ source }) => source).sort(),
      );
      return fresh();
    }

    beforeAll(async () => {
      const starting = [startBackend('postgres'), startBackend('temporal'), startNode(siteWith())];
      const [postgres, temporal, single] = await Promise.all(starting);
      alone = single;
      gateway = await startGateway(temporal.address);
      env = { ...gateway.env, HEADROOM_STORE: await postgres.newDatabase() };
    });

    afterAll(() => gateway?.close());

    test('moves there from one machine, with its history, keys, feeds, audit trail and open findings', async () => {
      await sendInTime([alone], 'NOTE');
      const { rows, key } = await sendInTime([alone], 'DISK');
      await eventually(() => faultsOf(alone)).toEqual({
        findings: Array(2 * sources.length).fill(expect.stringMatching(/ open$/)),
        plans: Array(sources.length).fill('clean succeeded'),
      });
      before = await faultsOf(alone);
      const [messages, audit] = [await storedRows(alone, 'messages'), (await alone.get('/api/v1/audit')).items];

      const notes = await published([alone], 'notes');
      expect(notes.length).toBeGreaterThanOrEqual(sources.length);

      const adopt = () => cli(['cluster', 'adopt', '--data', alone.data, '--partitions', '2'], { env });
      expect((await adopt()).stderr).toContain('in use by another Headroom');
      await alone.stop();
      expect((await adopt()).stderr).toContain('Copied');
      expect((await adopt()).stderr).toContain('holds Headroom data already');

      [a, b] = await Promise.all([startAs('a'), startAs('b', ['--role', 'api,analyzer'])]);
      await settled(a, ['a', 'b']);
      expect(await deliver([b], 'messages', rows, key)).toMatchObject({ repeated: true });
      expect(await storedRows(b, 'messages')).toEqual(messages);
      expect(await faultsOf(b)).toEqual(before);
      expect(await published([b], 'notes')).toEqual(notes);
      expect((await b.get('/api/v1/audit?limit=1000')).items).toEqual(expect.arrayContaining(audit));
      await eventually(async () => (await a.get('/api/v1/cluster')).nodes.map(({ host }) => host)).toEqual([
        'host',
        'host',
      ]);
    });

    test("makes samples of a server's series, whichever node each point is written to", async () => {
      let turn = 0;
      async function scrape() {
        const time = Date.now();
        const series = [
          ['requests_total', time / 50],
          ['sessions', 7],
        ];
        for (const [index, [name, value]] of series.entries()) {
          const request = writeRequest(services.map((service) => [name, { instance: `${service}1` }, [[time, value]]]));
          await [a, b][(turn + index) % 2].call('POST', '/api/v1/write', compressSync(request));
        }
        turn++;
        const whole = (await storedRows(a, 'samples')).filter(({ transactions, users }) => transactions && users);
        return [
          ...new Set(whole.map(({ server, transactions, users }) => `${server} ${Math.round(transactions)} ${users}`)),
        ].sort();
      }
      await eventually(scrape).toEqual(services.map((service) => `${service}1 20 7`));
    });

    test('gives a subscriber each change once, from any node, by pages or as events', async () => {
      const [first, second] = await expectNotes();
      const response = await fetch(`${b.url}/api/v1/subscriptions/notes`, {
        headers: {
          authorization: `Bearer ${b.token}`,
          accept: 'text/event-stream',
          'last-event-id': `${first.position}`,
        },
      });
      let text = '';
      for await (const chunk of response.body.pipeThrough(new TextDecoderStream()))
        if ((text += chunk).includes(`id: ${second.position}\n`)) break;
      expect(text).not.toContain(`id: ${first.position}\n`);
      expect(text).toContain(`id: ${second.position}\n`);
    });

    test('refuses a query across services', async () => {
      write('fleet.cql', 'REGISTER QUERY fleet SELECT AVG(cpu) AS cpu FROM samples [RANGE 1 MINUTE];');
      await eventually(async () => (await a.get('/api/v1/health')).site.fault).toMatch(
        /fleet\.cql:1:22: this aggregate takes rows from every service/,
      );
      write('fleet.cql', '');
    });

    test("moves a service by one node's edit, and neither finds nor acts again", async () => {
      const [cart, ...others] = homesOf(await settled(a, ['a', 'b']));
      const mover = services[1 + others.findIndex((home) => home !== cart)];
      write('site.yaml', siteWith({ [mover]: { depends_on: 'cart' } })['site.yaml']);
      await eventually(async () => (await b.get('/api/v1/cluster')).partitions[cart].services).toContain(mover);
      await expectNotes();
      await settled(a, ['a', 'b']);
      expect(await faultsOf(b)).toEqual(before);
    });

    test('gains partitions from a node whose folder is stale, and keeps the edit, its findings and its plans', async () => {
      const { revision, partitions: earlier } = await a.get('/api/v1/cluster');
      await b.stop();
      b = await startAs('b', ['--role', 'api,analyzer', '--partitions', '4']);
      const partitions = await settled(b, ['a', 'b']);
      expect(partitions).toHaveLength(4);
      expect(homesOf(partitions)).not.toEqual(homesOf(earlier));
      expect(b.output()).toContain('holds an earlier site');
      expect((await b.get('/api/v1/cluster')).revision).toBe(revision);
      await expectNotes();
      expect(await faultsOf(b)).toEqual(before);

      await sendInTime([b], 'DISK', ['switch4']);
      await eventually(() => plansOf(b)).toEqual([...before.plans, 'clean succeeded']);
    });
  },
);
