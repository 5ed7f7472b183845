import { UserError } from '../../knowledge/model/user-error.js';
import * as q from '../../knowledge/site/quantities.js';
import type { Site } from '../../knowledge/site/schema.js';
import { suggest } from '../../knowledge/site/suggest.js';
import type { Operation, Parameter } from './operation.js';
import { namesIn } from './selection.js';

export type ParameterValue = string | number | boolean | readonly string[];

const MAX_PARAMETER_LENGTH = 10_000;

const quantities = { number: q.number, count: q.count, bytes: q.bytes, duration: q.duration, flag: q.flag };

/** The settings of `reconfigure` that are quantities; any other is passed on as written. */
export const settingTypes = new Map<string, 'bytes' | 'number'>([
  ['memory', 'bytes'],
  ['cores', 'number'],
]);

export const isQuantity = (type: Parameter['type']): type is keyof typeof quantities => type in quantities;

/** Throws a `UserError` that reads "what is wrong; what to do". */
export function readQuantity(type: keyof typeof quantities, text: string): number | boolean {
  const { data, error } = quantities[type].safeParse(text);
  if (error) throw new UserError(error.issues[0]!.message);
  return data;
}

/** Throws a `UserError` that reads "what is wrong; what to do". `isServer` also knows the members of pools. */
export function readParameter(
  site: Site,
  { type, min, max, choices }: Parameter,
  text: string,
  isServer = (name: string) => site.servers.has(name),
): ParameterValue {
  if (text.length > MAX_PARAMETER_LENGTH)
    throw new UserError(`it is longer than ${MAX_PARAMETER_LENGTH} characters; shorten it`);
  if (choices && !choices.includes(text)) throw new UserError(`"${text}" is not allowed; ${suggest(text, choices)}`);
  if (type === 'service' && !site.services.has(text)) {
    throw new UserError(`there is no service "${text}"; ${suggest(text, [...site.services.keys()])}`);
  }
  if (type === 'servers') {
    const patterns = text.split(/[\s,]+/).filter(Boolean);
    const unknown =
      patterns.length === 0
        ? ''
        : patterns.find((pattern) => namesIn(pattern).length === 0 || !namesIn(pattern).every(isServer));
    if (unknown !== undefined)
      throw new UserError(`"${unknown}" does not name known servers; write it like web01,web[05-08]`);
    return patterns.flatMap(namesIn);
  }
  if (!isQuantity(type)) return text;
  const value = readQuantity(type, text);
  if (min !== undefined && value < readQuantity(type, min))
    throw new UserError(`${text} is too small; give at least ${min}`);
  if (max !== undefined && value > readQuantity(type, max))
    throw new UserError(`${text} is too large; give at most ${max}`);
  return value;
}

/** Every parameter of a run, both as written and as a value. */
export function readParameters(
  site: Site,
  { parameters }: Operation,
  given: Readonly<Record<string, string>>,
  isServer: (name: string) => boolean,
): Map<string, { readonly text: string; readonly value: ParameterValue }> {
  const unknown = Object.keys(given).find((name) => !Object.hasOwn(parameters, name));
  if (unknown !== undefined)
    throw new UserError(`There is no parameter "${unknown}"; ${suggest(unknown, Object.keys(parameters))}`);
  return new Map(
    Object.entries(parameters).map(([name, parameter]) => {
      const text = Object.hasOwn(given, name) ? given[name] : parameter.default;
      if (text === undefined)
        throw new UserError(`The parameter ${name} has no value; give ${name}=… (${parameter.type}).`);
      try {
        return [name, { text, value: readParameter(site, parameter, text, isServer) }];
      } catch (error) {
        throw error instanceof UserError ? new UserError(`The parameter ${name}: ${error.message}.`) : error;
      }
    }),
  );
}
