import { builtinAggregates } from '../aggregates/catalog.js';
import { CqlError, suggestName, type Span } from '../error.js';
import { builtinNames, builtins, checkArity } from '../functions/builtins.js';
import { arityOf, parameterAt, type Parameter, type ScalarFunction, type ValueType } from '../functions/scalar.js';
import { textOf, type Call, type Expression } from '../language/ast.js';
import { parseTimestamp } from '../language/quantities.js';
import type { StreamFunctionDefinition } from '../stream-functions/definition.js';
import type { AggregateDefinition } from '../types.js';
import type { Scope } from './scope.js';
import { call, conjuncts, constant, type Term } from './term.js';

/** The caller's own functions, by lower-case name. */
export interface Library {
  readonly scalars: ReadonlyMap<string, ScalarFunction>;
  readonly aggregates: ReadonlyMap<string, AggregateDefinition>;
  /** With the built-in ones. */
  readonly streamFunctions: ReadonlyMap<string, StreamFunctionDefinition>;
}

/** Gives the meaning of the expressions that it knows, and leaves the others to be taken apart. */
export type Resolver = (expression: Expression) => Term | undefined;

const TYPE_NAMES: Readonly<Record<ValueType, string>> = {
  integer: 'a number',
  double: 'a number',
  timestamp: 'a time',
  text: 'text',
  boolean: 'true or false',
  null: 'NULL',
};

const isNumeric = (type: ValueType): boolean => type === 'integer' || type === 'double' || type === 'timestamp';

export const isAggregate = (expression: Expression, library: Library): boolean =>
  expression.kind === 'call' && (builtinAggregates.has(expression.name) || library.aggregates.has(expression.name));

export const hasAggregate = (expression: Expression, library: Library): boolean =>
  expression.kind === 'call' &&
  (isAggregate(expression, library) || expression.args.some((arg) => hasAggregate(arg, library)));

/** The type that can hold both, if there is one. */
export function commonType(a: ValueType, b: ValueType): ValueType | undefined {
  if (a === b || b === 'null') return a;
  if (a === 'null') return b;
  if (!isNumeric(a) || !isNumeric(b)) return undefined;
  return a === 'timestamp' || b === 'timestamp' ? 'timestamp' : 'double';
}

const excerpt = (span: Span): string =>
  textOf({ ...span, end: Math.min(span.end, span.start + 60) }).replace(/\s+/g, ' ');

/** Checks that a term can stand for the wanted type. A text literal can stand for a time. */
export function coerce(term: Term, wanted: ValueType, span: Span): Term {
  if (commonType(term.type, wanted)) return term;
  if (wanted === 'timestamp' && term.kind === 'constant' && typeof term.value === 'string') {
    const time = parseTimestamp(term.value);
    if (Number.isNaN(time))
      throw new CqlError(span, `${excerpt(span)} is not a time`, "write one such as '2027-01-18T09:00:00Z'");
    return constant(time, 'timestamp');
  }
  const cast = `convert it with CAST(… AS ${wanted === 'text' ? 'VARCHAR' : wanted.toUpperCase()})`;
  const reason = `${excerpt(span)} is ${TYPE_NAMES[term.type]}, but ${TYPE_NAMES[wanted]} is needed here`;
  throw new CqlError(span, reason, wanted === 'boolean' ? 'compare it with something' : cast);
}

function bindCall(expression: Call, scalar: ScalarFunction, given: readonly Term[]): Term {
  checkArity(expression, arityOf(scalar));
  const parameters: Parameter[] = given.map((_, index) => parameterAt(scalar, index, given.length));
  const alike = given.filter((_, index) => parameters[index] === 'same').map(({ type }) => type);
  const common = alike.includes('timestamp') ? 'timestamp' : alike.reduce((a, b) => commonType(a, b) ?? a, 'null');
  const args = given.map((arg, index) => {
    const parameter = parameters[index]!;
    const { span } = expression.args[index]!;
    if (parameter === 'any')
      return scalar.stringifies && arg.type === 'timestamp' ? call('to_iso8601', 'text', [arg]) : arg;
    const term = coerce(arg, parameter === 'same' ? common : parameter === 'number' ? 'double' : parameter, span);
    const fault = term.kind === 'constant' && term.value !== null && scalar.check?.(index, term.value as never);
    if (fault) throw new CqlError(span, ...fault);
    return term;
  });
  const { returns } = scalar;
  const type =
    returns === 'same' ? common : typeof returns === 'function' ? returns(args.map((arg) => arg.type)) : returns;
  return call(expression.name, type, args, scalar);
}

export function bind(expression: Expression, library: Library, resolve: Resolver): Term {
  if (expression.kind === 'literal') return constant(expression.value, expression.type);
  const known = resolve(expression);
  if (known || expression.kind === 'reference') return known!;
  const { name, span } = expression;
  if (expression.query)
    throw new CqlError(span, 'a subquery cannot be used here', 'move it to WHERE, or join it in FROM');
  if (isAggregate(expression, library))
    throw new CqlError(
      span,
      `${name.toUpperCase()} cannot be used here`,
      'aggregates belong in SELECT and HAVING, and do not nest',
    );
  const scalar = library.scalars.get(name) ?? builtins.get(name);
  if (!scalar) {
    const names = [
      ...builtinAggregates.keys(),
      ...library.aggregates.keys(),
      ...library.scalars.keys(),
      ...builtinNames,
    ];
    throw new CqlError(span, `there is no function "${name}"`, suggestName(name, names));
  }
  if (expression.distinct || expression.filter || expression.member)
    throw new CqlError(span, `${name.toUpperCase()} is not an aggregate`, 'remove the DISTINCT, FILTER or result name');
  const args = expression.args.map((arg) => bind(arg, library, resolve));
  return bindCall(expression, scalar, args);
}

export const inScope =
  (scope: Scope): Resolver =>
  (expression) =>
    expression.kind === 'reference' ? scope.resolve(expression).term : undefined;

/** The parts of a condition, all of which must be TRUE. */
export const bindCondition = (expression: Expression | undefined, library: Library, resolve: Resolver): Term[] =>
  expression ? conjuncts(coerce(bind(expression, library, resolve), 'boolean', expression.span)) : [];
