import type { Value } from './batch.js';
import { CqlError, suggestName, type Span } from './error.js';
import { builtinNames, builtins, checkArity } from './functions/builtins.js';
import { applyScalar, arityOf, parameterAt, type ScalarFunction } from './functions/scalar.js';
import { textOf, type Call, type Expression } from './language/ast.js';
import { parseExpression as parseTokens } from './language/parse-expression.js';
import { Tokens } from './language/tokens.js';

export { CqlError } from './error.js';
export type { Expression } from './language/ast.js';

export interface NameUse {
  /** `finding.servers` is `['finding', 'servers']`, in the case in which it was written. */
  readonly path: readonly string[];
  /** The function or operator, in lower case, of which the name is directly an argument. */
  readonly argumentOf: string | undefined;
  /** For `new CqlError(span, reason, suggestion)`. */
  readonly span: Span;
}

export interface Environment {
  /** A name's value: `null` for NULL, `undefined` for no such name. Lists and the like may go to `functions`. */
  lookup(path: readonly string[]): unknown;
  /** By lower-case name. They come before the built-in functions. */
  readonly functions?: Readonly<Record<string, (...values: never[]) => unknown>>;
  /** Offered when a name is unknown. */
  readonly names?: readonly string[];
}

/** Parses an expression that stands alone, such as `count(spare) > service.min_servers`. Throws `CqlError`. */
export function parseExpression(text: string): Expression {
  const tokens = new Tokens({ text });
  const expression = parseTokens(tokens);
  if (tokens.peek().kind !== 'end') tokens.fail('an operator or the end', 'join conditions with AND or OR');
  return expression;
}

export function namesIn(expression: Expression, argumentOf?: string): NameUse[] {
  if (expression.kind === 'call') return expression.args.flatMap((arg) => namesIn(arg, expression.name));
  return expression.kind === 'reference' ? [{ path: expression.path, argumentOf, span: expression.span }] : [];
}

function builtinFor(call: Call, others: readonly string[]): ScalarFunction {
  const scalar = builtins.get(call.name);
  if (!scalar)
    throw new CqlError(
      call.span,
      `there is no function "${call.name}"`,
      suggestName(call.name, [...others, ...builtinNames]),
    );
  checkArity(call, arityOf(scalar));
  return scalar;
}

/** Throws `CqlError` for a call of anything but a built-in or one of the caller's `functions`. */
export function checkFunctions(expression: Expression, functions: readonly string[] = []): void {
  if (expression.kind !== 'call') return;
  if (!functions.includes(expression.name)) builtinFor(expression, functions);
  for (const arg of expression.args) checkFunctions(arg, functions);
}

const KINDS = { number: 'number', timestamp: 'number', text: 'string', boolean: 'boolean' } as const;
const KIND_NAMES: Readonly<Record<string, string>> = { number: 'a number', string: 'text', boolean: 'true or false' };

function checkValues(call: Call, scalar: ScalarFunction, values: readonly unknown[]): asserts values is Value[] {
  let common: string | undefined;
  values.forEach((value, index) => {
    if (value === null) return;
    const parameter = parameterAt(scalar, index, values.length);
    const own = (typeof value) in KIND_NAMES ? typeof value : 'number';
    const wanted = parameter === 'any' ? own : parameter === 'same' ? (common ??= own) : KINDS[parameter];
    if (typeof value === wanted) return;
    const { span } = call.args[index]!;
    const found = KIND_NAMES[typeof value] ?? 'not a single value';
    throw new CqlError(span, `${textOf(span)} is ${found}`, `give ${KIND_NAMES[wanted]} here`);
  });
}

/** The expression's value, with SQL's NULLs. Throws `CqlError` for an unknown name or a value of the wrong type. */
export function evaluate(expression: Expression, environment: Environment): unknown {
  if (expression.kind === 'literal') return expression.value;
  if (expression.kind === 'reference') {
    const value = environment.lookup(expression.path);
    if (value !== undefined) return value;
    const name = expression.path.join('.');
    throw new CqlError(expression.span, `there is no "${name}" here`, suggestName(name, environment.names ?? []));
  }
  const { functions = {} } = environment;
  const values = expression.args.map((arg) => evaluate(arg, environment));
  if (Object.hasOwn(functions, expression.name)) return functions[expression.name]!(...(values as never[])) ?? null;
  const scalar = builtinFor(expression, Object.keys(functions));
  checkValues(expression, scalar, values);
  return applyScalar(scalar, values);
}
