import { exactComoment } from '../functions/exact.js';
import type { ScalarFunction, ValueType } from '../functions/scalar.js';
import { call, constant, NULL, type Term } from '../planner/term.js';
import { accumulator, type Accumulator, type AccumulatorKind } from './accumulator.js';

/** What an aggregate's definition may ask of the query that calls it. */
export interface AggregateCall {
  /** Already NULL in the rows that a FILTER rejects. */
  readonly args: readonly Term[];
  readonly distinct: boolean;
  read(source: Accumulator, part: number, type: ValueType): Term;
  /** The number and the instant of each row's arrival. */
  clock(): { readonly arrival: Term; readonly time: Term };
  /** An argument that must be a constant from 0 to 1. */
  fraction(index: number): number;
}

export interface BuiltinAggregate {
  readonly arity: readonly [number, number];
  readonly takes: 'numbers' | 'truths' | 'anything';
  readonly allowsDistinct?: boolean;
  define(use: AggregateCall): Term;
}

const number = (value: number): Term => constant(value, 'integer');
const math = (name: string, ...args: Term[]): Term => call(name, 'double', args);
const when = (condition: Term, value: Term): Term => call('case', value.type, [condition, value, NULL]);
const exceeds = (term: Term, least: number): Term => call('>', 'boolean', [term, number(least)]);

/** `value` in the rows where `other` is not NULL. */
const beside = (other: Term, value: Term): Term =>
  call('case', value.type, [call('is null', 'boolean', [other]), NULL, value]);

const COMOMENT: ScalarFunction = {
  parameters: ['number'],
  returns: 'double',
  apply: (n: number, ...parts: number[]) => exactComoment(n, parts.slice(0, 2), parts.slice(2, 4), parts.slice(4)),
};

const source = ({ distinct }: AggregateCall, kind: AccumulatorKind, ...args: Term[]): Accumulator =>
  accumulator({ kind, args, distinct });

const count = (use: AggregateCall, ...args: Term[]): Term => use.read(source(use, 'count', ...args), 0, 'integer');
const total = (use: AggregateCall, x: Term, part = 0): Term => use.read(source(use, 'sum', x), part, 'double');

/** n·Σxy − Σx·Σy, from exact sums, so that it depends only on the rows present. */
function comoment(use: AggregateCall, x: Term, y: Term, counted = x): Term {
  const sums = [x, y].flatMap((term) => [total(use, term), total(use, term, 1)]);
  const products = [0, 1, 2, 3].map((part) => use.read(source(use, 'products', x, y), part, 'double'));
  return call('comoment', 'double', [count(use, counted), ...sums, ...products], COMOMENT);
}

/** `lost` is the degrees of freedom that the mean takes: 1 for a sample, 0 for a population. */
function covariance(use: AggregateCall, x: Term, y: Term, lost: number): Term {
  const n = count(use, x);
  return math('/', comoment(use, x, y), math('*', n, math('-', n, number(lost))));
}

const numeric = (define: (use: AggregateCall, x: Term) => Term): BuiltinAggregate => ({
  arity: [1, 1],
  takes: 'numbers',
  allowsDistinct: true,
  define: (use) => define(use, use.args[0]!),
});

/** As in SQL, y comes first, and a row counts only when it has both. */
const paired = (define: (use: AggregateCall, x: Term, y: Term) => Term): BuiltinAggregate => ({
  arity: [2, 2],
  takes: 'numbers',
  define: (use) => define(use, beside(use.args[0]!, use.args[1]!), beside(use.args[1]!, use.args[0]!)),
});

const variance = (lost: number): BuiltinAggregate => numeric((use, x) => covariance(use, x, x, lost));
const deviation = (lost: number): BuiltinAggregate => numeric((use, x) => math('sqrt', covariance(use, x, x, lost)));
const slope = (use: AggregateCall, x: Term, y: Term): Term => math('/', comoment(use, x, y), comoment(use, x, x));

function correlation(use: AggregateCall, x: Term, y: Term): Term {
  const ratio = math('/', comoment(use, x, y), math('sqrt', math('*', comoment(use, x, x), comoment(use, y, y, x))));
  return beside(ratio, math('greatest', number(-1), math('least', number(1), ratio)));
}

const extreme = (kind: 'min' | 'max'): BuiltinAggregate => ({
  arity: [1, 1],
  takes: 'anything',
  allowsDistinct: true,
  define: (use) => use.read(accumulator({ kind, args: use.args }), 0, use.args[0]!.type),
});

function ordered(use: AggregateCall, kind: AccumulatorKind, type: ValueType): Term {
  const [x, key] = use.args;
  const order = { term: key ?? use.clock().arrival, isArrival: key === undefined };
  return use.read(accumulator({ kind, args: [x!], order }), 0, type);
}

const edge = (kind: 'first' | 'last'): BuiltinAggregate => ({
  arity: [1, 2],
  takes: 'anything',
  define: (use) => ordered(use, kind, use.args[0]!.type),
});

const quantile = (kind: 'quantile' | 'rank'): BuiltinAggregate => ({
  ...numeric((use, x) => use.read(source(use, kind, x), use.fraction(1), kind === 'rank' ? x.type : 'double')),
  arity: [2, 2],
});

function rate(use: AggregateCall): Term {
  const time = beside(use.args[0]!, use.args[1] ?? use.clock().time);
  const [earliest, latest] = (['min', 'max'] as const).map((kind) => use.read(source(use, kind, time), 0, 'double'));
  return math('/', ordered(use, 'increase', 'double'), math('epoch', math('-', latest!, earliest!)));
}

const DEFINITIONS = {
  count: { arity: [0, 1], takes: 'anything', allowsDistinct: true, define: (use) => count(use, ...use.args) },
  sum: numeric((use, x) => {
    const type = x.type === 'integer' || x.type === 'boolean' ? 'integer' : 'double';
    return call('case', type, [exceeds(count(use, x), 0), total(use, x), NULL]);
  }),
  avg: numeric((use, x) => math('/', total(use, x), count(use, x))),
  min: extreme('min'),
  max: extreme('max'),
  var_samp: variance(1),
  var_pop: variance(0),
  variance: variance(1),
  stddev: deviation(1),
  stddev_samp: deviation(1),
  stddev_pop: deviation(0),
  covar_samp: paired((use, x, y) => covariance(use, x, y, 1)),
  covar_pop: paired((use, x, y) => covariance(use, x, y, 0)),
  corr: paired(correlation),
  regr_count: paired((use, x) => count(use, x)),
  regr_slope: paired(slope),
  regr_intercept: paired((use, x, y) =>
    math('/', math('-', total(use, y), math('*', slope(use, x, y), total(use, x))), count(use, x)),
  ),
  regr_r2: paired((use, x, y) => {
    const r = correlation(use, x, y);
    return when(exceeds(comoment(use, x, x), 0), math('coalesce', math('*', r, r), number(1)));
  }),
  first: edge('first'),
  last: edge('last'),
  median: numeric((use, x) => use.read(source(use, 'quantile', x), 0.5, 'double')),
  quantile: quantile('quantile'),
  quantile_cont: quantile('quantile'),
  percentile_cont: quantile('quantile'),
  quantile_disc: quantile('rank'),
  percentile_disc: quantile('rank'),
  increase: { arity: [1, 2], takes: 'numbers', define: (use) => ordered(use, 'increase', 'double') },
  array: { arity: [1, 2], takes: 'numbers', define: (use) => ordered(use, 'array', 'text') },
  rate: { arity: [1, 2], takes: 'numbers', define: rate },
  bool_and: { ...extreme('min'), takes: 'truths' },
  bool_or: { ...extreme('max'), takes: 'truths' },
} satisfies Record<string, BuiltinAggregate>;

export const builtinAggregates: ReadonlyMap<string, BuiltinAggregate> = new Map(Object.entries(DEFINITIONS));
