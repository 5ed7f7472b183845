import { describe, expect, test } from 'vitest';
import { batchFromRows, EngineError, rowsOf } from '../index.js';
import { randomSource } from './random-case.fixture.js';
import { engineWith, readings, watch } from './run.fixture.js';

const KINDS = { t: 'number', k: 'text', v: 'number' };
const forms = { rows: (rows) => rows, batches: (rows) => batchFromRows(KINDS, rows) };
const SUMS = 'SELECT k, SUM(v) AS total FROM s [ROWS 9] GROUP BY k';

describe.each(Object.entries(forms))('pushing %s', (_, as) => {
  test('a slack puts rows in order, and later ones are counted and handed over', () => {
    const late = [];
    const engine = engineWith(
      { q: 'SELECT k FROM s' },
      { slack: 10, onLate: (stream, rows) => late.push(stream, ...rows) },
    );
    const lines = watch(engine, 'q');
    engine.push('s', as(readings([20, 'a', 1], [9, 'b', 1])));
    expect(engine.push('s', as(readings([9, 'c', 1], [10, 'd', 1], [31, 'e', 1])))).toBe(1);
    expect(lines).toEqual(['9 + b', '10 + d', '20 + a']);
    expect(late).toEqual(['s', { t: 9, k: 'c', v: 1 }]);
    expect(engine.stats().streams).toEqual([{ name: 's', rows: 4, late: 1, pending: 1 }]);
  });

  test.each([1, 70, 9000])('disorder in pieces of %i is sorted, and ties keep their order', (size) => {
    const { below } = randomSource(size);
    const step = size === 70 ? 1e7 : 1;
    const rows = Array.from({ length: 20_000 }, (_, v) => ({ t: ((v >> 1) + below(3000)) * step, v }));
    const engine = engineWith({ q: 'SELECT v FROM s' }, { slack: 3000 * step });
    const seen = [];
    engine.subscribeBatches('q', ({ columns }) => seen.push(...columns.v));
    for (let i = 0; i < rows.length; i += size) engine.push('s', as(rows.slice(i, i + size)));
    engine.advance(20_000 * step);
    expect(seen).toEqual(rows.sort((a, b) => a.t - b.t).map(({ v }) => v));
  });

  test('a faulty row is named, and none of its push is taken', () => {
    const engine = engineWith({});
    expect(() => engine.push('s', as(readings([1, 'a', 1], [null, 'b', 1])))).toThrow(
      /Row 2 for s: "t" must be a time/,
    );
    expect(engine.stats().streams[0].pending).toBe(0);
  });

  test('a query added later groups the waiting rows of a column that none had read', () => {
    const engine = engineWith({ scan: "SELECT v FROM s WHERE k LIKE 'a%'" });
    for (const t of [1, 2]) engine.push('s', as(readings([t, 'a', t])));
    engine.register(`REGISTER QUERY q ${SUMS}`);
    engine.push('s', as(readings([3, 'a', 4])));
    engine.advance(3);
    expect(rowsOf(engine.snapshot('q'))).toEqual([{ k: 'a', total: 7 }]);
  });

  test('passing keys leave nothing behind', () => {
    const engine = engineWith({
      groups: "ISTREAM (SELECT k, MAX(UPPER(k)) FROM s [RANGE 100 MS] WHERE k <> 'kept' AND k LIKE '%7' GROUP BY k)",
      idle: 'SELECT k, COUNT(*) FROM s [PARTITION BY k ROWS 3 IDLE 100 MS] GROUP BY k',
    });
    let right = 0;
    engine.subscribe('groups', ({ at, row }) => (right += Object.values(row).join() === `pod-${at},POD-${at}`));
    for (let first = 0; first < 200_000; first += 1000) {
      engine.push('s', as(Array.from({ length: 1000 }, (_, i) => ({ t: first + i, k: `pod-${first + i}` }))));
      engine.advance(first + 999);
    }
    expect(right).toBe(20_000);
    expect(engine.stats().bytes).toBeLessThan(5e6);
  });
});

test('values are checked against their types', () => {
  const engine = engineWith({});
  engine.register('REGISTER STREAM u (t TIMESTAMP, n INT, ok BOOLEAN, x DOUBLE, k VARCHAR)');
  const lines = watch(engine, 'u');
  engine.push('u', [
    { t: new Date(5), n: '7', ok: 'true', k: 3 },
    { t: '1970-01-01T00:00:01Z', n: 8n, ok: false, x: NaN },
  ]);
  engine.advance(1000);
  expect(lines).toEqual(['5 + 5 7 true null 3', '1000 + 1000 8 false null null']);
  for (const wrong of [{ n: 1.5 }, { n: 2 ** 53 }, { x: 'much' }, { ok: 'maybe' }, { k: {} }, { t: 'soon' }])
    expect(() => engine.push('u', [{ t: 2000, ...wrong }])).toThrow(`"${Object.keys(wrong)}" must be`);
  expect(() => engine.push('u', { t: 2000 })).toThrow('an array of rows');
  expect(() => engine.push('uu', [])).toThrow('did you mean "u"?');
  expect(() => engine.advance(NaN)).toThrow(EngineError);
});

test('a dictionary may be filled anew, and time may run to its end', () => {
  const engine = engineWith({ q: 'DSTREAM (SELECT k FROM s [RANGE 1 DAY])' });
  const lines = watch(engine, 'q');
  const k = { dictionary: [], codes: Int32Array.of(0) };
  ['a', 'b'].forEach((text, t) => {
    k.dictionary[0] = text;
    engine.push('s', { length: 1, columns: { t: Float64Array.of(t), k } });
  });
  engine.advance(Infinity);
  expect(lines).toEqual(['86400000 + a', '86400001 + b']);
  expect(() => engineWith({ q: 'MASTER CLOCK(1 DAY) SELECT 1 FROM s' }).advance(Infinity)).toThrow('runs on a clock');
});

test('table changes take effect at their instant, and counts downstream carry on', () => {
  const engine = engineWith({});
  engine.register(`REGISTER QUERY counts SELECT rule, COUNT(*) FROM hits [RANGE 1 MINUTE] GROUP BY rule;
    REGISTER QUERY hits RSTREAM (SELECT rule FROM rules JOIN s [NOW] USING (k));
    REGISTER TABLE rules (k VARCHAR, rule INT)`);
  const changes = watch(engine, 'rules');
  engine.insert('rules', [{ k: 'a', rule: 1 }]);
  engine.delete('rules', [{ rule: 2 }], 4);
  engine.replace(
    'rules',
    [
      { k: 'a', rule: 1 },
      { k: 'a', rule: 2 },
    ],
    2,
  );
  engine.push('s', readings([1, 'a'], [2, 'a'], [3, 'a'], [4, 'a']));
  engine.advance(4);
  expect(changes).toEqual(['1 + a 1', '2 + a 2', '4 - a 2']);
  expect(engine.rows('counts').map(Object.values)).toEqual([
    [1, 4],
    [2, 2],
  ]);
  expect(() => engine.insert('rules', [], 4)).toThrow('which is past');
  expect(() => engine.delete('rules', [{ rul: 1 }])).toThrow('did you mean "rule"?');
});

test('queries come and go while the others keep their state', () => {
  const engine = engineWith({ sums: SUMS, spare: SUMS.replace('SUM', 'MAX') });
  engine.push('s', readings([1, 'a', 1], [2, 'b', 2]));
  engine.advance(2);
  engine.register(`REGISTER QUERY fresh ${SUMS}; REGISTER QUERY big ISTREAM (SELECT k FROM sums WHERE total > 1)`);
  const big = watch(engine, 'big');
  engine.unregister('spare');
  engine.push('s', readings([5, 'a', 4]));
  engine.advance(5);
  expect(engine.rows('sums')).toEqual([
    { k: 'a', total: 5 },
    { k: 'b', total: 2 },
  ]);
  expect(engine.rows('fresh')).toEqual([{ k: 'a', total: 4 }]);
  expect(big).toEqual(['3 + b', '5 + a']);
  expect(() => engine.unregister('sums')).toThrow('"sums" is read by "big"');
  engine.unregister('sums', 'big', 'fresh');
  expect(engine.stats().operators).toBe(1);
});

test('listeners hear all queries in time order, and one that throws costs the others nothing', () => {
  const engine = engineWith({ a: "SELECT k FROM s WHERE k = 'a'", b: "SELECT k FROM s WHERE k = 'b'" });
  const heard = [];
  engine.subscribe('a', () => engine.advance(99));
  for (const name of ['a', 'b']) engine.subscribe(name, ({ at }) => heard.push(at));
  engine.push('s', readings([1, 'b'], [2, 'a'], [3, 'b'], [4, 'a']));
  expect(() => engine.advance(9)).toThrow('A listener cannot advance');
  expect([heard, engine.time]).toEqual([[1, 2, 3, 4], 9]);
});

test('custom aggregates give several results from one state, and custom functions run', () => {
  let calls = 0;
  const span = {
    arity: 1,
    size: 2,
    results: ['low', 'high'],
    init: (state, at) => state.set([Infinity, -Infinity], at),
    add: (state, at, x) => (calls++, state.set([Math.min(state[at], x), Math.max(state[at + 1], x)], at)),
    result: (state, at, index) => state[at + index],
  };
  const functions = {
    shout: { parameters: ['text', 'double'], returns: 'text', apply: (text, n) => text + '!'.repeat(n) },
  };
  const engine = engineWith(
    { q: 'SELECT SHOUT(k, SPAN(v).low) AS x, SPAN(v).HIGH AS y FROM s GROUP BY k' },
    { aggregates: { span }, functions },
  );
  engine.push('s', readings([1, 'a', 5], [2, 'a', 2], [3, 'a', null]));
  engine.advance(3);
  expect([engine.rows('q'), calls]).toEqual([[{ x: 'a!!', y: 5 }], 2]);
});

describe('a checkpoint', () => {
  function taken() {
    const engine = engineWith({
      kept: SUMS,
      changed: SUMS.replace('SUM', 'MIN'),
      gone: SUMS.replace('SUM(v)', 'STDDEV(v + 1)'),
    });
    engine.push('s', readings([1, 'a', 1], [3, 'a', 2]));
    engine.advance(2);
    return engine.checkpoint();
  }

  test('carries unchanged queries and waiting rows over, whatever else has changed', () => {
    const engine = engineWith({
      added: SUMS,
      changed: SUMS.replace('SUM', 'AVG'),
      kept: `-- laid out anew\n${SUMS.replaceAll(' ', '\n')}`,
    });
    expect(engine.restore(taken())).toEqual({ restored: ['kept'], fresh: ['added', 'changed'], dropped: ['gone'] });
    engine.advance(3);
    expect(['kept', 'added', 'changed'].map((name) => engine.rows(name)[0].total)).toEqual([3, 2, 2]);
  });

  test('is refused when damaged, foreign or too late', () => {
    const engine = engineWith({ kept: SUMS });
    expect(() => engine.restore(taken().subarray(0, 200))).toThrow('damaged');
    expect(() => engine.restore(new Uint8Array(5))).toThrow('not a checkpoint');
    engine.push('s', readings([1, 'a', 1]));
    expect(() => engine.restore(taken())).toThrow('before any row');
  });
});

test('a saved state restores as a checkpoint does, unless it is of another format', () => {
  const queries = { q: 'SELECT k, SUM(v) AS total, MAX(v) AS most FROM s [RANGE 1 HOUR] GROUP BY k' };
  const [first, second] = [engineWith(queries), engineWith(queries)];
  first.push('s', readings([1, 'a', 2], [5, 'a', 1]));
  first.advance(1);
  const state = structuredClone(first.save());
  expect(() => second.restore({ ...state, format: 0 })).toThrow('not a checkpoint of this version');
  second.restore(state);
  second.advance(5);
  expect(second.rows('q')).toEqual([{ k: 'a', total: 3, most: 2 }]);
});
