import { expect, test } from 'vitest';
import { CqlError, Engine } from '../index.js';
import { customAggregates } from './naive-aggregates.fixture.js';
import { QueryMaker, randomInputs, randomSource, SCHEMA } from './random-case.fixture.js';
import { engineWith, faultOf } from './run.fixture.js';

test('an error gives the place, a caret and the way out', () => {
  const fault = faultOf(() =>
    engineWith({}).register('REGISTER QUERY q\r\n\tSELECT AVGG(v) FROM s', { file: 'a.cql' }),
  );
  expect(fault).toMatchObject({ line: 2, column: 9, suggestion: 'did you mean "avg"?' });
  expect(fault.message).toBe(
    'a.cql:2:9: there is no function "avgg"; did you mean "avg"?\n SELECT AVGG(v) FROM s\n        ^^^^^^^',
  );
});

test.each([
  ['SELEC k FROM s', 'SELEC', 'did you mean SELECT?'],
  ['SELECT k FORM s', 'FORM', 'did you mean FROM?'],
  ['SELECT k FROM s WHER v > 1', 'WHER', 'did you mean WHERE?'],
  ['SELECT k FROM s [RANG 5 SECONDS]', 'RANG', 'did you mean RANGE?'],
  ['SELECT k FROM s [RANGE 5 SECNDS]', 'SECNDS', 'did you mean "SECONDS"?'],
  ['SELECT k FROM s [RANGE 0 SECONDS]', '0 SECONDS', 'from 1 ms'],
  ['SELECT k FROM s [ROWS 1.5]', '1.5', 'whole number'],
  ["SELECT k FROM s [SINCE '09:00' DAILY 'Mars']", "'Mars'", 'Asia/Tokyo'],
  ['SELECT k FROM ss', 'ss', 'did you mean "s"?'],
  ['SELECT x.k FROM s', 'x.k', 'choose from s'],
  ['SELECT k FROM s WHERE k = "web"', '"web"', "'web' in single quotes"],
  ['SELECT k FROM s a, s b', 'k', 'a.k or b.k'],
  ['SELECT s.k FROM s, s [NOW]', 's [NOW]', 'own name with AS'],
  ['SELECT k, v FROM s GROUP BY k', 'v', 'add it to GROUP BY'],
  ['SELECT k FROM s WHERE SUM(v) > 1', 'SUM(v)', 'SELECT and HAVING'],
  ['SELECT SUM(k) FROM s', 'k', 'CAST'],
  ['SELECT k FROM s WHERE v', 'v', 'compare it'],
  ["SELECT k FROM s WHERE t > 'noon'", "'noon'", '2027-01-18T09:00:00Z'],
  ["SELECT k FROM s WHERE k REGEXP '(a'", "'(a'", 'RE2'],
  ['SELECT QUANTILE(v, 95) FROM s', '95', '0.95'],
  ['SELECT k FROM s UNION SELECT v FROM s', 'UNION', 'CAST'],
  ['SELECT k FROM (SELECT k FROM s [NOW]) [ROWS 1]', '[ROWS 1]', 'ISTREAM'],
  ['SELECT k FROM s ORDER BY k', 'ORDER', 'remove it'],
  ["SELECT 'k FROM s", "'", "add a '"],
  ['SELECT a.k FROM s a, s b MATCHING [1 SECOND: !a, b]', 'a', 'begin with'],
  ['SELECT k FROM r; REGISTER QUERY r SELECT k FROM q', 'q', 'break it'],
])('%s', (query, culprit, suggestion) => {
  const text = `REGISTER QUERY q ${query}`;
  const engine = engineWith({});
  const fault = faultOf(() => engine.register(text));
  expect(text.slice(fault.offset, fault.offset + fault.length)).toBe(culprit);
  expect(fault.suggestion).toContain(suggestion);
  expect(engine.list().map(({ name }) => name)).toEqual(['s']);
});

test.each([
  ['parentheses', `SELECT ${'('.repeat(50_000)}v FROM s`],
  ['signs', `SELECT ${'- '.repeat(50_000)}v FROM s`],
  ['a long sum', `SELECT v${' + v'.repeat(50_000)} FROM s`],
  ['subqueries', `${'SELECT k FROM ('.repeat(5000)}s`],
  ['repeated operands', `SELECT ${'('.repeat(40)}TRUE${' BETWEEN TRUE AND TRUE)'.repeat(40)} FROM s`],
  ['a doubling expression', `${'SELECT v + v AS v FROM ('.repeat(40)}SELECT v FROM s [NOW]${')'.repeat(40)}`],
  ['unions', `SELECT k FROM s${' UNION SELECT k FROM s'.repeat(20_000)}`],
  ['joins', `SELECT 1 FROM s${Array.from({ length: 20_000 }, (_, i) => `, s a${i}`).join('')}`],
])('refuses a monster of %s', (_, query) => {
  expect(faultOf(() => engineWith({ q: query })).suggestion).toContain('split');
});

test('mangled queries are refused with a place, or run', () => {
  const random = randomSource(7);
  const { below, pick } = random;
  const inputs = randomInputs(random);
  const debris = [
    '(',
    ')',
    '[',
    ']',
    ',',
    ';',
    '.',
    "'",
    '"',
    '/*',
    '*',
    '!',
    '1e999',
    '0',
    'NULL',
    '\0',
    '😀',
    'AS',
    'NOT',
    'ALL',
    'DISTINCT',
    'TRUE',
    'k',
    't',
  ];
  let ran = 0;
  for (let round = 0; round < 1000; round++) {
    const words = new QueryMaker(random).query('q').split(/\s+|(?=[(),\]])/);
    for (let edits = pick(1, 1, 2, 5); edits > 0; edits--)
      words.splice(below(words.length), below(3), ...pick([], [pick(...debris)], [pick(...words)]));
    const text = `${SCHEMA}\n${words.join(' ')}`;
    const engine = new Engine({ aggregates: customAggregates });
    try {
      for (const { name } of engine.register(text)) {
        engine.explain(name);
        engine.subscribe(name, () => {});
      }
      for (const [name, rows] of Object.entries(inputs.streams)) engine.push(name, rows);
      engine.advance(inputs.end);
      ran++;
    } catch (error) {
      expect(error, text).toBeInstanceOf(CqlError);
      expect(error.line).toBeLessThanOrEqual(text.split('\n').length);
    }
  }
  expect(ran).toBeGreaterThan(10);
});
