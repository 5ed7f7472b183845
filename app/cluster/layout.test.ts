import { describe, expect, test } from 'vitest';
import { batchFromRows, rowsOf } from '../../analyze/cql/batch.js';
import { storedStreams } from '../../knowledge/model/streams.js';
import { siteSource } from '../../knowledge/site/source.js';
import { parseWholeSite } from '../../workflows/loop/site.js';
import { sharedStoreFrom } from '../cli/store-options.js';
import { quotaOf } from './holdings.js';
import { Layout } from './layout.js';
import { refuseQueriesAcrossServices } from './locality.js';

const names = Array.from({ length: 200 }, (_, index) => `s${index}`);
const site = parseWholeSite(
  siteSource('/', {
    'site.yaml': JSON.stringify({
      services: {
        ...Object.fromEntries(names.map((name) => [name, {}])),
        db: {},
        shop: { depends_on: 'db' },
        mail: { depends_on: ['db', 'queue'] },
        queue: {},
      },
      servers: { web1: { service: 'shop' } },
    }),
  }),
);

test('services that are tied, even through a third, share a partition with their servers, members and messages', () => {
  const layout = new Layout(site, 64, new Map([['pod7', { service: 'queue' }]]));
  const home = layout.ofService('db');
  expect(['shop', 'mail', 'queue'].map((name) => layout.ofService(name))).toEqual([home, home, home]);
  for (const [stream, keys] of Object.entries({
    samples: ['web1', 'pod7'],
    messages: ['web1', 'pod7'],
    deploys: ['mail'],
  })) {
    const { key, columns } = storedStreams[stream];
    const batch = batchFromRows(
      columns,
      keys.map((name) => ({ time: 1, [key]: name })),
    );
    expect(
      [...layout.route({ kind: 'rows', stream, batch })].map(([partition, part]) => [partition, rowsOf(part.batch)]),
    ).toEqual([[home, rowsOf(batch)]]);
  }
});

test('a new partition takes about its share, and no service moves between the old ones', () => {
  const [four, five] = [new Layout(site, 4), new Layout(site, 5)];
  const moved = names.filter((name) => four.ofService(name) !== five.ofService(name));
  expect(new Set(moved.map((name) => five.ofService(name)))).toEqual(new Set([4]));
  expect(moved.length).toBeGreaterThan(25);
  expect(moved.length).toBeLessThan(55);
});

test.each([
  [4, [2, 1, 1]],
  [6, [2, 2, 2]],
  [2, [1, 1, 0]],
])('the quotas for %i partitions are %j', (partitions, quotas) => {
  expect(['a', 'b', 'c'].map((node) => quotaOf(node, ['c', 'a', 'b'], partitions))).toEqual(quotas);
});

test('a wrong URL is refused without showing its password', () => {
  expect(() => sharedStoreFrom({ HEADROOM_STORE: 'mysql://ann:secret@db' })).toThrow(
    /^(?!.*secret).*not a PostgreSQL URL/,
  );
  expect(() => sharedStoreFrom({ HEADROOM_STORE: 'postgres://db/h', HEADROOM_LOG_STORE: 'secret@nats' })).toThrow(
    /^(?!.*secret).*not a list/,
  );
  expect(() => sharedStoreFrom({ HEADROOM_LOG_STORE: 'nats://one' })).toThrow('set HEADROOM_STORE');
});

describe('a query in partitions', () => {
  const check = (text) => () =>
    refuseQueriesAcrossServices(siteSource('/', { 'own.cql': `REGISTER QUERY q ${text};` }));

  test('is refused if a subquery in its condition would see only one partition', () => {
    expect(check('SELECT server FROM samples [NOW] WHERE cpu IN (SELECT cpu FROM samples [RANGE 1 MINUTE])')).toThrow(
      'this subquery takes rows from every service',
    );
  });

  test.each([
    'SELECT cpu FROM samples WHERE cpu > 90',
    'SELECT AVG(cpu) AS cpu FROM samples [RANGE 1 MINUTE] GROUP BY server',
    'SELECT service, MAX(cpu_cost) AS cost FROM costs [PARTITION BY server ROWS 9] GROUP BY service',
    'SELECT s.cpu FROM samples [NOW] AS s, messages [RANGE 1 MINUTE] AS m WHERE m.source = s.server AND s.cpu > 9',
    'SELECT cpu FROM samples [NOW] JOIN designs USING (server)',
    'SELECT host, COUNT(*) AS n FROM (SELECT server AS host FROM samples [NOW]) AS s GROUP BY host',
    'SELECT a.source FROM messages AS a, messages AS b MATCHING [1 MINUTE: a, !b] ON a.source = b.source',
    'SELECT server FROM samples [NOW] EXCEPT SELECT server FROM classes [NOW]',
  ])('runs: %s', (text) => expect(check(text)).not.toThrow());

  test.each([
    ['SELECT COUNT(*) AS n FROM samples [NOW]', 'aggregate'],
    ['SELECT id, COUNT(*) AS n FROM messages [RANGE 1 MINUTE] GROUP BY id', 'aggregate'],
    ['SELECT COUNT(*) AS n FROM (SELECT id AS server FROM messages [NOW]) AS m GROUP BY server', 'aggregate'],
    ['SELECT cpu FROM samples [ROWS 10]', 'window'],
    ['MASTER deploys SELECT cpu FROM samples [RANGE 1 MINUTE]', 'MASTER'],
    ['SELECT DISTINCT id FROM messages [NOW]', 'DISTINCT'],
    ['SELECT a.id FROM messages [NOW] AS a, messages [NOW] AS b WHERE a.id = b.id', 'join'],
    ['SELECT a.id FROM messages [NOW] AS a, messages [NOW] AS b WHERE a.source = b.source OR a.id = b.id', 'join'],
    ['SELECT id FROM messages [NOW] EXCEPT SELECT class FROM classes [NOW]', 'EXCEPT'],
  ])('is refused: %s', (text, what) =>
    expect(check(text)).toThrow(new RegExp(`own\\.cql:1:\\d+: this ${what} takes rows from every service`)),
  );
});
