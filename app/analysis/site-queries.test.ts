import { rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { startHeadroom } from '../../testing/headroom.js';
import { waitFor } from '../../testing/wait.js';

const site = `
services: { shop: { interval: 1s } }
servers: { "web[1-2]": { service: shop } }
rules: { disk: { match: { id: DISK } } }
`;
const hot = `REGISTER QUERY hot SELECT server, cpu FROM samples [PARTITION BY server ROWS 1] WHERE cpu > 90;`;
/** A thousand messages at one instant make a million million rows. */
const greedy = `REGISTER QUERY greedy RSTREAM (
  SELECT a.source, a.text, b.text AS b, c.text AS c, d.text AS d
  FROM messages [NOW] AS a, messages [NOW] AS b, messages [NOW] AS c, messages [NOW] AS d WHERE a.id = 'FLOOD');`;

let headroom;
afterAll(() => headroom?.stop());

const open = async () => (await headroom.get('/api/v1/findings?state=open')).items;
const opened = (what, isIt) => waitFor(what, async () => (await open()).find(isIt));
const closed = (what, isIt) => waitFor(what, async () => !(await open()).some(isIt));
const heat = (server) => headroom.send('samples', [{ time: Date.now(), server, cpu: 95 }]);

test('a query that runs away is suspended, while the others and the analysis go on', async () => {
  headroom = await startHeadroom({ 'site.yaml': site });
  const write = (file, text) => writeFileSync(path.join(headroom.site, file), text);
  write('hot.cql', hot);
  write('greedy.cql', greedy);
  const queries = async () => (await headroom.get('/api/v1/queries')).items;
  await waitFor('the queries to run', async () => (await queries()).some(({ name }) => name === 'greedy'));
  await heat('web1');
  const first = await opened('a finding of the query', ({ query }) => query === 'hot');

  const time = Date.now();
  const flood = Array.from({ length: 1000 }, (_, index) => ({ time, source: 'web1', id: 'FLOOD', text: `${index}` }));
  await headroom.send('messages', [...flood, { time, source: 'web2', id: 'DISK' }]);
  await opened("the rule's finding", ({ rule }) => rule === 'disk');
  const isSuspension = ({ kind, source }) => kind === 'query' && source === 'greedy';
  expect((await opened('the suspension', isSuspension)).summary).toContain('greedy is suspended');

  await heat('web2');
  await opened('a later finding of the other query', ({ query, server }) => query === 'hot' && server === 'web2');
  expect((await open()).filter(({ query, server }) => query === 'hot' && server === 'web1')).toMatchObject([
    { id: first.id },
  ]);
  expect((await open()).filter(({ rule }) => rule === 'disk')).toHaveLength(1);
  expect(await headroom.get('/api/v1/health')).toMatchObject({ faults: [], set_aside: [] });

  write('greedy.cql', greedy.replace('FLOOD', 'TRICKLE'));
  await closed('an edit to lift the suspension', isSuspension);
  for (const file of ['hot.cql', 'greedy.cql']) rmSync(path.join(headroom.site, file));
  await closed('the findings to close with their queries', ({ kind }) => kind === 'query');
});
