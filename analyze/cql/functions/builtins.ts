import { CqlError } from '../error.js';
import type { Call } from '../language/ast.js';
import { arrayFunctions } from './arrays.js';
import { mathFunctions } from './math.js';
import { operators } from './operators.js';
import type { ScalarFunction } from './scalar.js';
import { textFunctions } from './text.js';
import { timeFunctions } from './time.js';

export const builtins: ReadonlyMap<string, ScalarFunction> = new Map(
  Object.entries({ ...operators, ...mathFunctions, ...textFunctions, ...timeFunctions, ...arrayFunctions }),
);

/** The built-ins that are written as calls, for suggestions. */
export const builtinNames: readonly string[] = [...builtins.keys()].filter(
  (name) => /^\w+$/.test(name) && !['and', 'or', 'not', 'in', 'case', 'negate'].includes(name),
);

export function checkArity({ name, args, span }: Call, [fewest, most]: readonly [number, number]): void {
  if (args.length >= fewest && args.length <= Math.min(most, name === 'in' ? most : 10_000)) return;
  const wanted = fewest === most ? fewest : `${fewest} to ${Number.isFinite(most) ? most : 10_000}`;
  throw new CqlError(
    span,
    `${name.toUpperCase()} takes ${wanted} argument${most === 1 ? '' : 's'}, not ${args.length}`,
    args.length < fewest ? 'add what is missing' : 'remove the rest',
  );
}
