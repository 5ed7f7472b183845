// Aggregates by their definitions. Test values are quarters, so that these plain sums are exact.
const sum = (xs) => xs.reduce((a, b) => a + b, 0);
const sorted = (xs) => xs.toSorted((a, b) => (a < b ? -1 : a > b ? 1 : 0));
const ratio = (a, b) => (b === 0 ? null : a / b);
const comoment = (xs, ys) => xs.length * sum(xs.map((x, i) => x * ys[i])) - sum(xs) * sum(ys);
const variance = (xs, lost) => ratio(comoment(xs, xs), xs.length * (xs.length - lost));
const root = (x) => (x === null ? null : Math.sqrt(x));
const increase = (xs) => (xs.length < 2 ? null : sum(xs.slice(1).map((x, i) => (x < xs[i] ? x : x - xs[i]))));

function quantile(xs, fraction) {
  const position = fraction * (xs.length - 1);
  const [low, high] = [Math.floor, Math.ceil].map((round) => sorted(xs)[round(position)]);
  return low + (position % 1) * (high - low);
}

/** Each gets the first arguments, the second ones and the instants, in arrival order and without NULLs. */
export const naiveAggregates = {
  count: (xs) => xs.length,
  sum,
  avg: (xs) => sum(xs) / xs.length,
  min: (xs) => sorted(xs)[0],
  max: (xs) => sorted(xs).at(-1),
  var_samp: (xs) => variance(xs, 1),
  var_pop: (xs) => variance(xs, 0),
  stddev: (xs) => root(variance(xs, 1)),
  first: (xs) => xs[0],
  last: (xs) => xs.at(-1),
  median: (xs) => quantile(xs, 0.5),
  quantile: (xs, [fraction]) => quantile(xs, fraction),
  quantile_disc: (xs, [fraction]) => sorted(xs).find((_, i) => (i + 1) / xs.length >= fraction),
  regr_slope: (ys, xs) => ratio(comoment(xs, ys), comoment(xs, xs)),
  covar_pop: (ys, xs) => comoment(xs, ys) / xs.length ** 2,
  corr: (ys, xs) => ratio(comoment(xs, ys), Math.sqrt(comoment(xs, xs) * comoment(ys, ys))),
  increase,
  rate: (xs, _, instants) => (xs.length < 2 ? null : ratio(increase(xs), (instants.at(-1) - instants[0]) / 1000)),
  cusum: (xs) => xs.reduce((high, x) => Math.max(0, high + x - 1), 0),
  squares: (xs) => sum(xs.map((x) => x * x)),
};

/** What an aggregate of no rows gives, where that is not NULL. */
export const ofNothing = { count: 0, cusum: 0, squares: 0 };

export const customAggregates = {
  cusum: {
    arity: 1,
    size: 1,
    add: (state, at, x) => void (state[at] = Math.max(0, state[at] + x - 1)),
    result: (state, at) => state[at],
  },
  squares: {
    arity: 1,
    size: 2,
    init: (state, at) => void (state[at + 1] = 7),
    add: (state, at, x) => void (state[at] += x * x),
    remove: (state, at, x) => void (state[at] -= x * x),
    result: (state, at) => state[at] + state[at + 1] - 7,
  },
};
