import type { Value } from '../batch.js';
import { MAX_TIME, parseTimestamp } from '../language/quantities.js';
import type { ColumnType } from '../types.js';
import type { ScalarFunction, ScalarFunctions, ValueType } from './scalar.js';

type Truth = boolean | null;
type Present = NonNullable<Value>;

export const keepsIntegers = (types: readonly ValueType[]): ColumnType =>
  types.every((type) => type === 'integer') ? 'integer' : 'double';

/** A time plus or minus milliseconds is a time; the difference of two times is milliseconds. */
const keepsTimes = (types: readonly ValueType[]): ColumnType =>
  types.filter((type) => type === 'timestamp').length === 1 ? 'timestamp' : keepsIntegers(types);

const arithmetic = (returns: ScalarFunction['returns'], apply: (a: number, b: number) => number): ScalarFunction => ({
  parameters: ['number', 'number'],
  returns,
  apply,
});

const comparison = (apply: (a: Present, b: Present) => boolean): ScalarFunction => ({
  parameters: ['same', 'same'],
  returns: 'boolean',
  apply,
});

const junction = (decisive: boolean): ScalarFunction => ({
  parameters: ['boolean'],
  arity: [1, Infinity],
  returns: 'boolean',
  takesNulls: true,
  apply: (...truths: Truth[]) => (truths.includes(decisive) ? decisive : truths.includes(null) ? null : !decisive),
});

/** As in PostgreSQL, NULL arguments are passed over. */
const extreme = (beats: (a: Present, b: Present) => boolean): ScalarFunction => ({
  parameters: ['same'],
  arity: [1, Infinity],
  returns: 'same',
  takesNulls: true,
  apply: (...values: Value[]) =>
    values.reduce((best, value) => (best === null || (value !== null && beats(value, best)) ? value : best)),
});

const DECIMAL = /^\s*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?\s*$/i;
export const toNumber = (value: Present): number =>
  typeof value === 'string' && !DECIMAL.test(value) ? NaN : Number(value);

const TRUTHS = new Map(
  Object.entries({ true: true, t: true, yes: true, 1: true, false: false, f: false, no: false, 0: false }),
);
export const toBoolean = (value: Present): Truth =>
  typeof value === 'string' ? (TRUTHS.get(value.trim().toLowerCase()) ?? null) : Boolean(value);

const within = (most: number, value: number): number => (Math.abs(value) <= most ? value : NaN);

const cast = (returns: ColumnType, apply: (value: Present) => Value): ScalarFunction => ({
  parameters: ['any'],
  returns,
  stringifies: returns === 'text',
  apply,
});

const coalesce: ScalarFunction = {
  parameters: ['same'],
  arity: [1, Infinity],
  returns: 'same',
  takesNulls: true,
  apply: (...values: Value[]) => values.find((value) => value !== null) ?? null,
};

const conditional: ScalarFunction = {
  parameters: (index, count) => (index % 2 === 0 && index < count - 1 ? 'boolean' : 'same'),
  arity: [3, Infinity],
  returns: 'same',
  takesNulls: true,
  apply(...values: Value[]) {
    for (let i = 0; i < values.length - 1; i += 2) if (values[i] === true) return values[i + 1]!;
    return values.at(-1)!;
  },
};

export const operators: ScalarFunctions = {
  '+': arithmetic(keepsTimes, (a, b) => a + b),
  '-': arithmetic(keepsTimes, (a, b) => a - b),
  '*': arithmetic(keepsIntegers, (a, b) => a * b),
  '/': arithmetic('double', (a, b) => (b === 0 ? NaN : a / b)),
  '%': arithmetic(keepsIntegers, (a, b) => a % b),
  negate: { parameters: ['number'], returns: keepsIntegers, apply: (a: number) => 0 - a },
  '=': comparison((a, b) => a === b),
  '<>': comparison((a, b) => a !== b),
  '<': comparison((a, b) => a < b),
  '<=': comparison((a, b) => a <= b),
  '>': comparison((a, b) => a > b),
  '>=': comparison((a, b) => a >= b),
  'is distinct from': { ...comparison((a, b) => a !== b), takesNulls: true },
  'is null': { parameters: ['any'], returns: 'boolean', takesNulls: true, apply: (a: Value) => a === null },
  and: junction(false),
  or: junction(true),
  not: { parameters: ['boolean'], returns: 'boolean', apply: (a: boolean) => !a },
  in: {
    parameters: ['same'],
    arity: [2, 50_000],
    returns: 'boolean',
    takesNulls: true,
    apply: (value: Value, ...list: Value[]) =>
      value === null ? null : list.includes(value) || (list.includes(null) ? null : false),
  },
  case: conditional,
  if: { ...conditional, arity: [3, 3] },
  coalesce,
  ifnull: coalesce,
  nullif: {
    parameters: ['same', 'same'],
    returns: 'same',
    takesNulls: true,
    apply: (a: Value, b: Value) => (a === b ? null : a),
  },
  greatest: extreme((a, b) => a > b),
  least: extreme((a, b) => a < b),
  'cast as integer': cast('integer', (value) => within(Number.MAX_SAFE_INTEGER, Math.trunc(toNumber(value)) + 0)),
  'cast as double': cast('double', toNumber),
  'cast as boolean': cast('boolean', toBoolean),
  'cast as text': cast('text', String),
  'cast as timestamp': cast('timestamp', (value) =>
    typeof value === 'string' ? parseTimestamp(value) : within(MAX_TIME, Math.floor(Number(value))),
  ),
};
