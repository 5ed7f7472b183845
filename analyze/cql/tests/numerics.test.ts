import { expect, test } from 'vitest';
import { randomSource } from './random-case.fixture.js';
import { engineWith } from './run.fixture.js';

const SCALE = 2n ** 200n;

/** The statistics of the doubles as they are, in integer arithmetic. */
function exactly(values) {
  const scaled = values.map((x) => BigInt(x * 2 ** 200));
  const n = BigInt(values.length);
  const sum = scaled.reduce((a, b) => a + b);
  const spread = n * scaled.reduce((total, x) => total + x * x, 0n) - sum * sum;
  return { sum: Number(sum) / 2 ** 200, variance: Number((spread * SCALE) / (n * (n - 1n))) / 2 ** 600 };
}

const expectClose = (actual, expected, ulps = 2) =>
  expect(Math.abs(actual - expected)).toBeLessThanOrEqual(ulps * Number.EPSILON * Math.abs(expected));

function lastResult(select, window, values) {
  const engine = engineWith({ q: `SELECT ${select} FROM s ${window}` });
  engine.push(
    's',
    values.map((v, t) => ({ t: t + 1, k: 'a', v })),
  );
  engine.advance(values.length);
  return engine.rows('q')[0];
}

// Built as NIST's NumAcc data sets are: the mean is the first value, and the deviation 0.1.
const alternating = (whole) =>
  [2, ...Array.from({ length: 1000 }, (_, i) => (i % 2 ? 3 : 1))].map((tenth) => Number(`${whole}.${tenth}`));
const { next } = randomSource(1);
const series = {
  'small steps': alternating(1),
  'small steps at ten million': alternating(10_000_000),
  'tiny values': Array.from({ length: 1001 }, () => next() * 1e-9),
  'many magnitudes': Array.from({ length: 1001 }, () => (next() - 0.5) * 10 ** (24 * next() - 12)),
  constant: Array.from({ length: 1001 }, () => 0.1),
};
const windows = [
  '[ROWS 1001]',
  '[PARTITION BY k ROWS 1001] GROUP BY k',
  '[RANGE 1001 MS]',
  '[RANGE 1001 MS SLIDE 7 MS]',
  '[PARTITION BY k ROWS 1001]',
];

test.each(Object.entries(series))('%s: exact in every window, once outliers have passed', (_, values) => {
  const { sum, variance } = exactly(values);
  for (const window of windows) {
    const result = lastResult('SUM(v) AS sum, AVG(v) AS mean, VAR_SAMP(v) AS variance', window, [
      0.3,
      1e15,
      Infinity,
      -1e308,
      -1e308,
      1e-300,
      7,
      ...values,
    ]);
    expect(result.sum, window).toBe(sum);
    expect(result.mean, window).toBe(sum / values.length);
    expectClose(result.variance, variance);
  }
});

test('the deviation is as near to 0.1 as the inputs allow', () => {
  expect(lastResult('STDDEV(v) AS x', '', series['small steps']).x).toBeCloseTo(0.1, 15);
  expect(lastResult('STDDEV(v) AS x', '', series['small steps at ten million']).x).toBeCloseTo(0.1, 8);
});

test('a sum is infinite only while an infinite value is there', () => {
  expect(lastResult('SUM(v) AS x', '[ROWS 3]', [1, Infinity, 2]).x).toBe(Infinity);
  expect(lastResult('SUM(v) AS x', '[ROWS 3]', [-Infinity, Infinity, 2]).x).toBe(null);
  expect(lastResult('SUM(v) AS x', '[ROWS 3]', [1e308, 1e308, -1e308]).x).toBe(1e308);
});

test('the same values in another order give no change', () => {
  const engine = engineWith({ q: 'ISTREAM (SELECT AVG(v), VAR_SAMP(v), CORR(v, v * v) FROM s [RANGE 3 MS])' });
  const instants = [];
  engine.subscribe('q', ({ at }) => instants.push(at));
  engine.push(
    's',
    Array.from({ length: 300 }, (_, t) => ({ t, v: [0.1, 0.7, 1e6 / 3][t % 3] })),
  );
  engine.advance(299);
  expect(instants).toEqual([0, 1, 2]);
});

test('a regression against epoch milliseconds keeps its digits', () => {
  const engine = engineWith({
    q: 'SELECT REGR_SLOPE(v, t) AS slope, CORR(v, t) AS r, REGR_INTERCEPT(v, t - 1798761600000) AS start FROM s [ROWS 10]',
  });
  engine.push(
    's',
    Array.from({ length: 100 }, (_, i) => ({ t: 1798761600000 + i, v: i === 3 ? 1e15 : 8e9 + i / 4 })),
  );
  engine.advance(1798761600099);
  expect(engine.rows('q')).toEqual([{ slope: 0.25, r: 1, start: 8e9 }]);
});

test.each(['[PARTITION BY k ROWS 20]', '[RANGE 40 MS]', '[ROWS 40]'])(
  'a variance in HAVING decides as the exact one does in %s',
  (window) => {
    const { next, chance } = randomSource(2);
    const rows = Array.from({ length: 6000 }, (_, t) => {
      const level = [0, 1e9, 1e9, -3][Math.floor(t / 500) % 4];
      const v = chance(0.003) ? 1e15 : chance(0.02) ? null : t % 1500 > 1300 ? 0.1 : level + next();
      return { t, k: chance(0.5) ? 'a' : 'b', v };
    });
    const from = `FROM s ${window} WHERE v IS NULL OR v < 0.95 OR v > 1 GROUP BY k`;
    const holds = (variance) => `${variance} > 0.08333 OR ${variance} = 0`;
    const engine = engineWith({
      quick: `SELECT k ${from} HAVING ${holds('VAR_POP(v)')}`,
      shown: `SELECT k, VAR_POP(v) AS x ${from}`,
      exact: `SELECT k FROM shown WHERE ${holds('x')}`,
    });
    const [quick, exact] = ['quick', 'exact'].map((name) => {
      const lines = [];
      engine.subscribe(name, ({ at, sign, row }) => lines.push(`${at} ${row.k} ${sign}`));
      return lines;
    });
    engine.push('s', rows);
    engine.advance(6000);
    expect(exact.length).toBeGreaterThan(100);
    expect(quick.sort()).toEqual(exact.sort());
  },
);

test.each(['>', '>=', '<', '<='])('a quotient %s a limit passes the same rows as a filter and as a value', (sign) => {
  const edges = [null, -Infinity, -3, -5e-324, -0, 0, 5e-324, 0.5, 3, Infinity];
  const rows = edges.flatMap((a) => edges.flatMap((b) => edges.map((c) => ({ t: 1, a, b, c }))));
  const quotients = ['a / SQRT(b)', 'a / (ABS(b) * 2 + SQRT(c))', 'a / (ABS(b) * -2)', 'a / (ABS(b) - 1)'];
  const tests = quotients.flatMap((quotient) => [
    `${quotient} ${sign} c`,
    `c ${sign} ${quotient}`,
    `${quotient} ${sign} c / ABS(b)`,
  ]);
  for (const condition of tests) {
    const engine = engineWith({});
    engine.register(`
      REGISTER STREAM e (t TIMESTAMP, a DOUBLE, b DOUBLE, c DOUBLE);
      REGISTER QUERY filtered SELECT a, b, c FROM e [NOW] WHERE ${condition};
      REGISTER QUERY valued SELECT a, b, c, ${condition} AS holds FROM e [NOW];`);
    engine.push('e', rows);
    engine.advance(1);
    const expected = engine.rows('valued').flatMap(({ holds, ...row }) => (holds ? [row] : []));
    expect(expected.length, condition).toBeGreaterThan(0);
    expect(engine.rows('filtered'), condition).toEqual(expected);
  }
});
