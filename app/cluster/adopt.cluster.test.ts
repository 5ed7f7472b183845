import { afterAll, expect, test } from 'vitest';
import { headroom as cli } from '../../testing/cli.js';
import { startHeadroom } from '../../testing/headroom.js';
import { describeWith } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import { backendPrograms, settled, startCluster } from './cluster.fixture.js';

const site = {
  'site.yaml': `
services: { shop: { interval: 1s, slack: 3s }, cart: { interval: 1s, slack: 3s } }
servers: { shop1: { service: shop }, cart1: { service: cart } }
rules: { disk: { match: { id: DISK }, within: 1h } }
`,
};

describeWith(backendPrograms, 'a single machine that is outgrown', () => {
  let cluster, alone;
  afterAll(() => Promise.all([cluster?.stop(), alone?.stop('SIGKILL')]));

  test('moves into PostgreSQL with its history, keys, audit trail and open findings', async () => {
    await Promise.all([startCluster().then((it) => (cluster = it)), startHeadroom(site).then((it) => (alone = it))]);
    const time = Date.now();
    const rows = ['shop1', 'cart1', 'switch7'].map((source) => ({ time, source, id: 'DISK' }));
    const send = async (node) => (await node.send('messages', rows, { 'idempotency-key': 'k' })).json;
    const findings = async (node) =>
      (await node.get('/api/v1/findings?kind=message')).items.map(({ id, state }) => `${id} ${state}`);
    await send(alone);
    await waitFor('the findings', async () => (await findings(alone)).length === 3);
    const before = { findings: await findings(alone), audit: (await alone.get('/api/v1/audit')).items };

    const adopt = () => cli(['cluster', 'adopt', '--data', alone.data], { env: cluster.env });
    expect((await adopt()).stderr).toContain('in use by another Headroom');
    await alone.stop();
    expect((await adopt()).stderr).toContain('Copied');
    expect((await adopt()).stderr).toContain('holds Headroom data already');

    const node = await cluster.startNode('a', 'api,analyzer,worker', site);
    await settled(node, ['a'], Date.now() + 4000);
    expect(await send(node)).toMatchObject({ repeated: true });
    expect((await node.call('GET', `/api/v1/streams/messages?from=${time}`)).text.trim().split('\n')).toHaveLength(3);
    expect(await findings(node)).toEqual(before.findings);
    expect((await node.get('/api/v1/audit')).items.slice(-before.audit.length)).toEqual(before.audit);
  });
});
