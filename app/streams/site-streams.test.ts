import { expect, test } from 'vitest';
import { batchFromRows, rowsOf } from '../../analyze/cql/batch.js';
import { siteSource } from '../../knowledge/site/source.js';
import { Layout } from '../cluster/layout.js';
import { refuseQueriesAcrossServices } from '../cluster/locality.js';
import { asStored, siteStreams } from './site-streams.js';

const sourceWith = (...queries) =>
  siteSource('/', {
    'own.cql': `REGISTER STREAM a (t TIMESTAMP, txn VARCHAR, server VARCHAR);
      REGISTER STREAM b (t TIMESTAMP, txn VARCHAR, Server VARCHAR);
      REGISTER STREAM c (t TIMESTAMP, txn VARCHAR);
      ${queries.map((query, index) => `REGISTER QUERY q${index} ${query};`).join('\n')}`,
  });
const join = (streams, per = undefined) =>
  `SELECT * FROM JOIN_ONCE(${streams}, id => txn, within => 1 HOUR${per ? `, per => ${per}` : ''})`;

test.each([
  [[], 'server Server -'],
  [[join('a, b')], '- - -'],
  [[join('a, b', 'server')], 'server Server -'],
  [[join('a, c', 'txn')], 'txn Server txn'],
  [['SELECT * FROM a', join('q0, c')], '- Server -'],
  [[join('a, b', 'txn'), join('b, c')], '- - -'],
  [[join('a, b'), 'SELECT txn, COUNT(*) AS n FROM q0 [ROWS 10] JOIN c [NOW] USING (txn) GROUP BY txn'], '- - -'],
  [[join('a, b', 'server'), 'SELECT server, COUNT(*) AS n FROM q0 [NOW] GROUP BY server'], 'server Server -'],
])('the queries %j run in partitions, with their streams divided by %s', (queries, keys) => {
  const source = sourceWith(...queries);
  expect(Array.from(siteStreams(source).own.values(), ({ key }) => key?.name ?? '-').join(' ')).toBe(keys);
  expect(() => refuseQueriesAcrossServices(source)).not.toThrow();
});

test.each([
  [[join('a, (SELECT time, source, id AS txn FROM messages)')], 'JOIN_ONCE'],
  [[join('a, b', 'txn'), 'SELECT server, COUNT(*) AS n FROM q0 [NOW] GROUP BY server'], 'aggregate'],
  [[join('a, b'), 'SELECT cpu FROM q0 [NOW] JOIN samples [NOW] USING (server)'], 'join'],
  [['SELECT COUNT(*) AS n FROM c [NOW]'], 'aggregate'],
])('the queries %j are refused in partitions', (queries, what) => {
  expect(() => refuseQueriesAcrossServices(sourceWith(...queries))).toThrow(`this ${what} takes rows`);
});

test('rows of both streams with one `per` go to one partition', () => {
  const source = sourceWith(join('a, c', 'txn'));
  const layout = new Layout({ source, services: new Map(), servers: new Map() }, 4);
  const rows = [null, ...'abcdefghijkl'].map((txn) => ({ t: 1, txn }));
  const [first, second] = ['site/a', 'site/c'].map((name) => {
    const batch = asStored(siteStreams(source).own.get(name), batchFromRows({ t: 'number', txn: 'text' }, rows));
    return new Map(Array.from(layout.split(name, batch), ([partition, part]) => [partition, rowsOf(part)]));
  });
  expect([first.size, first]).toEqual([4, second]);
});
