import { CqlError, suggestName } from '../error.js';
import type { StreamCall } from '../language/ast.js';
import { canonicalText } from '../language/parse.js';
import type { StreamFunctionCall, StreamFunctionDefinition, ValueOf } from '../stream-functions/definition.js';
import type { ColumnType } from '../types.js';
import { bind, coerce, inScope, type Library } from './bind-expression.js';
import type { Bound } from './bind-matching.js';
import { isStream, type Plan } from './plan.js';
import { sameName } from './scope.js';
import { describe, field, type Term } from './term.js';

const columnType = ({ type }: Term): ColumnType => (type === 'null' ? 'double' : type);

export function findStreamFunction({ name }: StreamCall, { streamFunctions }: Library): StreamFunctionDefinition {
  const definition = streamFunctions.get(name.text.toLowerCase());
  if (definition) return definition;
  throw new CqlError(
    name.span,
    `there is no stream function "${name.text}"`,
    suggestName(name.text, [...streamFunctions.keys()]),
  );
}

/** `inputs` are the call's streams, already bound. */
export function bindStreamFunction(
  call: StreamCall,
  inputs: readonly Bound[],
  library: Library,
): { plan: Plan; names: string[] } {
  const definition = findStreamFunction(call, library);
  const title = call.name.text.toUpperCase();
  if (inputs.length !== definition.inputs)
    throw new CqlError(
      call.span,
      `${title} takes ${definition.inputs} stream(s), not ${inputs.length}`,
      'write settings as name => value',
    );
  call.inputs.forEach(({ span, window }, index) => {
    if (window || !isStream(inputs[index]!.plan))
      throw new CqlError(
        span,
        `${title} needs a stream here`,
        window ? 'remove the window' : 'wrap it in ISTREAM(SELECT …)',
      );
  });

  const asked = new Set<string>();
  const given = (name: string): StreamCall['named'][number] | undefined => {
    asked.add(name.toLowerCase());
    return call.named.find((argument) => sameName(argument.name.text, name));
  };
  const fail: StreamFunctionCall['fail'] = (name, reason, suggestion) => {
    throw new CqlError((name === undefined ? undefined : given(name)?.value.span) ?? call.span, reason, suggestion);
  };
  const termOf = (name: string, input: number, type: ColumnType | undefined): Term => {
    const { value } = given(name) ?? fail(undefined, `${title} needs "${name}"`, `add ${name} => …`);
    const term = bind(value, library, inScope(inputs[input]!.scope));
    return type ? coerce(term, type, value.span) : term;
  };
  const terms = inputs.map(({ plan }) => [...plan.fields]);
  const settings: unknown[] = [];
  const planned = definition.plan({
    inputs: inputs.map(({ scope }) => scope.columns.map(({ name, term }) => ({ name, type: columnType(term) }))),
    has: (name) => given(name) !== undefined,
    written(argument) {
      const node = typeof argument === 'number' ? call.inputs[argument]?.source : given(argument)?.value;
      const text = node && canonicalText(node);
      settings.push([argument, text]);
      return text;
    },
    constant(name, type, fallback) {
      if (fallback !== undefined && !given(name)) return fallback;
      const term = termOf(name, 0, type);
      const value = term.kind === 'constant' ? term.value : null;
      if (value === null) fail(name, `"${name}" must be a constant`, 'write its value here');
      if (type === 'integer' && !Number.isInteger(value)) fail(name, `"${name}" must be a whole number`, 'round it');
      settings.push([name, value]);
      return value as ValueOf<typeof type>;
    },
    expression(name, { input = 0, type } = {}) {
      const term = termOf(name, input, type);
      settings.push([name, input, term]);
      return {
        name: term.kind === 'field' ? describe(term) : name,
        type: columnType(term),
        index: terms[input]!.push(term) - 1,
      };
    },
    fail,
  });
  call.named.forEach(({ name }, index) => {
    if (!asked.has(name.text.toLowerCase()))
      throw new CqlError(name.span, `${title} has no argument "${name.text}"`, suggestName(name.text, [...asked]));
    if (call.named.slice(0, index).some((earlier) => sameName(earlier.name.text, name.text)))
      throw new CqlError(name.span, `"${name.text}" is given twice`, 'remove one');
  });

  const identity = [title, settings, inputs.map(({ scope }) => scope.columns.map(({ name }) => name))];
  const fields = planned.columns.map(({ name, type }, index) => field(index, type, name));
  return {
    plan: { kind: 'apply', title, identity, planned, inputs: inputs.map(({ plan }) => plan), terms, fields },
    names: planned.columns.map(({ name }) => name),
  };
}
