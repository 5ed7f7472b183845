import { builtinAggregates } from '../aggregates/catalog.js';
import { EngineError } from '../error.js';
import { builtins } from '../functions/builtins.js';
import type { ScalarFunction } from '../functions/scalar.js';
import type { Library } from '../planner/bind-expression.js';
import { builtinStreamFunctions } from '../stream-functions/builtins.js';
import type { EngineOptions, FunctionDefinition } from '../types.js';

const toScalar = ({ parameters, returns, takesNulls, apply }: FunctionDefinition): ScalarFunction => ({
  parameters: parameters.map((type) => (type === 'integer' || type === 'double' ? 'number' : type)),
  returns,
  takesNulls: takesNulls ?? false,
  // Generated code trusts the type: a number where a string's code belongs would read another's text.
  apply:
    returns === 'text' || returns === 'boolean'
      ? (...values) => {
          const result = apply(...values) ?? null;
          return result === null ? null : returns === 'text' ? String(result) : Boolean(result);
        }
      : apply,
});

export function libraryOf({ functions = {}, aggregates = {}, streamFunctions = {} }: EngineOptions): Library {
  const names = [...Object.keys(functions), ...Object.keys(aggregates)].map((name) => name.toLowerCase());
  const taken = names.find(
    (name, index) => builtins.has(name) || builtinAggregates.has(name) || names.indexOf(name) < index,
  );
  if (taken !== undefined) throw new EngineError(`There is already a function called "${taken}"; choose another name.`);
  for (const [name, { size, arity }] of Object.entries(aggregates))
    if (!(Number.isInteger(size) && size > 0 && Number.isInteger(arity) && arity >= 0))
      throw new EngineError(`The aggregate "${name}" needs a whole arity, and a size of at least 1.`);
  const allStreamFunctions = Object.entries({ ...builtinStreamFunctions, ...streamFunctions });
  return {
    streamFunctions: new Map(allStreamFunctions.map(([name, definition]) => [name.toLowerCase(), definition])),
    scalars: new Map(Object.entries(functions).map(([name, definition]) => [name.toLowerCase(), toScalar(definition)])),
    aggregates: new Map(Object.entries(aggregates).map(([name, definition]) => [name.toLowerCase(), definition])),
  };
}
