import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { Random } from '../../../scenarios/simulator/random.js';
import { Engine } from '../index.js';

const MODEL = 'first_right => 0.8, stays_right => 0.9, turns_right => 0.7';
const STREAM = 'REGISTER STREAM s (t TIMESTAMP, host VARCHAR, state VARCHAR, truth VARCHAR);';

/** Runs a call over rows a second apart, with a checkpoint halfway. */
function run(call, rows) {
  const out = [];
  const start = () => {
    const engine = new Engine();
    engine.register(`${STREAM} REGISTER QUERY q RSTREAM (SELECT * FROM ${call} [NOW]);`);
    engine.subscribe('q', ({ at, row }) => out.push({ at: at / 1000, ...row }));
    return engine;
  };
  const first = start();
  first.push(
    's',
    rows.map((row, index) => ({ t: index * 1000, ...(typeof row === 'string' ? { state: row } : row) })),
  );
  first.advance(rows.length * 500);
  const second = start();
  second.restore(first.checkpoint());
  second.advance(1e9);
  return out;
}

const matches = (pattern, symbols, more = 'top => 1') =>
  run(`likely_matches(s, symbol => state, pattern => '${pattern}', within => 5 SECONDS, ${MODEL}, ${more})`, [
    ...symbols,
  ]);

test.each([
  ['ab', 0.72, 0],
  ['ax', 0.08, 1],
  ['xx', 0.06, 2],
  ['axb', 0.8 * (0.9 * 0.9 + 0.1 * 0.7), 0],
])('"a b" matches %s with the probability %f', (symbols, probability, errors) => {
  expect(matches('a b', symbols).at(-1)).toMatchObject({
    probability: expect.closeTo(probability, 12),
    errors,
    assumed: 'a b',
    began: 0,
  });
});

test('a negated symbol lets a match through only by being wrong', () => {
  expect(matches('a !c b', 'acb', 'top => 3').find(({ offsets }) => offsets === '0 2').probability).toBeCloseTo(
    0.8 * 0.1 * 0.7,
    12,
  );
});

test('keys are matched apart', () => {
  const rows = [
    ['x', 'a'],
    ['y', 'b'],
    ['x', 'b'],
  ].map(([host, state]) => ({ host, state }));
  const found = run(
    `likely_matches(s, symbol => state, per => host, pattern => 'a b', within => 1 HOUR, ${MODEL})`,
    rows,
  );
  expect(found).toMatchObject([{ at: 2, host: 'x', probability: expect.closeTo(0.72) }]);
});

/** Sums over every assignment of right and wrong, for every choice of positions and of the symbols assumed there. */
function enumerate(expression, barred, symbols, end, contiguous) {
  const probabilities = [];
  const chance = (from, demands) => {
    let sum = 0;
    for (let wrongs = 0; wrongs < 2 ** (end - from + 1); wrongs++) {
      const isWrong = (at) => Boolean((wrongs >> (at - from)) & 1);
      if ([...demands].some(([at, demand]) => isWrong(at) !== demand)) continue;
      let product = isWrong(from) ? 0.2 : 0.8;
      for (let at = from + 1; at <= end; at++)
        product *= [
          [0.9, 0.1],
          [0.7, 0.3],
        ][Number(isWrong(at - 1))][Number(isWrong(at))];
      sum += product;
    }
    return sum;
  };
  const choose = (at, chosen) => {
    if (at <= end) {
      if (at < end) choose(at + 1, chosen);
      for (const assumed of 'abc') choose(at + 1, [...chosen, [at, assumed]]);
      return;
    }
    if (!expression.test(chosen.map(([, assumed]) => assumed).join(''))) return;
    const unbroken = barred ? chosen.slice(0, -1) : chosen;
    if (contiguous && unbroken.at(-1)[0] - unbroken[0][0] >= unbroken.length) return;
    const demands = new Map(chosen.map(([position, assumed]) => [position, symbols[position] !== assumed]));
    const errors = [...demands.values()].filter(Boolean).length;
    if (barred)
      for (let gap = chosen.at(-2)[0] + 1; gap < end; gap++) if (symbols[gap] === barred) demands.set(gap, true);
    probabilities.push(chance(chosen[0][0], demands) / 2 ** errors);
  };
  choose(Math.max(0, end - 5), []);
  return probabilities.sort((a, b) => b - a);
}

test('the likeliest matches equal a brute-force enumeration', async () => {
  // A negation here always stands before the last symbol.
  const patterns = [
    ['a b c', /^abc$/],
    ['a+ b', /^a+b$/],
    ['a (b | c)* a', /^a[bc]*a$/],
    ['a+ a? b{2}', /^a+a?bb$/],
    ['a b? !c a', /^ab?a$/, 'c'],
    ['(a b)+ !a c', /^(ab)+c$/, 'a'],
  ];
  const symbols = fc.array(fc.constantFrom('a', 'b', 'c'), { minLength: 3, maxLength: 9 });
  await fc.assert(
    fc.property(
      fc.constantFrom(...patterns),
      symbols,
      fc.integer({ min: 1, max: 4 }),
      fc.boolean(),
      fc.constantFrom(0, 0.0101),
      ([pattern, expression, barred], stream, top, contiguous, atLeast) => {
        const found = matches(
          pattern,
          stream,
          `top => ${top}, symbols => 3, at_least => ${atLeast}, contiguous => ${contiguous}`,
        );
        for (let end = 0; end < stream.length; end++) {
          const expected = enumerate(expression, barred, stream, end, contiguous)
            .filter((p) => p >= atLeast)
            .slice(0, top);
          expect(found.filter(({ at }) => at === end).map(({ probability }) => probability)).toEqual(
            expected.map((p) => expect.closeTo(p, 12)),
          );
        }
      },
    ),
    { seed: 11, numRuns: 60 },
  );
});

test.each(['truth => truth, ', ''])('the error model is fitted (%s)', (truthArgument) => {
  const random = new Random(5);
  const other = (symbol) => 'abcd'.replace(symbol, '')[Math.floor(random.next() * 3)];
  let [truth, isRight] = ['a', true];
  const rows = Array.from({ length: 8000 }, () => {
    if (random.next() < 0.03) truth = other(truth);
    isRight = random.next() < (isRight ? 0.85 : 0.55);
    return { truth, state: isRight ? truth : other(truth) };
  });
  const [model] = run(`error_model(s, symbol => state, ${truthArgument}every => 1 DAY)`, rows).slice(-1);
  expect(model).toMatchObject({
    stays_right: expect.closeTo(0.85, 1),
    turns_right: expect.closeTo(0.55, 1),
    symbols: 4,
    readings: 8000,
  });
});

test.each([
  ['a (b', 'ends too soon'],
  ['!a b', 'needs a symbol that must come'],
  ['a !b', 'needs a symbol that must come'],
  ['a*', 'needs a symbol that must come'],
  ['(a !b c)', 'outside brackets'],
  ['(a{50}){50}', 'too long'],
  ['(a|b)* a (a|b){12}', 'too many ways'],
])('the pattern %s is refused', (pattern, reason) => expect(() => matches(pattern, 'a')).toThrow(reason));
