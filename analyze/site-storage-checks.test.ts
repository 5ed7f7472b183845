import { expect, test } from 'vitest';
import { parseWholeSite } from '../workflows/loop/site.js';

const TABLE = 'CREATE TABLE t (cpu DOUBLE);';
const load = (text, other = '') =>
  parseWholeSite({
    root: '.',
    revision: '',
    files: { 'site.yaml': 'services: { shop: {} }', 'a.cql': text, 'b.cql': other },
  });

test.each([
  [TABLE, 'DROP TABLE t', 'b.cql:1:12: "t" is dropped and also in use'],
  ['PUBLISH t', `${TABLE} PUBLISH t TO vendor`, 'published twice'],
  ['PUBLISH samples', '', 'publish a query: SELECT * FROM samples'],
  ['REGISTER QUERY q SELECT cpu FROM samples [NOW OFFSET 15 DAYS]', '', 'further than the 14 days'],
  [TABLE, "INSERT INTO t SELECT cpu FROM samples [RANGE 1 HOUR AT '2027-01-01']", 'the same rows at each start'],
])('a site with %s and %s is refused', (text, other, reason) => expect(() => load(text, other)).toThrow(reason));

test('files may fill, publish and drop tables in any order', () => {
  const site = load('INSERT INTO t SELECT cpu FROM samples; PUBLISH t; DROP TABLE former', TABLE);
  expect(Object.keys(site.source.files)).toHaveLength(3);
});
