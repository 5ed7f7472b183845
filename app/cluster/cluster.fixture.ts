import { randomBytes } from 'node:crypto';
import { afterAll, afterEach, expect } from 'vitest';
import { startNats, startPostgres, startTemporal } from '../../bench/backends.js';
import { freePort } from '../../execute/free-port.js';
import { scratchFolder } from '../../testing/files.js';
import { startHeadroom } from '../../testing/headroom.js';
import { waitFor } from '../../testing/wait.js';

/** It only catches a hang. */
export const PATIENCE_MS = 240_000;
const START_ATTEMPTS = 5;

const starters = { postgres: startPostgres, nats: startNats, temporal: startTemporal };

export const eventually = (probe) => expect.poll(probe, { timeout: PATIENCE_MS, interval: 250 });

/** A node ends if a service is too slow to answer it as it starts. Its supervisor would start it again. */
export async function supervised(start) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await start();
    } catch (error) {
      if (attempt === START_ATTEMPTS || !error.message.startsWith('headroom up ended')) throw error;
      console.warn(error.message);
    }
  }
}

/** Starts services and nodes for a suite, shows the nodes' logs if a test fails, and stops them all at its end. */
export function useCluster() {
  const HEADROOM_ADMIN_TOKEN = randomBytes(24).toString('hex');
  const [nodes, backends] = [[], []];
  const logOf = (node) =>
    node
      .output()
      .replace(/^(.{300}).+$/gm, '$1')
      .split('\n')
      .slice(-25)
      .join('\n');

  afterEach(({ task }) => task.result?.state === 'fail' && console.error(nodes.map(logOf).join('\n\n')));
  afterAll(async () => {
    await Promise.all(nodes.map((node) => node.stop('SIGKILL')));
    await Promise.all(backends.map((backend) => backend.stop()));
  });

  return {
    async startBackend(name) {
      const backend = await starters[name](scratchFolder(), await freePort());
      backends.push(backend);
      return backend;
    },
    /** Each node has its own copy of the site's files. With no `env` it is a single machine. */
    async startNode(files, env = {}, args = []) {
      const node = await supervised(() => startHeadroom(files, { args, env: { ...env, HEADROOM_ADMIN_TOKEN } }));
      nodes.push(node);
      return node;
    },
  };
}

/** Sends rows as a sender behind a load balancer would: it gives up on a slow node, and tries the next with the same key. */
export function deliver(nodes, stream, rows, key) {
  let attempts = 0;
  const first = Math.floor(Math.random() * nodes.length);
  async function attempt() {
    const { url, token } = nodes[(first + attempts++) % nodes.length];
    const response = await fetch(`${url}/api/v1/streams/${stream}`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/x-ndjson', 'idempotency-key': key },
      body: rows.map((row) => JSON.stringify(row)).join('\n'),
      signal: AbortSignal.timeout(1000 + 500 * attempts),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(text);
    return JSON.parse(text);
  }
  return waitFor(`${key} to be acknowledged`, attempt, PATIENCE_MS);
}

/** Waits until exactly these nodes hold the partitions, evenly, and each has stored results from after `since`. */
export const settled = (observer, names, since = Date.now()) =>
  waitFor(
    `the partitions to settle on ${names}`,
    async () => {
      const { partitions } = await observer.get('/api/v1/cluster');
      const shares = names.map((name) => partitions.filter(({ node }) => node === name).length);
      const isEven = Math.max(...shares) - Math.min(...shares) <= 1;
      const isLive = partitions.every(
        ({ node, since: taken, analysed_through: through }) =>
          names.includes(node) && Date.parse(through) > Math.max(since, Date.parse(taken)),
      );
      if (!isEven || !isLive) throw new Error(JSON.stringify(partitions));
      return partitions;
    },
    PATIENCE_MS,
  );

export async function storedRows(node, stream) {
  const { status, text } = await node.call('GET', `/api/v1/streams/${stream}?from=now-1d&to=now%2B1h`);
  if (status !== 200) throw new Error(text);
  return text
    .split('\n')
    .filter(Boolean)
    .sort()
    .map((line) => JSON.parse(line));
}

export const findingsOf = async (node) =>
  (await node.get('/api/v1/findings?limit=10000')).items.sort((x, y) => x.id.localeCompare(y.id));

export const plansOf = async (node) =>
  (await node.get('/api/v1/plans')).items.map(({ operation, state }) => `${operation} ${state}`).sort();

/** All of a feed's changes, read a page from each of the nodes in turn. */
export async function published(nodes, name, limit = 10_000) {
  const changes = [];
  for (let after = 'start', page = 0; ; page++) {
    const node = nodes[page % nodes.length];
    const { items, next } = await node.get(`/api/v1/subscriptions/${name}?after=${after}&limit=${limit}`);
    if (items.length === 0) return changes;
    changes.push(...items);
    after = next;
  }
}
