import { describe, expect, test } from 'vitest';
import { batchFromRows, Engine, Recording } from '../index.js';

const STREAM = 'REGISTER STREAM s (t TIMESTAMP, k VARCHAR, v DOUBLE);';
const MINUTE = 60_000;

function randomRows(seed, count, unit) {
  const next = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const rows = Array.from({ length: count }, (_, v) => ({ t: Math.floor(next() * 100) * unit, k: 'abc'[v % 3], v }));
  return rows.sort((a, b) => a.t - b.t);
}

function portOf(rows, more = {}) {
  const recording = new Recording([batchFromRows({ t: 'number', k: 'text', v: 'number' }, rows)], 't');
  return { read: (_stream, from, to) => recording.between(from, to), ...more };
}

function started(text, options = {}) {
  const engine = new Engine(options);
  engine.register(STREAM + text);
  return engine;
}

const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

describe('windows over history', () => {
  // With milliseconds the offsets are short and rows wait in memory; with minutes they are read from the port.
  test.each([1, 2, 3, 6].flatMap((seed) => [1, MINUTE].map((unit) => [seed, unit])))(
    'hold what a recount gives, across checkpoints (seed %i, unit %i)',
    (seed, unit) => {
      const rows = randomRows(seed, 150, unit);
      const [range, offset, slide, at] = [3 + seed, 14 + 3 * seed, seed, 28 + 5 * seed].map((count) => count * unit);
      const ends = {
        [`OFFSET ${offset} MS`]: (now) => now - offset,
        [`SLIDE ${slide} MS OFFSET ${offset} MS`]: (now) => Math.floor(now / slide) * slide - offset,
        [`AT '${new Date(at).toISOString()}'`]: () => at,
      };
      const text = Object.keys(ends).map(
        (window, index) => `REGISTER QUERY q${index} SELECT k, ARRAY(v) AS curve, MAX(t) AS last
          FROM s [RANGE ${range} MS ${window}] WHERE k <> 'c' GROUP BY k;`,
      );
      const start = 40 * unit;
      let wanted;
      const { read } = portOf(rows);
      const history = {
        read(stream, from, to) {
          expect(wanted.some((span) => span.from <= from && to <= span.to)).toBe(true);
          return read(stream, from, to);
        },
      };
      let engine = started(text.join(''), { history, start });
      engine.push('s', rows);
      for (let now = start; now < 140 * unit; now += unit * (1 + (seed % 3))) {
        wanted = engine.historyWanted(now).spans;
        engine.advance(now);
        Object.values(ends).forEach((endOf, index) => {
          const held = rows.filter(({ t }) => t > endOf(now) - range && t <= Math.min(now, endOf(now)));
          const groups = ['a', 'b'].map((k) => held.filter((row) => row.k === k)).filter((own) => own.length > 0);
          const expected = groups.map((own) => ({
            k: own[0].k,
            curve: `[${own.map(({ v }) => v)}]`,
            last: own.at(-1).t,
          }));
          expect(sorted(engine.rows(`q${index}`)), `q${index} at ${now}`).toEqual(sorted(expected));
        });
        if ((now / unit) % 20 !== 0) continue;
        const saved = engine.checkpoint();
        (engine = started(text.join(''), { history, start })).restore(saved);
      }
    },
  );

  test('a complete history fills an AT window from the start', () => {
    const rows = [1, 2, 3, 4].map((t) => ({ t, k: 'a', v: t }));
    const engine = started(`REGISTER QUERY q SELECT v FROM s [RANGE 2 MS AT '1970-01-01T00:00:00.003Z']`, {
      history: portOf(rows, { isComplete: true }),
    });
    engine.push('s', rows);
    for (const time of [1, 4]) {
      engine.advance(time);
      expect(engine.rows('q')).toEqual([{ v: 2 }, { v: 3 }]);
    }
  });

  test('a row meets the one from a period before, with no port', () => {
    const engine = started(`REGISTER QUERY q RSTREAM (
      SELECT a.v - b.v AS rise FROM s [NOW] AS a JOIN s [NOW OFFSET 5 MS] AS b USING (k))`);
    const rises = [];
    engine.subscribe('q', ({ at, row }) => rises.push([at, row.rise]));
    engine.push(
      's',
      [1, 6, 10, 11].map((t) => ({ t, k: 'a', v: t * t })),
    );
    engine.advance(20);
    expect(rises).toEqual([
      [6, 35],
      [11, 85],
    ]);
  });
});

test('DIST is Euclidean, stretches the shorter array, and is NULL for other text', () => {
  const engine =
    started(`REGISTER QUERY q SELECT DIST(ARRAY(v), '[0, 0, 3]') AS same, DIST('[3, 5]', ARRAY(v)) AS short,
    DIST(LAST(k), '[1]') AS other, ARRAY(v, -v) AS reversed FROM s [ROWS 3]`);
  engine.push(
    's',
    [9, 3, 4, null, 3, 4, 3].map((v, t) => ({ t, k: 'a', v })),
  );
  engine.advance(9);
  expect(engine.rows('q')).toEqual([{ same: 5, short: 2, other: null, reversed: '[4,3,3]' }]);
});

describe('stored tables', () => {
  const TABLE = 'CREATE TABLE high (k VARCHAR, v DOUBLE, note VARCHAR) KEEP 10 MS;';
  const FILL = 'INSERT INTO high (v, k) SELECT v, k FROM s WHERE v > 1;';
  const TOTAL = 'REGISTER QUERY total SELECT SUM(v) AS v FROM high;';

  test.each([1, 100])('readers see a row at its instant and until it expires, in steps of %i', (step) => {
    const engine = started(TABLE + TOTAL);
    engine.register(FILL);
    const totals = [];
    engine.subscribe('total', ({ at, sign, row }) => sign === '+' && totals.push([at, row.v]));
    engine.push(
      's',
      [
        [1, 1],
        [2, 2],
        [2, 2],
        [5, 3],
      ].map(([t, v]) => ({ t, k: 'a', v })),
    );
    for (let time = step; time <= 100; time += step) engine.advance(time);
    expect(totals).toEqual([
      [1, null],
      [2, 4],
      [5, 7],
      [12, 3],
      [15, null],
    ]);
  });

  test('with a store, a table is held only once a query reads it', () => {
    const stored = [];
    const engine = started(TABLE + FILL, { history: portOf([], { table: () => stored }) });
    engine.subscribe('insert_into_high', ({ at, row }) => stored.push({ at, rows: [row] }));
    engine.push(
      's',
      [1, 8, 13].map((t) => ({ t, k: 'a', v: 10 * t })),
    );
    engine.advance(12);
    expect(engine.rows('high')).toEqual([]);
    engine.register(TOTAL);
    expect(engine.historyWanted(13).tables).toEqual([{ name: 'high', readers: ['total'] }]);
    engine.advance(13);
    expect(engine.rows('total')).toEqual([{ v: 210 }]);
    engine.reloadTables();
    engine.advance(18);
    expect(engine.rows('high')).toEqual([{ k: 'a', v: 130, note: null }]);
  });

  test('DROP TABLE frees the name, unless the table is in use or the text has a fault', () => {
    const engine = started(TABLE + FILL);
    expect(() => engine.register('DROP TABLE high')).toThrow('is used by "insert_into_high"');
    engine.unregister('insert_into_high');
    expect(() => engine.register('DROP TABLE high; PUBLISH nothing')).toThrow('no query or stored table');
    engine.register('DROP TABLE high; DROP TABLE IF EXISTS low; CREATE TABLE high (n INT)');
    expect(engine.list().at(-1).columns).toEqual([{ name: 'n', type: 'integer' }]);
  });

  test.each([
    ['INSERT INTO high SELECT k FROM s', 'gives 1 columns for the 3'],
    ['INSERT INTO high (v) SELECT k FROM s', 'is VARCHAR, and the column "v" is DOUBLE'],
    ['INSERT INTO high (w) SELECT k FROM s', 'has no column "w"'],
    ['INSERT INTO s SELECT * FROM high', 'not a stored table'],
    ["INSERT INTO high VALUES ('a', 1, 'b')", 'takes no VALUES'],
    [`${TOTAL} INSERT INTO high (v) SELECT v FROM total`, 'in a cycle'],
    ['DROP TABLE hihg', 'there is no table'],
    ["REGISTER QUERY q SELECT * FROM s [RANGE 1 HOUR AT '2027-02-30']", 'expected a time'],
    ['REGISTER QUERY q SELECT * FROM (SELECT k FROM s) [NOW OFFSET 1 DAY]', 'the result of a query'],
  ])('%s is refused', (text, reason) => expect(() => started(TABLE + text)).toThrow(reason));
});

test.each([
  'SELECT k, v FROM s',
  "SELECT v FROM s WHERE k = 'k7'",
  'MASTER CLOCK(2 SECONDS) SELECT k, AVG(v) FROM s [RANGE 5 SECONDS] GROUP BY k',
  'RSTREAM (SELECT k, MAX(v) FROM s [RANGE 5 SECONDS SLIDE 5 SECONDS] GROUP BY k)',
  'SELECT k, SUM(v) FROM s [PARTITION BY k ROWS 3] GROUP BY k',
  'MASTER s SELECT v FROM s [RANGE 2 SECONDS]',
  'ISTREAM (SELECT a.v, b.v FROM s [NOW] AS a JOIN s [RANGE 4 SECONDS] AS b USING (k))',
])('the estimated rate of %s is within a factor of two or so', (query) => {
  const engine = started(`REGISTER QUERY q ${query}`);
  let rows = 0;
  engine.subscribeBatches('q', ({ length }) => (rows += length));
  engine.push(
    's',
    Array.from({ length: 2000 }, (_, v) => ({ t: 50 * v, k: `k${v % 20}`, v })),
  );
  engine.advance(100_000);
  const estimate = engine.estimateRate('q', { rate: () => 20, rows: () => 0, distinct: () => 20 });
  expect(Math.abs(Math.log2(estimate / (rows / 100)))).toBeLessThan(1.2);
});
