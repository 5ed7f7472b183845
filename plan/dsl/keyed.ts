import { z } from 'zod';
import { isMapping } from '../../knowledge/site/documents.js';
import { validate } from '../../knowledge/site/issues.js';
import { suggest } from '../../knowledge/site/suggest.js';

/**
 * A union of mappings, each known by one key: `{ drain: … }` or `{ notify: … }`. The first key of `forms` that a value
 * has picks its form, so a fault is reported against the form that the writer meant.
 */
export function keyed<Forms extends Record<string, z.ZodType>>(
  what: string,
  forms: Forms,
): z.ZodType<z.output<Forms[keyof Forms]>> {
  const names = Object.keys(forms);
  const schema = z.unknown().transform((value, context) => {
    const refuse = (message: string, path: readonly PropertyKey[] = []): never => {
      context.addIssue({ code: 'custom', message, path: [...path] });
      return z.NEVER;
    };
    const name = isMapping(value) ? names.find((key) => key in value) : names.find((key) => key === value);
    if (name === undefined) {
      const given = isMapping(value) ? Object.keys(value)[0] : value;
      if (typeof given !== 'string') return refuse(`expected ${what}, with a value; write one of ${names.join(', ')}`);
      return refuse(`"${given}" is not ${what}; ${suggest(given, names)}`, isMapping(value) ? [given] : []);
    }
    const { value: parsed, faults } = validate(forms[name]!, value);
    for (const { message, path } of faults) refuse(message, path);
    return parsed as z.output<Forms[keyof Forms]>;
  });
  keyedForms.set(schema, Object.values(forms));
  return schema;
}

/** For the JSON Schema, which shows each keyed union as a plain one. */
export const keyedForms = new WeakMap<object, readonly z.ZodType[]>();
