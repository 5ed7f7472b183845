import { digest, type Term } from '../planner/term.js';
import type { AggregateDefinition } from '../types.js';

export type AccumulatorKind =
  | 'count'
  | 'sum'
  | 'products'
  | 'spread'
  | 'min'
  | 'max'
  | 'first'
  | 'last'
  | 'quantile'
  | 'rank'
  | 'increase'
  | 'array'
  | 'custom';

export interface CustomAggregate {
  readonly name: string;
  readonly definition: AggregateDefinition;
}

interface AccumulatorSpec {
  readonly kind: AccumulatorKind;
  /** A `count` of none counts rows; a `sum` adds up all of its arguments. A `custom` ends with its FILTER. */
  readonly args: readonly Term[];
  readonly distinct?: boolean | undefined;
  /** What puts the rows in order. An arrival number is dropped where rows come and go in that order anyway. */
  readonly order?: { readonly term: Term; readonly isArrival: boolean } | undefined;
  readonly custom?: CustomAggregate | undefined;
}

/** One piece of state for each group. Every aggregate function is an expression over a few of these. */
export interface Accumulator extends AccumulatorSpec {
  readonly key: string;
}

/**
 * A number read from an accumulator. For a `sum`, part 0 is the nearest double and part 1 the rest. `products`
 * has two such sums: of the rounded products, and of their errors. For `quantile` and `rank` it is the fraction.
 */
export interface Reading {
  readonly accumulator: Accumulator;
  readonly part: number;
}

/** How rows leave a group: never, in the order in which they came, or in any order. */
export type Retraction = 'none' | 'fifo' | 'any';

export function accumulator(spec: AccumulatorSpec): Accumulator {
  const { kind, args, distinct, order, custom } = spec;
  return { ...spec, key: digest(kind, args, distinct === true, order?.term, custom?.name) };
}

export const inputsOf = ({ args, order }: Accumulator): readonly Term[] => (order ? [...args, order.term] : args);

/** The same accumulator over other terms. */
export const mapInputs = (given: Accumulator, map: (term: Term) => Term): Accumulator =>
  accumulator({
    ...given,
    args: given.args.map(map),
    order: given.order && { ...given.order, term: map(given.order.term) },
  });
