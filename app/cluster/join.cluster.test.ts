import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { startHeadroom } from '../../testing/headroom.js';
import { describeWith } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import { backendPrograms, deliver, settled, startCluster } from './cluster.fixture.js';

vi.setConfig({ testTimeout: 400_000, hookTimeout: 400_000 });

const PAIRS_A_ROUND = 40;
const ROUNDS_OF_DELAY = 8;

const site = {
  'site.yaml': 'services: { shop: { interval: 1s, slack: 2s } }',
  'costs.cql': `REGISTER STREAM starts (t TIMESTAMP, txn VARCHAR, server VARCHAR);
    REGISTER STREAM ends (t TIMESTAMP, txn VARCHAR, cost INT);
    REGISTER QUERY joined SELECT * FROM JOIN_ONCE(starts, ends, id => txn, per => txn, within => 10 MINUTES);
    REGISTER QUERY orphans SELECT * FROM UNMATCHED(starts, ends, id => txn, per => txn, within => 2 SECONDS)
      WHERE txn LIKE 'orphan%';
    PUBLISH joined; PUBLISH orphans;`,
};

async function published(node, name) {
  const rows = [];
  for (let after = 'start'; ;) {
    const { items, next } = await node.get(`/api/v1/subscriptions/${name}?after=${after}&limit=10000`);
    if (items.length === 0) return rows.sort((x, y) => x.txn.localeCompare(y.txn));
    rows.push(...items.map(({ row }) => row));
    after = next;
  }
}

describeWith(backendPrograms, 'a join by id on two nodes', () => {
  const deliveries = [];
  /** What each round to come will send. */
  const ahead = [];
  let rounds = 0;
  let cluster, alone, a, b, load;

  const schedule = (stream, row, delay) => (ahead[delay] ??= { starts: [], ends: [] })[stream].push(row);

  function sendDue() {
    for (const [stream, rows] of Object.entries(ahead.shift() ?? {})) {
      const key = `${deliveries.length}`;
      if (rows.length > 0) for (const nodes of [[a, b], [alone]]) deliveries.push(deliver(nodes, stream, rows, key));
    }
  }

  /** Either row may come first, many are later than the slack, and a third of the pairs come twice. */
  function sendRound() {
    const [round, t] = [rounds++, Date.now()];
    for (let cost = 0; cost < PAIRS_A_ROUND; cost++) {
      const txn = `txn ${round} ${cost}`;
      for (const copy of cost % 3 === 0 ? [0, 1] : [0]) {
        schedule('starts', { t, txn, server: `web${cost}` }, (cost * 5 + copy * 7) % ROUNDS_OF_DELAY);
        schedule('ends', { t: t + 1, txn, cost }, (cost * 7 + copy * 3) % ROUNDS_OF_DELAY);
      }
    }
    for (const delay of [0, ROUNDS_OF_DELAY]) schedule('starts', { t, txn: `orphan ${round}` }, delay);
    sendDue();
  }

  beforeAll(async () => {
    const startingAlone = startHeadroom(site).then((node) => (alone = node));
    cluster = await startCluster();
    [a, b] = await Promise.all([
      cluster.startNode('a', 'api,analyzer,worker', site),
      cluster.startNode('b', 'api,analyzer', site),
      startingAlone,
    ]);
  });

  afterEach(({ task }) => task.result?.state === 'fail' && console.error(cluster.logs()));

  afterAll(async () => {
    clearInterval(load);
    await Promise.all([cluster?.stop(), alone?.stop('SIGKILL')]);
  });

  async function joinsMore(node) {
    const position = async () =>
      (await node.get('/api/v1/subscriptions')).items.find(({ name }) => name === 'joined').position;
    const before = await position();
    await waitFor('more joined rows', async () => (await position()) > before);
  }

  test('goes on after a node is killed', async () => {
    await settled(a, ['a', 'b']);
    load = setInterval(sendRound, 1000);
    await joinsMore(a);
    await a.stop('SIGKILL');
    await settled(b, ['b']);
    await a.start();
    await settled(b, ['a', 'b']);
    await joinsMore(a);
  });

  test('goes on while a node is paused', async () => {
    process.kill(b.pid(), 'SIGSTOP');
    await settled(a, ['a']).finally(() => process.kill(b.pid(), 'SIGCONT'));
    await joinsMore(a);
  });

  test('goes on after a crash of PostgreSQL', async () => {
    await cluster.backends.postgres.stop();
    await cluster.backends.postgres.start();
    await settled(a, ['a', 'b']);
  });

  test('has given just the rows of one undisturbed node', async () => {
    clearInterval(load);
    while (ahead.length > 0) sendDue();
    await Promise.all(deliveries);
    // These are given up after every row that was sent has been judged, in each partition.
    const last = Array.from({ length: 20 }, (_, index) => ({ t: Date.now() + 1000, txn: `orphan last ${index}` }));
    await Promise.all([[a], [alone]].map((nodes) => deliver(nodes, 'starts', last, 'last')));
    for (const node of [alone, a])
      await waitFor(
        'the last orphans',
        async () => (await published(node, 'orphans')).filter(({ txn }) => txn.includes('last')).length >= last.length,
      );

    const [joined, orphans] = [await published(alone, 'joined'), await published(alone, 'orphans')];
    expect([joined.length, new Set(joined.map(({ txn }) => txn)).size]).toEqual(Array(2).fill(rounds * PAIRS_A_ROUND));
    expect(orphans).toHaveLength(rounds + last.length);
    expect(await published(a, 'joined')).toEqual(joined);
    expect(await published(a, 'orphans')).toEqual(orphans);
    console.info(`${joined.length} rows were joined, and ${orphans.length} given up.`);
  });
});
