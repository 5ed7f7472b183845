import { afterAll, beforeAll, expect, test } from 'vitest';
import { startHeadroom } from '../../testing/headroom.js';
import { waitFor } from '../../testing/wait.js';

let headroom;
beforeAll(async () => {
  headroom = await startHeadroom({
    'site.yaml': 'services: { shop: { interval: 1s } }',
    'costs.cql': `REGISTER STREAM Starts (t TIMESTAMP, txn VARCHAR, source VARCHAR, time TIMESTAMP, retried BOOLEAN);
      REGISTER STREAM ends (t TIMESTAMP, txn VARCHAR, cost INT);
      REGISTER QUERY dear SELECT source, cost FROM JOIN_ONCE(starts, ends, id => txn, within => 1 MINUTE) WHERE cost > 5;`,
  });
});
afterAll(() => headroom?.stop());

test("rows posted to a site's streams an hour late are kept, and joined", async () => {
  const t = new Date(Date.now() - 3_000_000).toISOString();
  const start = { t, txn: 'a', source: 'till', time: '2020-01-01T00:00:00.500Z', retried: true };
  const ended = await headroom.call('POST', '/api/v1/streams/ends', `Txn,T,Cost\na,${t},9\n`, {
    'content-type': 'text/csv',
  });
  expect(ended.json).toEqual({ rows: 1, refused: 0, repeated: false });
  await headroom.send('starts', [start]);
  const finding = await waitFor('the finding', async () =>
    (await headroom.get('/api/v1/findings')).items.find(({ query }) => query === 'dear'),
  );
  expect(finding.evidence).toEqual({ source: 'till', cost: 9 });
  const stored = JSON.parse((await headroom.call('GET', '/api/v1/streams/starts')).text);
  expect({ ...stored, t: Date.parse(stored.t) }).toEqual({ ...start, t: Date.parse(t) });
  expect(await headroom.get('/api/v1/health')).toMatchObject({ late_rows: 0 });
});

test.each([
  ['end', { t: 1798761600000 }, 404, /did you mean "ends"/],
  ['dear', { t: 1798761600000 }, 404, /no stream "dear"/],
  ['ends', { txn: 'a' }, 400, /"t"/],
  ['ends', { t: 1798761600000, cost: 1.5 }, 400, /cost/],
])('refuses to post to %s the row %j', async (stream, row, status, message) => {
  expect(await headroom.send(stream, [row])).toMatchObject({
    status,
    json: { detail: expect.stringMatching(message) },
  });
});
