import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Engine } from '../index.js';
import { engineWith, faultOf, readings, watch } from './run.fixture.js';

const many = (count, row) => Array.from({ length: count }, (_, t) => ({ t, k: 'a', v: t, ...row?.(t) }));

describe('the memory bound', () => {
  test.each([
    ['SELECT k FROM s WHERE v > 1', 'constant'],
    ['SELECT COUNT(*), MAX(k), STDDEV(v), LAST(v) FROM s', 'constant'],
    ['SELECT MEDIAN(v) FROM s [ROWS 100]', 'constant'],
    ['SELECT k, AVG(v) FROM s [PARTITION BY k ROWS 40] GROUP BY k', 'keys'],
    ['SELECT k, MAX(v) FROM s [RANGE 1 DAY SLIDE 1 HOUR] GROUP BY k', 'keys'],
    ['SELECT DISTINCT k FROM s', 'keys'],
    ['SELECT k FROM s [RANGE 5 MINUTES]', 'rate'],
    ['SELECT COUNT(*) FROM s [PARTITION BY v ROWS 2 IDLE 1 HOUR]', 'rate'],
    ['SELECT MEDIAN(v) FROM s', 'unbounded'],
    ['SELECT COUNT(DISTINCT v) FROM s', 'unbounded'],
    ['SELECT t, COUNT(*) FROM s GROUP BY t', 'unbounded'],
    ['SELECT k FROM s [PARTITION BY v ROWS 1]', 'unbounded'],
    ['SELECT a.v FROM s a JOIN s [NOW] b USING (k)', 'unbounded'],
    ['RSTREAM (SELECT k FROM s)', 'unbounded'],
    ['SELECT k, MIN(v) FROM s [PARTITION BY k IDLE 1 HOUR] GROUP BY k', 'keys'],
  ])('of %s is %s', (query, growth) => {
    expect(engineWith({ q: query }).explain('q').memory.growth).toBe(growth);
  });

  test('refuses a query that would grow, and says why and where', () => {
    const fault = faultOf(() =>
      engineWith({}, { refuseUnbounded: true }).register('REGISTER QUERY q SELECT MEDIAN(v) FROM s'),
    );
    expect(fault).toMatchObject({ column: 40, reason: expect.stringContaining('it keeps 16 B for every row of s') });
  });

  test('is near what the t-test really holds, which is under 1 KB a server', () => {
    const engine = engineWith({
      q: 'ISTREAM (SELECT k, AVG(v) FROM s [PARTITION BY k ROWS 40] GROUP BY k HAVING VAR_SAMP(v) > 9)',
    });
    engine.push(
      's',
      many(5000, (t) => ({ k: `server-${t}` })),
    );
    engine.advance(5000);
    const [{ bytes, per }] = engine.explain('q').memory.parts;
    const held = engine.stats().queries[0].bytes / 5000;
    expect(per).toBe('each k');
    expect(held).toBeLessThan(Math.min(1000, 1.5 * bytes));
    expect(held).toBeGreaterThan(0.9 * bytes);
  });
});

test('queries with one window share it, each with its own results', () => {
  const limits = [0, 1, 2, 3, 4, 5];
  const queries = limits.map((n) => [
    `q${n}`,
    `SELECT k, ${n % 2 ? 'SUM' : 'MAX'}(v) FROM s [RANGE 9 MS] GROUP BY k HAVING COUNT(*) > ${n}`,
  ]);
  const engine = engineWith(Object.fromEntries(queries));
  const lines = limits.map((n) => watch(engine, `q${n}`));
  engine.push('s', many(5));
  engine.advance(5);
  expect(lines.map(([first]) => first)).toEqual(['0 + a 0', '1 + a 1', '2 + a 2', '3 + a 6', '4 + a 4', undefined]);
  expect(engine.stats().operators).toBe(2);
  expect(engine.explain('q1').plan).toBe(
    'Aggregate k, SUM(v) by k over [RANGE 9 MILLISECONDS] having COUNT(*) > 1 (shared by 6 queries)\n  Stream s',
  );
});

test('queries that each ask for one value share a look-up', () => {
  const keys = [...'abcdefgh'];
  const engine = engineWith(Object.fromEntries(keys.map((k) => [k, `SELECT SUM(v) AS x FROM s WHERE k = '${k}'`])));
  engine.push(
    's',
    many(16, (t) => ({ k: keys[t % 8] })),
  );
  engine.advance(7);
  engine.unregister('a', 'b', 'c', 'd');
  engine.advance(15);
  expect(keys.slice(4).map((k) => engine.rows(k)[0].x)).toEqual([16, 18, 20, 22]);
  expect(engine.explain('h').plan).toContain("Route k = 'h' (shared by 4 queries)");
});

test('a query that comes later shares the look-up, but starts with an empty window', () => {
  const query = "SELECT COUNT(*) AS n FROM s [RANGE 1 HOUR] WHERE k = 'a'";
  const started = (checkpoint) => {
    const engine = engineWith({ early: query });
    if (!checkpoint) engine.push('s', [{ t: 1, k: 'a' }]);
    if (!checkpoint) engine.advance(1);
    engine.register(`REGISTER QUERY late ${query}`);
    if (checkpoint) expect(engine.restore(checkpoint).fresh).toEqual([]);
    return engine;
  };
  const engine = started(started().checkpoint());
  engine.push('s', [{ t: 2, k: 'a' }]);
  engine.advance(2);
  expect([engine.rows('early'), engine.rows('late')]).toEqual([[{ n: 2 }], [{ n: 1 }]]);
  expect(engine.explain('late').plan).toContain("Route k = 'a' (shared by 2 queries)");
});

test('filters follow their selectivity', () => {
  const engine = engineWith({ q: "SELECT t FROM s WHERE v > 0 AND k <> 'b'" });
  const lines = watch(engine, 'q');
  const run = (first, row) => {
    engine.push(
      's',
      many(40_000, (t) => ({ t: first + t, ...(t % 1000 ? row : { k: 'a', v: 1 }) })),
    );
    engine.advance(first + 39_999);
    return engine.explain('q').plan;
  };
  expect(run(0, { k: 'b', v: 1 })).toContain("Filter k <> 'b' AND v > 0");
  expect(run(40_000, { k: 'a', v: 0 })).toContain("Filter v > 0 AND k <> 'b'");
  expect(lines).toHaveLength(80);
});

describe('a budget', () => {
  function overrun(query, options, functions) {
    const suspended = [];
    const engine = engineWith(
      { calm: 'SELECT COUNT(*) AS n FROM s' },
      { functions, onSuspend: (...report) => suspended.push(report) },
    );
    engine.register(`REGISTER QUERY greedy ${query}; REGISTER QUERY reader ISTREAM (SELECT * FROM greedy)`, options);
    engine.push('s', many(20_000));
    engine.advance(19_999);
    expect(engine.rows('calm')).toEqual([{ n: 20_000 }]);
    return { engine, suspended };
  }

  test.each([
    ['SELECT MEDIAN(v) FROM s [RANGE 1 HOUR]', { bytes: 100_000 }, /holds \d+ bytes, and its budget is 100000/],
    ['SELECT a.v, b.v FROM s [RANGE 1 HOUR] a, s [RANGE 1 HOUR] b', { bytes: 2_000_000 }, /one step of it needs more/],
    [
      'SELECT COUNT(*) FROM s [RANGE 1 HOUR] a, s [RANGE 1 HOUR] b WHERE a.v + b.v < 0',
      { cpuShare: 1e-6, burstMs: 2 },
      /CPU time/,
    ],
  ])('suspends %s and its readers, and no other', (query, budget, reason) => {
    const { engine, suspended } = overrun(query, { budget });
    expect(suspended).toEqual([
      ['greedy', expect.stringMatching(reason)],
      ['reader', expect.any(String)],
    ]);
    expect(engine.stats().queries[1]).toMatchObject({ name: 'greedy', state: 'suspended', bytes: 0 });
  });

  test('turns a fault in a function into a suspension', () => {
    const fail = { parameters: ['double'], returns: 'double', apply: () => JSON.parse('{') };
    expect(overrun('SELECT FAIL(v) FROM s', { budget: {} }, { fail }).suspended[0][1]).toMatch(
      /it failed: SyntaxError/,
    );
  });

  test('sheds instead, when asked, and says how much', () => {
    // Each reading of the clocks takes a millisecond, however coarse the machine's own are.
    let ms = 0;
    const clocks = [
      vi.spyOn(performance, 'now').mockImplementation(() => ++ms),
      vi.spyOn(process, 'cpuUsage').mockImplementation(() => ({ user: 1000 * ++ms, system: 0 })),
    ];
    onTestFinished(() => clocks.forEach((clock) => clock.mockRestore()));
    const { engine, suspended } = overrun('SELECT COUNT(*) AS n FROM s', {
      budget: { cpuShare: 1e-9, burstMs: 1e-6 },
      shed: true,
    });
    const { rate, dropped, error } = engine.stats().queries[1].shedding;
    expect(suspended).toEqual([]);
    expect(engine.rows('greedy')).toEqual([{ n: 20_000 - dropped }]);
    expect([rate > 0.9, dropped > 10_000, error > 0 && error < 0.2]).toEqual([true, true, true]);
  });

  test('tells a watchdog what runs; a suspension outlasts a checkpoint, until it is lifted', () => {
    const running = [];
    const open = () => {
      const engine = engineWith({}, { onRun: (name) => running.push(name) });
      engine.register('REGISTER QUERY q SELECT SUM(v) AS x FROM s', { budget: {} });
      return engine;
    };
    const [first, second] = [open(), open()];
    first.push('s', readings([1, 'a', 1], [2, 'a', 2]));
    first.advance(1);
    expect(running).toEqual(['q', undefined]);
    first.suspend('q', 'it hung');
    second.restore(first.checkpoint());
    expect(() => second.rows('q')).toThrow('"q" is suspended: it hung');
    second.resume('q');
    second.advance(2);
    expect(second.rows('q')).toEqual([{ x: 2 }]);
  });
});

test('a checkpoint holds the texts that are still to be read, and none that have passed', () => {
  const start = () => {
    const engine = new Engine();
    engine.register('REGISTER STREAM s (t TIMESTAMP, line VARCHAR); REGISTER QUERY q SELECT line FROM s [ROWS 1];');
    return engine;
  };
  const [engine, restored] = [start(), start()];
  const lineAt = (t) => `${t} `.repeat(1000);
  engine.push(
    's',
    Array.from({ length: 101 }, (_, t) => ({ t, line: lineAt(t) })),
  );
  engine.advance(99);
  const checkpoint = engine.checkpoint();
  expect(checkpoint.length).toBeLessThan(30_000);
  restored.restore(checkpoint);
  for (const each of [engine, restored]) {
    expect(each.rows('q')).toEqual([{ line: lineAt(99) }]);
    each.advance(100);
    expect(each.rows('q')).toEqual([{ line: lineAt(100) }]);
  }
});
