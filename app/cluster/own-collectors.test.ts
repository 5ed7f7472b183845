import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { monitorPart } from '../../monitor/site.js';
import { siteFrom } from '../../testing/site.js';
import { emptyStore } from '../../testing/store.js';
import { waitFor } from '../../testing/wait.js';
import { Layout } from './layout.js';
import { startOwnCollectors } from './own-collectors.js';

test('a node polls Prometheus for its own partitions, and logs nothing for one that it has lost', async () => {
  const asked = new Set();
  const prometheus = createServer(async (request, response) => {
    const { query, end } = Object.fromEntries(new URLSearchParams(await text(request)));
    const [service] = /cart|shop/.exec(query);
    asked.add(service);
    const result = [{ metric: { instance: `${service}1` }, values: [[Number(end), '7']] }];
    response.end(JSON.stringify({ status: 'success', data: { resultType: 'matrix', result } }));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => prometheus.close());
  await once(prometheus, 'listening');
  const serviceOf = (name) => ({
    interval: '1s',
    slack: '30s',
    metrics: {
      prometheus: `http://127.0.0.1:${prometheus.address().port}`,
      transactions: `sum by (instance) (${name}_load)`,
      backfill: '1s',
    },
  });
  const servers = { shop1: { service: 'shop' }, cart1: { service: 'cart' } };
  const site = siteFrom(
    JSON.stringify({ services: { shop: serviceOf('shop'), cart: serviceOf('cart') }, servers }),
    monitorPart,
  );
  const layout = new Layout(site, 64);

  const [logged, warnings] = [[], []];
  const log = async (stream, batch) => stream === 'samples' && logged.push(...batch.columns.server.dictionary);
  const held = new Set([layout.ofService('shop')]);
  const holdings = { has: (partition) => held.has(partition), verify: async () => {}, onChange() {} };
  const collectors = await startOwnCollectors({
    db: (await emptyStore()).db,
    logger: { warn: (_fields, message) => warnings.push(message) },
    intake: { append: log, backfill: log },
    keeper: { site, layout, onChange() {} },
    holdings,
    node: 'a',
    receives: true,
  });
  onTestFinished(() => collectors.stop());
  await waitFor('a sample', () => logged.length > 0);
  expect([[...asked], [...new Set(logged)]]).toEqual([['shop'], ['shop1']]);

  // The node learns of the takeover only when it next looks, as after a pause.
  holdings.verify = async () => held.clear();
  const before = logged.length;
  await waitFor('the refusal', () => warnings.some((message) => message.includes('Another node')));
  expect(logged).toHaveLength(before);
});
