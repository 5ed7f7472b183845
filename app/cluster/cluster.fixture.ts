import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { startNats, startPostgres, startTemporal } from '../../bench/backends.js';
import { freePort } from '../../execute/free-port.js';
import { scratchFolder } from '../../testing/files.js';
import { startHeadroom } from '../../testing/headroom.js';
import { waitFor } from '../../testing/wait.js';

export const backendPrograms = ['initdb', 'postgres', 'nats-server', 'temporal'];

const token = randomBytes(24).toString('hex');

/** Real PostgreSQL, NATS and Temporal, and nodes on them. Call `stop()` when done. */
export async function startCluster() {
  const [postgres, nats, temporal] = await Promise.all(
    [startPostgres, startNats, startTemporal].map(async (start) => start(scratchFolder(), await freePort())),
  );
  const env = {
    HEADROOM_STORE: await postgres.newDatabase(),
    HEADROOM_LOG_STORE: nats.url,
    TEMPORAL_ADDRESS: temporal.address,
  };
  const nodes = [];
  return {
    backends: { postgres, nats, temporal },
    env,
    /** Each node has its own copy of the site's files. */
    async startNode(name, roles, files) {
      const args = ['--node', name, '--role', roles, '--partitions', '4'];
      const node = await startHeadroom(files, { args, env: { ...env, HEADROOM_ADMIN_TOKEN: token } });
      // The nodes share one admin token.
      const { call, cli } = node;
      nodes.push(
        Object.assign(node, {
          token,
          call: (method, path, body, headers) =>
            call(method, path, body, { authorization: `Bearer ${token}`, ...headers }),
          cli: (cliArgs) => cli(cliArgs, { HEADROOM_TOKEN: token }),
        }),
      );
      return node;
    },
    /** The end of each node's log, for a test that has failed. */
    logs: () =>
      nodes
        .map((node) =>
          node
            .output()
            .split('\n')
            .slice(-25)
            .map((line) => line.slice(0, 300))
            .join('\n'),
        )
        .join('\n\n'),
    async stop() {
      await Promise.all(nodes.map((node) => node.stop('SIGKILL')));
      await Promise.all([postgres, nats, temporal].map((backend) => backend.stop()));
    },
  };
}

/** Sends rows as a sender behind a load balancer would: it gives up on a slow node, and tries the next with the same key. */
export async function deliver(nodes, stream, rows, key) {
  const body = rows.map((row) => JSON.stringify(row)).join('\n');
  for (let attempt = Math.floor(Math.random() * nodes.length); attempt < 600; attempt++) {
    const node = nodes[attempt % nodes.length];
    const headers = {
      authorization: `Bearer ${node.token}`,
      'content-type': 'application/x-ndjson',
      'idempotency-key': key,
    };
    const response = await fetch(`${node.url}/api/v1/streams/${stream}`, {
      method: 'POST',
      headers,
      body,
      signal: AbortSignal.timeout(5000),
    }).catch(() => undefined);
    if (response?.ok) return;
    if (response?.status < 500) throw new Error(await response.text());
    await sleep(200);
  }
  throw new Error(`${key} was never acknowledged.`);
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
    110_000,
  );
