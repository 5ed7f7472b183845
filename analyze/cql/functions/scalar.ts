import type { Value } from '../batch.js';
import type { ColumnType } from '../types.js';

export type ValueType = ColumnType | 'null';

/** `number` takes integers, doubles and timestamps. All `same` arguments must have one type. */
export type Parameter = 'number' | 'text' | 'boolean' | 'timestamp' | 'same' | 'any';

export interface ScalarFunction {
  readonly parameters: readonly Parameter[] | ((index: number, count: number) => Parameter);
  /** The fewest and most arguments, where that is not the number of parameters. The last parameter repeats. */
  readonly arity?: readonly [number, number];
  /** `same` is the common type of the `same` arguments. */
  readonly returns: ColumnType | 'same' | ((types: readonly ValueType[]) => ColumnType);
  /** Otherwise a NULL argument gives NULL without a call. */
  readonly takesNulls?: boolean;
  /** `any` arguments are turned into text first. */
  readonly stringifies?: boolean;
  /** NaN counts as NULL. */
  apply(...values: never[]): Value;
  /** Says what is wrong with a constant argument, and what to do. */
  check?(index: number, value: never): readonly [string, string] | undefined;
}

export type ScalarFunctions = Readonly<Record<string, ScalarFunction>>;

export function arityOf({ arity, parameters }: ScalarFunction): readonly [number, number] {
  return arity ?? [parameters.length, parameters.length];
}

export function parameterAt({ parameters }: ScalarFunction, index: number, count: number): Parameter {
  return typeof parameters === 'function' ? parameters(index, count) : (parameters[index] ?? parameters.at(-1)!);
}

export function applyScalar(scalar: ScalarFunction, values: readonly Value[]): Value {
  if (!scalar.takesNulls && values.includes(null)) return null;
  const result = scalar.apply(...(values as never[]));
  return Number.isNaN(result) ? null : (result ?? null);
}

/** Remembers results by key, and forgets them all when there are too many. */
export function remembering<Key, Result>(compute: (key: Key) => Result, limit = 4096): (key: Key) => Result {
  const known = new Map<Key, Result>();
  return (key) => {
    let result = known.get(key);
    if (result === undefined) {
      if (known.size >= limit) known.clear();
      known.set(key, (result = compute(key)));
    }
    return result;
  };
}
