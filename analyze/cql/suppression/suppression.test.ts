import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Random } from '../../../scenarios/simulator/random.js';
import { Engine } from '../index.js';
import { Suppressor } from './suppressor.js';
import { typesToKeep } from './type-level.js';

const sequence = (types, weight) => ({ types: [...types], weight });
const example = [sequence('BCD', 5), sequence('AB', 20), sequence('DE', 20), sequence('ACE', -10)];

function countMatches(events, types, within) {
  const from = (index, step, deadline) => {
    if (step === types.length) return 1;
    let count = 0;
    for (let next = index; next < events.length && events[next].at <= deadline; next++) {
      if (events[next].type === types[step])
        count += from(next + 1, step + 1, Math.min(deadline, events[next].at + within));
    }
    return count;
  };
  return from(0, 0, Infinity);
}

const utilityOf = (events, sequences) =>
  sequences.reduce((sum, { types, weight }) => sum + weight * countMatches(events, types, 10), 0);

function publish(events, sequences, method) {
  const suppressor = new Suppressor(sequences, 10, method);
  return events.filter(({ type, at }) => suppressor.publishes(null, type, at));
}

const randomEvents = (random, length) =>
  Array.from({ length }, (_, at) => ({ at, type: 'ABCDE'[Math.floor(random.next() * 5)] }));

function feed(text, rows) {
  const engine = new Engine();
  const out = [];
  engine.register(`REGISTER STREAM s (t TIMESTAMP, host VARCHAR, id VARCHAR);
    REGISTER QUERY q RSTREAM (SELECT * FROM suppress(s, type => id, per => host, within => 10 SECONDS, ${text}) [NOW]);`);
  engine.subscribe('q', ({ row }) => out.push(row.id));
  engine.push(
    's',
    rows.map(([second, id, host = 'x']) => ({ t: second * 1000, id, host })),
  );
  engine.advance(1e9);
  return out.join('');
}

test('with equal match counts C is dropped, yet the hybrid keeps a C that no live A precedes', () => {
  expect([...typesToKeep(example, [1, 1, 1, 1])].sort()).toEqual(['A', 'B', 'D', 'E']);
  const declared = "public => 'B C D = 5; A B = 20; D E = 20', private => 'A C E = -10'";
  const rows = [
    [0, 'A'],
    [1, 'C'],
    [2, 'E'],
    [20, 'B'],
    [21, 'C'],
    [22, 'D'],
  ];
  expect(feed(`${declared}, method => 'types'`, rows)).toBe('AEBD');
  expect(feed(declared, rows)).toBe('AEBCD');
});

test('a private sequence never appears by default, keys are apart, and an undeclared type is not published', () => {
  const rows = [
    [0, 'A'],
    [0, 'B', 'y'],
    [1, 'B'],
    [2, 'X'],
    [3, 'P'],
    [11, 'B'],
  ];
  expect(feed("public => 'A = 9; B', private => 'A B; P B'", rows)).toBe('ABB');
});

const types = fc.array(fc.constantFrom(...'ABCDE'), { minLength: 1, maxLength: 3 });
const sequences = (weights) => fc.array(fc.record({ types, weight: weights }), { minLength: 1, maxLength: 4 });
const declarations = fc
  .tuple(sequences(fc.integer({ min: 1, max: 20 })), sequences(fc.constantFrom(-1, -5, -30, -Infinity)))
  .map((both) => both.flat());

test('the type-level choice equals an exhaustive search', async () => {
  await fc.assert(
    fc.property(declarations, fc.array(fc.nat(9), { minLength: 8, maxLength: 8 }), (declared, matches) => {
      const utility = (isKept) =>
        declared.reduce(
          (sum, { types, weight }, index) =>
            sum + (!types.every(isKept) ? 0 : weight === -Infinity ? weight : weight * matches[index]),
          0,
        );
      const best = Math.max(
        ...Array.from({ length: 32 }, (_, bits) => utility((type) => (bits >> 'ABCDE'.indexOf(type)) & 1)),
      );
      const kept = typesToKeep(declared, matches);
      expect(utility((type) => kept.has(type))).toBe(best);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a sequence marked never is absent from the output', async () => {
  const events = fc.array(fc.tuple(fc.constantFrom(0, 1, 1, 2, 9, 10), fc.constantFrom(...'ABCDE')), {
    maxLength: 300,
    size: 'max',
  });
  await fc.assert(
    fc.property(declarations, events, fc.constantFrom('hybrid', 'types'), (declared, steps, method) => {
      let at = 0;
      const published = publish(
        steps.map(([gap, type]) => ({ at: (at += gap), type })),
        declared,
        method,
      );
      for (const { types, weight } of declared)
        if (weight === -Infinity) expect(countMatches(published, types, 10)).toBe(0);
    }),
    { seed: 2, numRuns: 300 },
  );
});

test('the hybrid keeps more utility than the type-level choice on the example, and on average', async () => {
  const random = new Random(9);
  const gain = (declared) => {
    const events = randomEvents(random, 600);
    return (
      utilityOf(publish(events, declared, 'hybrid'), declared) - utilityOf(publish(events, declared, 'types'), declared)
    );
  };
  expect(gain(example)).toBeGreaterThan(0);
  const weighted = (await fc.sample(declarations, { seed: 4, numRuns: 40 })).map((declared) =>
    declared.map(({ types, weight }) => ({ types, weight: Math.max(weight, -50) })),
  );
  expect(weighted.reduce((sum, declared) => sum + gain(declared), 0)).toBeGreaterThan(0);
});

test.each([
  ["public => 'A = 0', private => 'B'", 'must be above zero'],
  ["public => 'A', private => 'B = 5'", 'must be below zero, or never'],
  ["public => 'A', private => 'A B: -5'", '"B:" is not an event type'],
  ["public => '', private => 'B'", 'takes from 1 to 100 sequences'],
])('%s is refused', (text, reason) => expect(() => feed(text, [])).toThrow(reason));
