import { createHash } from 'node:crypto';
import type { Value } from '../batch.js';
import { builtins } from '../functions/builtins.js';
import { applyScalar, type ScalarFunction, type ValueType } from '../functions/scalar.js';

interface Common {
  readonly type: ValueType;
  /** Equal for terms that compute the same. */
  readonly key: string;
  readonly size: number;
  readonly depth: number;
}

export interface CallTerm extends Common {
  readonly kind: 'call';
  readonly name: string;
  readonly scalar: ScalarFunction;
  readonly args: readonly Term[];
  /** How the user wrote it, where that differs from what it computes. */
  readonly label?: string;
}

/** A typed expression over the fields of a row. `arrival` numbers the rows that pass. */
export type Term =
  | CallTerm
  | (Common & { readonly kind: 'field'; readonly index: number; readonly label: string })
  | (Common & { readonly kind: 'constant'; readonly value: Value })
  | (Common & { readonly kind: 'arrival' });

const MAX_SIZE = 200_000;
const MAX_DEPTH = 600;
const LEAF = { size: 1, depth: 1 };

/** A short name for a description of any length. Anything in it that has a `key` counts as that key. */
export function digest(...parts: unknown[]): string {
  const text = JSON.stringify(parts, (_, value) => (typeof value === 'number' ? `${value}` : (value?.key ?? value)));
  return createHash('sha256').update(text).digest('base64url').slice(0, 22);
}

export const keysOf = (terms: readonly Term[]): string[] => terms.map(({ key }) => key);

export const field = (index: number, type: ValueType, label: string): Term => ({
  kind: 'field',
  index,
  type,
  label,
  key: `#${index}`,
  ...LEAF,
});

export const constant = (value: Value, type: ValueType): Term => ({
  kind: 'constant',
  value,
  type,
  key: `${type} ${typeof value === 'string' ? JSON.stringify(value) : value}`,
  ...LEAF,
});

export const NULL = constant(null, 'null');
export const TRUE = constant(true, 'boolean');
export const ARRIVAL: Term = { kind: 'arrival', type: 'integer', key: 'arrival', ...LEAF };

/** A call on constants is worked out at once. Throws `RangeError` for a term too large to compile. */
export function call(name: string, type: ValueType, args: readonly Term[], scalar = builtins.get(name)!): Term {
  const values = args.flatMap((arg) => (arg.kind === 'constant' ? [arg.value] : []));
  if (values.length === args.length) return constant(applyScalar(scalar, values), type);
  const size = args.reduce((sum, arg) => sum + arg.size, 1);
  const depth = 1 + args.reduce((most, arg) => Math.max(most, arg.depth), 0);
  if (size > MAX_SIZE || depth > MAX_DEPTH) throw new RangeError('The expression is too large.');
  const key = `${name}(${keysOf(args).join()})`;
  return { kind: 'call', name, type, args, scalar, key: key.length > 80 ? digest(key) : key, size, depth };
}

/** Replaces field `i` by `fields[i]`. */
export function substituteAll(terms: readonly Term[], fields: readonly (Term | undefined)[]): Term[] {
  const known = new Map<Term, Term>();
  const replace = (term: Term): Term => {
    if (term.kind !== 'call') return term.kind === 'field' ? fields[term.index]! : term;
    return known.getOrInsertComputed(term, () => withArguments(term, term.args.map(replace)));
  };
  return terms.map(replace);
}

export function withArguments({ name, type, scalar, label }: CallTerm, args: readonly Term[]): Term {
  const result = call(name, type, args, scalar);
  return result.kind === 'call' && label ? { ...result, label } : result;
}

export const substitute = (term: Term, fields: readonly (Term | undefined)[]): Term =>
  substituteAll([term], fields)[0]!;

export type FieldTerm = Term & { readonly kind: 'field' };

/** The fields that the terms read, in order of index. */
export function fieldsIn(terms: readonly Term[]): FieldTerm[] {
  const found = new Map<number, FieldTerm>();
  const visit = (term: Term): void => {
    if (term.kind === 'field') found.set(term.index, term);
    else if (term.kind === 'call') term.args.forEach(visit);
  };
  terms.forEach(visit);
  return [...found.values()].sort((a, b) => a.index - b.index);
}

/** Renumbers the fields that the terms read. */
export function moveFields(terms: readonly Term[], move: (index: number) => number): Term[] {
  const fields: Term[] = [];
  for (const { index, type, label } of fieldsIn(terms)) fields[index] = field(move(index), type, label);
  return substituteAll(terms, fields);
}

/** Fields that hold the values of `terms`, from `first` on. */
export const fieldsFor = (terms: readonly Term[], first = 0): Term[] =>
  terms.map((term, index) => field(first + index, term.type, describe(term)));

export const distinctTerms = (terms: readonly Term[]): Term[] => [
  ...new Map(terms.map((term) => [term.key, term])).values(),
];

export function conjuncts(term: Term): Term[] {
  if (term.kind === 'call' && term.name === 'and') return term.args.flatMap(conjuncts);
  return term.key === TRUE.key ? [] : [term];
}

export const allOf = (terms: readonly Term[]): Term => (terms.length === 1 ? terms[0]! : call('and', 'boolean', terms));

const MAX_DESCRIPTION = 160;

export function describe(term: Term, isOperand = false): string {
  if (term.kind === 'field') return term.label;
  if (term.kind === 'arrival') return 'arrival';
  if (term.kind === 'constant')
    return typeof term.value === 'string' ? `'${term.value}'` : `${term.value}`.toUpperCase();
  if (term.label) return term.label;
  if (term.size > MAX_DESCRIPTION) return `${term.name.toUpperCase()}(…)`;
  const isInfix = /^(\W+|and|or|like|ilike|is distinct from)$/.test(term.name);
  const args = term.args.map((arg) => describe(arg, isInfix));
  const name = term.name.toUpperCase();
  const text = isInfix ? args.join(` ${name} `) : `${name}(${args.join(', ')})`;
  const short = text.length > MAX_DESCRIPTION ? `${text.slice(0, MAX_DESCRIPTION)}…` : text;
  return isInfix && isOperand ? `(${short})` : short;
}

export const describeAll = (terms: readonly Term[], separator = ', '): string =>
  terms.map((term) => describe(term)).join(separator);
