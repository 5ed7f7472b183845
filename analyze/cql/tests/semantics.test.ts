import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { engineWith, readings, watch } from './run.fixture.js';

const MINUTE = 60_000;
const utc = (text) => Date.parse(`${text}Z`);

/** Each is a query, its input as `t k v; …`, the instant at which time stops, and its changes. */
const cases = {
  'a row leaves a range at exactly its end, with no other input': [
    'SELECT COUNT(*) FROM s [RANGE 1 MINUTE]',
    '0 a 1',
    MINUTE,
    '0 + 1; 60000 - 1; 60000 + 0',
  ],
  'and not a millisecond sooner': ['SELECT COUNT(*) FROM s [RANGE 1 MINUTE]', '0 a 1', MINUTE - 1, '0 + 1'],
  'aggregates of nothing': [
    'ISTREAM (SELECT COUNT(*), COUNT(v), SUM(v), AVG(v), MIN(k), VAR_POP(v) FROM s WHERE v > 9)',
    '3 a 1',
    9,
    '3 + 0 0 null null null null',
  ],
  'rows of one instant enter together': [
    'ISTREAM (SELECT SUM(v) FROM s [ROWS 2])',
    '1 a 1; 1 a 2; 1 a 4; 2 a 2',
    9,
    '1 + 6',
  ],
  'ISTREAM is a bag difference': [
    'ISTREAM (SELECT k FROM s [NOW])',
    '1 a 1; 2 a 2; 2 a 3; 4 a 4',
    9,
    '1 + a; 2 + a; 4 + a',
  ],
  'RSTREAM of NOW gives every row': ['SELECT RSTREAM(k) FROM s [NOW]', '1 a 1; 2 a 2; 2 a 3', 9, '1 + a; 2 + a; 2 + a'],
  'RSTREAM emits for a row that the filter drops': [
    'RSTREAM (SELECT v FROM s [ROWS 5] WHERE v < 2)',
    '1 a 1; 2 a 5',
    9,
    '1 + 1; 2 + 1',
  ],
  'a slide moves at multiples from the epoch': [
    'RSTREAM (SELECT COUNT(*) FROM s [RANGE 10 MS SLIDE 5 MS])',
    '3 a 1; 5 a 1; 6 a 1',
    21,
    '5 + 2; 10 + 3; 15 + 1; 20 + 0',
  ],
  'rows slide in each partition': [
    'ISTREAM (SELECT k, SUM(v) FROM s [PARTITION BY k RANGE 2 ROWS SLIDE 2 ROWS] GROUP BY k)',
    '1 a 1; 2 b 2; 3 a 4; 4 a 8',
    9,
    '3 + a 5',
  ],
  'a filter comes after a window by count': ['SELECT v FROM s [ROWS 1] WHERE v < 2', '1 a 1; 2 a 5', 9, '1 + 1; 2 - 1'],
  'an idle partition empties': [
    'SELECT k, COUNT(*) FROM s [PARTITION BY k IDLE 5 MS] GROUP BY k',
    '0 a 1; 4 a 1; 20 a 1',
    20,
    '0 + a 1; 4 - a 1; 4 + a 2; 9 - a 2; 20 + a 1',
  ],
  'NULLs group together, and never join': [
    'ISTREAM (SELECT a.k, COUNT(b.k) FROM s [NOW] a LEFT JOIN s [NOW] b USING (k) GROUP BY 1)',
    '1 null 1; 1 null 2; 1 x 3',
    1,
    '1 + null 0; 1 + x 1',
  ],
  'division never truncates, and by zero is NULL': [
    'SELECT 7 / 2, v / 0, v % 0, -7 % 2 FROM s',
    '1 a 1',
    1,
    '1 + 3.5 null null -1',
  ],
  'NOT IN with a NULL holds for nothing': [
    'SELECT v FROM s WHERE v NOT IN (2, NULL) OR v = 3',
    '1 a 1; 2 a 3',
    9,
    '2 + 3',
  ],
  'a counter that restarts': [
    'ISTREAM (SELECT INCREASE(v), RATE(v) FROM s [ROWS 3])',
    '0 a 10; 1000 a 14; 2000 a 2; 3000 a 5',
    3000,
    '0 + null null; 1000 + 4 4; 2000 + 6 3; 3000 + 5 2.5',
  ],
  'LAST by a key': [
    'ISTREAM (SELECT LAST(k, v), FIRST(k, v) FROM s [RANGE 3 MS])',
    '1 a 5; 2 b 9; 3 c 1',
    4,
    '1 + a a; 2 + b a; 3 + b c',
  ],
  quantiles: [
    'ISTREAM (SELECT MEDIAN(v), PERCENTILE_CONT(0.25) WITHIN GROUP (ORDER BY v), QUANTILE_DISC(v, 0.5) FROM s)',
    '1 a 4; 1 a 1; 1 a 3; 1 a 2',
    1,
    '1 + 2.5 1.75 2',
  ],
  'HAVING may use an alias': [
    'ISTREAM (SELECT k AS key, SUM(v) AS total FROM s [ROWS 9] GROUP BY key HAVING total * 2 > 5)',
    '1 a 1; 2 a 2',
    9,
    '2 + a 3',
  ],
  'MASTER samples on a clock': ['MASTER CLOCK(5 MS) SELECT k FROM s [RANGE 8 MS]', '3 a 1', 20, '5 + a; 10 + a'],
  'a clock skips a long silence': [
    'MASTER CLOCK(1 SECOND) SELECT k FROM s [RANGE 1 SECOND]',
    '1 a 1; 31536000000 b 1',
    31_536_000_000,
    '1000 + a; 31536000000 + b',
  ],
  'a pattern takes the first later row, up to its end': [
    "SELECT a.v, b.v FROM s a, s b MATCHING [5 MS: a, b] WHERE a.k = 'a' AND b.k = 'b'",
    '0 a 1; 0 b 2; 1 a 3; 5 b 4; 6 b 5; 7 a 6; 13 b 7',
    20,
    '5 + 1 4; 5 + 3 4',
  ],
  'an absence is known at the end of the window': [
    'SELECT a.k FROM s a, s b MATCHING [5 MS: a, !b] ON a.k = b.k WHERE a.v = 1',
    '0 x 1; 0 y 1; 5 x 2; 6 y 2',
    20,
    '5 + y',
  ],
  'a chain of equalities reaches past a negation': [
    'SELECT a.k FROM s a, s b, s c MATCHING [9 MS: a, !b, c] ON a.k = b.k = c.k AND a.v = 1 AND b.v = 2 AND c.v = 3',
    '0 x 1; 0 y 1; 1 x 2; 2 x 3; 3 y 3',
    20,
    '3 + y',
  ],
  'a negation may be compared with a later step that equals an earlier one': [
    'SELECT a.k FROM s a, s b, s c MATCHING [9 MS: a, !b, c] ON a.k = c.k AND b.k = c.k AND a.v = 1 AND b.v = 2 AND c.v = 3',
    '0 x 1; 0 y 1; 1 x 2; 2 x 3; 3 y 3',
    20,
    '3 + y',
  ],
};

const parseInput = (text) =>
  readings(
    ...text
      .split('; ')
      .map((row) => row.split(' ').map((cell) => (cell === 'null' ? null : /^\d/.test(cell) ? Number(cell) : cell))),
  );

function changesOf(query, rows, until) {
  const engine = engineWith({ q: query });
  const lines = watch(engine, 'q');
  engine.push('s', rows);
  engine.advance(until);
  return lines;
}

test.each(Object.entries(cases))('%s', (_, [query, input, until, expected]) => {
  expect(changesOf(query, parseInput(input), until).join('; ')).toBe(expected);
});

test.each([
  ["'09:00' DAILY 'Asia/Tokyo'", '2027-01-04T23:59:59.999', '2027-01-05T00:00'],
  ["'09:00' DAILY", '2027-01-04T09:00', '2027-01-05T09:00'],
  ["'02:30' DAILY 'Europe/Berlin'", '2027-03-27T12:00', '2027-03-28T01:00'],
  ["'02:30' DAILY 'Europe/Berlin'", '2027-10-30T12:00', '2027-10-31T00:30'],
  ["'02:30' DAILY 'Europe/Berlin'", '2027-10-31T01:15', '2027-11-01T01:30'],
])('[SINCE %s] keeps a row of %s until %s', (window, arrives, leaves) => {
  const rows = readings([utc(arrives), 'a', 1]);
  for (const query of [`SELECT k FROM s [SINCE ${window}]`, `SELECT MAX(k) FROM s [SINCE ${window}] GROUP BY k`])
    expect(changesOf(query, rows, utc(leaves) + 3000 * MINUTE)).toEqual([`${utc(arrives)} + a`, `${utc(leaves)} - a`]);
});

test.each([
  [
    "k LIKE 'W_b%' AND k NOT LIKE 'web%' AND k ILIKE 'web%' AND '50%' LIKE '50!%' ESCAPE '!' AND 'a' NOT LIKE 'a%a'",
    true,
  ],
  ["k REGEXP '^W.b-[0-9]+' AND k !~ 'x'", true],
  ["REGEXP_EXTRACT(k, '-([0-9]+)', 1) || '/' || REGEXP_REPLACE(k, '[0-9]', '#')", '01/Web-##😀'],
  ["LENGTH(k) || UPPER(LEFT(k, 2)) || SUBSTRING(k FROM 7) || SPLIT_PART(k, '-', 1) || STRPOS(k, 'b')", '7WE😀Web3'],
  ["CONCAT(k, NULL, v > 1, ' ', t)", 'Web-01😀true 2027-01-03T20:15:30.000Z'],
  ["CAST('12.9' AS INT) + COALESCE(CAST(k AS DOUBLE), 100) + v::INT", 114],
  ['ROUND(v) + ROUND(-v) + ROUND(1.005, 2) + LEAST(v, NULL, 0)', 1.01],
  ['COALESCE(SQRT(-v), LN(0 * v), NULLIF(v, 2.5), POWER(v, 2))', 6.25],
  ["CASE SIGN(v) WHEN -1 THEN 'below' WHEN 1 THEN 'above' END", 'above'],
  ["HOUR(t) * 100 + HOUR(t, 'Asia/Tokyo') + EXTRACT(DOW FROM t)", 2005],
  ["DATE_TRUNC('day', t, 'Asia/Tokyo')", utc('2027-01-03T15:00')],
  ["TIME_BUCKET(10 MINUTES, t) + INTERVAL '1' HOUR", utc('2027-01-03T21:10')],
  ["t > '2027-01-03T20:00Z' AND t - TIMESTAMP '2027-01-03' BETWEEN 20 HOURS AND 21 HOURS", true],
  ['ROUND(T_QUANTILE(0.99, 15.6 * v), 4) + ROUND(T_QUANTILE(0.025, 1), 4)', 2.4258 - 12.7062],
  ['ROUND(T_QUANTILE(0.99, 4e11 * v), 6)', 2.326348],
  ['ROUND(T_CDF(v, 1e15), 6) + T_CDF(EXP(1000 * v), 3)', 1.99379],
  ['COALESCE(CAST(1e300 * v AS INT), CAST(1e300 * v AS TIMESTAMP), SPLIT_PART(k, k, v / 4)::INT)', null],
  ["RIGHT(k, v / 4) || REGEXP_REPLACE(k, '(.)-', '$1$1')", 'Webb01😀'],
  ["DATE_TRUNC('day', TO_TIMESTAMP(1541344200), 'America/Sao_Paulo')", utc('2018-11-04T03:00')],
  ["DATE_TRUNC('week', TO_TIMESTAMP(1541344200), 'Europe/Berlin')", utc('2018-10-28T23:00')],
  ["DATE_TRUNC('month', TO_TIMESTAMP(1541344200), 'Europe/Berlin')", utc('2018-10-31T23:00')],
  ["DATE_TRUNC('quarter', TO_TIMESTAMP(1541344200), 'Europe/Berlin')", utc('2018-09-30T22:00')],
  ["DATE_TRUNC('year', TO_TIMESTAMP(1541344200))", utc('2018-01-01T00:00')],
  ["HOUR(TO_TIMESTAMP(1e20), 'Europe/Berlin')", null],
  ["DATE_TRUNC('hour', t, 'Asia/Kathmandu') - DATE_TRUNC('minute', t)", 0],
  ["HOUR(t + 83 DAYS + 4 HOURS, 'Europe/Berlin') * 10 + HOUR(t + 83 DAYS + 5 HOURS, 'Europe/Berlin')", 13],
  [
    "CONCAT(ROUND(v / 3, 2), ' ', TRUNC(-v / 1.5, 3), ' ', TRUNC(v * 0.116, 2), ' ', ROUND(50 * v, -1))",
    '0.83 -1.666 0.29 130',
  ],
  ['(v > NULL OR v > 1) AND (v > NULL AND v < 1) IS FALSE AND (NOT v = NULL) IS NULL', true],
])('%s', (expression, expected) => {
  const engine = engineWith({ q: `SELECT ${expression} AS x FROM s` });
  const values = [];
  engine.subscribe('q', ({ row }) => values.push(row.x));
  engine.push('s', readings([utc('2027-01-03T20:15:30'), 'Web-01😀', 2.5]));
  engine.advance(utc('2027-01-04T00:00'));
  expect(values).toEqual([expected]);
});

test.each([
  ['EXISTS (SELECT COUNT(*) FROM w WHERE w.k = d.k HAVING COUNT(*) = 0)', false, true],
  ['EXISTS (SELECT COUNT(*) FROM w HAVING COUNT(*) = 0)', false, false],
  ['EXISTS (SELECT MAX(v) FROM w WHERE w.k = d.k)', true, true],
  ['(SELECT COUNT(*) AS c FROM w WHERE w.k = d.k HAVING c < 2)', null, 0],
  ['(SELECT DISTINCT COUNT(*) FROM w WHERE w.k = d.k)', 2, 0],
  ['(SELECT COUNT(*) FROM w WHERE d.n = 1)', 3, 0],
  ['(SELECT COUNT(*) FROM w WHERE w.k = d.k GROUP BY w.k)', 2, null],
  ['n NOT IN (SELECT MAX(v) FROM w WHERE w.k = d.k HAVING COUNT(*) > 0)', true, true],
  ['n NOT IN (SELECT MAX(v) FROM w WHERE w.k = d.k)', true, null],
  ["'1970-01-01T00:00:00.001Z' IN (SELECT t FROM w WHERE w.k = d.k)", true, false],
])('%s is %s for a key with rows, and %s for one without', (expression, withRows, without) => {
  const engine = engineWith({ w: 'SELECT * FROM s [ROWS 9]' });
  engine.register(`REGISTER TABLE d (k VARCHAR, n INT); REGISTER QUERY q SELECT k, ${expression} AS x FROM d`);
  engine.insert('d', [
    { k: 'a', n: 1 },
    { k: 'z', n: 2 },
  ]);
  engine.push('s', parseInput('1 a 1; 2 a 2; 3 b 3'));
  engine.advance(3);
  expect(Object.fromEntries(engine.rows('q').map(({ k, x }) => [k, x]))).toEqual({ a: withRows, z: without });
});

test('INCREASE by a key follows rows that come and go anywhere in a large window', () => {
  const rows = Array.from({ length: 2500 }, (_, t) => ({ t, k: `${(t * 7919) % 2503}`, v: (t * t) % 101 }));
  const engine = engineWith({ q: 'SELECT INCREASE(v, k::INT) AS x FROM s [ROWS 900]' });
  engine.push('s', rows);
  for (let now = 99; now < rows.length; now += 300) {
    engine.advance(now);
    const held = rows.slice(Math.max(0, now - 899), now + 1).sort((a, b) => a.k - b.k);
    const x = held.slice(1).reduce((sum, { v }, index) => sum + (v < held[index].v ? v : v - held[index].v), 0);
    expect(engine.rows('q')).toEqual([{ x }]);
  }
});

test('a property in another case is found, though the first row lacks it', () => {
  expect(changesOf('SELECT v FROM s', [{ t: 1 }, { t: 2, V: 4 }], 2)).toEqual(['1 + null', '2 + 4']);
});

test('keywords of other places are names, in any case', () => {
  const names =
    'time transaction source plan range rows now end count value left first table query stream timestamp all key'.split(
      ' ',
    );
  const engine = engineWith({});
  engine.register(`
    register stream Partition (At timestamp, ${names.map((name) => `${name} int`).join()}, "select" varchar(9)); // a comment
    register query Master as select /* another */ ${names.join(' + ').toUpperCase()} as sum, p."SELECT", p.at from PARTITION p -- a third`);
  const rows = [];
  engine.subscribe('MASTER', ({ row }) => rows.push(row));
  engine.push('partition', [{ at: 1, SELECT: 'x', ...Object.fromEntries(names.map((name) => [name, 1])) }]);
  engine.advance(1);
  expect(rows).toEqual([{ sum: names.length, select: 'x', At: 1 }]);
});

test('names and literals never become code', () => {
  const nasty = "'); throw 1; //`${globalThis.x = 1}\\\n NaN";
  const [name, text] = [`"${nasty}"`, `'${nasty.replaceAll("'", "''")}'`];
  const engine = engineWith({});
  engine.register(`REGISTER STREAM ${name} (t TIMESTAMP, ${name} VARCHAR);
    REGISTER QUERY q SELECT ${name}, MAX(${name} || ${text}) AS constructor FROM ${name} [ROWS 2] WHERE ${name} = ${text} GROUP BY 1`);
  engine.push(nasty, [{ t: 1, [nasty]: nasty }]);
  engine.advance(1);
  expect(engine.rows('q')).toEqual([{ [nasty]: nasty, constructor: nasty + nasty }]);
});

test('the queries in the manual are valid and bounded', () => {
  const manual = readFileSync(new URL('../../../docs/cql.md', import.meta.url), 'utf8');
  const text = [...manual.matchAll(/```sql\n([^]*?)```/g)].map(([, code]) => code).join('');
  expect(engineWith({}, { refuseUnbounded: true }).register(text).length).toBeGreaterThan(5);
});
