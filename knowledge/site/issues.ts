import type { z } from 'zod';
import { isMapping } from './documents.js';
import type { SitePath } from './schema.js';
import { suggest } from './suggest.js';

export interface PathFault {
  readonly path: SitePath;
  readonly message: string;
}

const shapeNames: Record<string, string> = {
  object: 'a mapping',
  record: 'a mapping',
  array: 'a list',
  string: 'one value',
};
const shapeOf = (value: unknown): string =>
  Array.isArray(value) ? 'a list' : isMapping(value) ? 'a mapping' : `"${value}"`;

// Only while an issue is being made does zod say which schema raised it, so the valid keys are noted then.
const validKeys = new WeakMap<object, readonly string[]>();

const wordIssue: z.core.$ZodErrorMap = (issue) => {
  const key = issue.path?.at(-1);
  if (issue.input === undefined) return `"${String(key)}" is missing; add it`;
  switch (issue.code) {
    case 'unrecognized_keys':
      validKeys.set(issue.keys, Object.keys((issue.inst as z.ZodObject).shape));
      return undefined;
    case 'invalid_type': {
      const expected = shapeNames[issue.expected] ?? issue.expected;
      return `found ${shapeOf(issue.input)}; write ${expected} here`;
    }
    case 'invalid_value':
      return `${shapeOf(issue.input)} is not allowed here; ${suggest(String(issue.input), issue.values.map(String))}`;
    case 'invalid_union': {
      if (typeof issue.discriminator !== 'string') return undefined;
      const given = (issue.input as Record<string, unknown>)[issue.discriminator];
      const choices = [...((issue.inst as z.ZodType)._zod.propValues?.[issue.discriminator] ?? [])].map(String);
      if (given === undefined) return `"${issue.discriminator}" is missing; add one of ${choices.join(', ')}`;
      return `there is no ${issue.discriminator} ${shapeOf(given)}; ${suggest(String(given), choices)}`;
    }
    default:
      return undefined;
  }
};

/** How badly a union's branch fits: a wrong shape is worst, then unknown keys that resemble none of its own. */
function misfit(issues: readonly z.core.$ZodIssue[]): number {
  const cost = (issue: z.core.$ZodIssue): number => {
    if (issue.path.length > 0) return 1;
    if (issue.code === 'invalid_union') return Math.min(1000, ...issue.errors.map(misfit));
    if (issue.code === 'invalid_type') return 1000;
    if (issue.code === 'invalid_value') return 500;
    if (issue.code !== 'unrecognized_keys') return 1;
    const isMisspelt = (key: string): boolean => suggest(key, validKeys.get(issue.keys) ?? []).startsWith('did');
    return issue.keys.reduce((sum, key) => sum + (isMisspelt(key) ? 10 : 30), 0);
  };
  return issues.reduce((sum, issue) => sum + cost(issue), 0);
}

function explain(issue: z.core.$ZodIssue, under: SitePath): PathFault[] {
  const path = [...under, ...(issue.path as SitePath)];
  if (issue.code === 'unrecognized_keys') {
    const choices = validKeys.get(issue.keys) ?? [];
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: `unknown key "${key}"; ${suggest(key, choices)}`,
    }));
  }
  if (issue.code === 'invalid_key') return issue.issues.flatMap((inner) => explain(inner, path));
  if (issue.code === 'invalid_union' && issue.errors.length > 0 && issue.message === 'Invalid input') {
    const [best] = [...issue.errors].sort((a, b) => misfit(a) - misfit(b));
    return best!.flatMap((inner) => explain(inner, path));
  }
  return [{ path, message: issue.message }];
}

/** Parses a value; each fault says where, what is wrong and what to do. */
export function validate<T>(
  schema: z.ZodType<T>,
  value: unknown,
  under: SitePath = [],
): { value?: T; faults: PathFault[] } {
  // Most of a site's schemas are used once, which does not repay compiling them.
  const result = schema.safeParse(value, { error: wordIssue, jitless: true });
  if (result.success) return { value: result.data, faults: [] };
  return { faults: result.error.issues.flatMap((issue) => explain(issue, under)) };
}
