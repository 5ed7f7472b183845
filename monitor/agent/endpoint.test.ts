import { expect, test } from 'vitest';
import { parseExposition } from '../metrics/exposition.js';
import { Endpoint } from './endpoint.js';

const scrapes = (settings, texts) => {
  const endpoint = new Endpoint(settings);
  return texts.map((text, second) => endpoint.read(text, 1000 * second));
};

test('reads escapes, exemplars, timestamps and special values', () => {
  const text = [
    '# HELP a_total has { and "',
    String.raw`a_total{path="} # \"x\\\n",b="",} 1.5e3 1800000000 # {trace="1"} 7`,
    'b{} +Inf',
    'c 007\r',
    '# EOF',
  ].join('\n');
  expect(
    [...parseExposition(text)].map(({ name, labels, value }) => [name, Object.fromEntries(labels), value]),
  ).toEqual([
    ['a_total', { path: '} # "x\\\n', b: '' }, 1500],
    ['b', {}, Infinity],
    ['c', {}, 7],
  ]);
  expect(() => [...parseExposition('a{b=1} 2')]).toThrow(/line 1 is not a metric/);
});

test('a counter that reads 1000, 1100, NaN, 20, 120 has risen by 220', () => {
  const readings = scrapes(
    { transactions: 'hits_total' },
    [1000, 1100, NaN, 20, 120].map((n) => `hits_total ${n}`),
  );
  expect(readings.map(({ measures }) => measures.transactions)).toEqual([undefined, 100, undefined, 20 / 2, 100]);
});

test('a counter that one scrape lacks comes back with no spike', () => {
  const pages = [1e6, undefined, 1e6 + 20].map(
    (n, second) => `hits_total{a="1"} ${second}\n${n ? `hits_total{a="2"} ${n}` : ''}`,
  );
  expect(scrapes({ transactions: 'hits_total' }, pages)[2].measures.transactions).toBe(1 + 10);
});

test('a selector picks series, a label makes classes, and a histogram gives the mean', () => {
  const page = (n) =>
    [
      `hits_total{route="a",code="200"} ${10 * n}`,
      `hits_total{route="health",code="200"} ${99 * n}`,
      n > 1 ? 'hits_total{route="b",code="500"} 3' : '',
      `took_sum ${n}`,
      `took_count ${4 * n}`,
      '# TYPE open_count gauge',
      'open_count 7',
    ].join('\n');
  const settings = {
    transactions: 'hits_total{route!~"heal.*"}',
    classLabel: 'route',
    latency: 'took',
    users: 'open_count',
    memory: 'heap',
  };
  expect(scrapes(settings, [page(1), page(2)])[1]).toEqual({
    measures: { transactions: 13, latency: 0.25, users: 7 },
    classes: new Map(Object.entries({ a: 10, b: 3 })),
    unmatched: ['heap'],
  });
  expect(() => new Endpoint({ transactions: 'rate(a[1m])' })).toThrow(/not a metric selector/);
});
