import type { Completion, CompletionSource } from '@codemirror/autocomplete';

/** The parts of JSON Schema that completion reads. */
export interface Schema {
  readonly $ref?: string;
  readonly definitions?: Readonly<Record<string, Schema>>;
  readonly description?: string;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly items?: Schema;
  readonly anyOf?: readonly Schema[];
  readonly oneOf?: readonly Schema[];
  readonly allOf?: readonly Schema[];
  readonly enum?: readonly unknown[];
  readonly const?: unknown;
}

interface Position {
  /** The keys that lead to the cursor. Lists add nothing. */
  readonly keys: readonly string[];
  readonly wants: 'key' | 'value';
}

const indentOf = (line: string): number => /^[\s-]*/.exec(line)![0].length;

/** Read from indentation and brackets, since a file that is being typed seldom parses. */
export function positionAfter(text: string): Position {
  const lines = text.split('\n');
  const current = lines.pop()!;
  const keys: string[] = [];
  let indent = indentOf(current);
  for (const line of lines.reverse()) {
    const key = /^[\s-]*([^\s#][^#]*?):(\s|$)/.exec(line)?.[1];
    if (key === undefined || indentOf(line) >= indent) continue;
    keys.unshift(key);
    indent = indentOf(line);
  }
  const nesting: { key?: string; isList?: boolean }[] = [{}];
  for (const [token, key] of current.slice(indentOf(current)).matchAll(/"[^"]*"|'[^']*'|([^\s{}[\],]+):\s|[{}[\],]/g)) {
    if (key !== undefined) nesting.at(-1)!.key = key;
    else if (token === '{' || token === '[') nesting.push({ isList: token === '[' });
    else if (nesting.length > 1 && token === ',') nesting.at(-1)!.key = undefined;
    else if (nesting.length > 1 && (token === '}' || token === ']')) nesting.pop();
  }
  const { key, isList } = nesting.at(-1)!;
  return { keys: [...keys, ...nesting.flatMap((level) => level.key ?? [])], wants: key || isList ? 'value' : 'key' };
}

function alternatives(schema: Schema, root: Schema, seen = new Set<Schema>()): Schema[] {
  if (seen.has(schema)) return [];
  seen.add(schema);
  const referred = schema.$ref === undefined ? undefined : root.definitions?.[schema.$ref.split('/').at(-1)!];
  const inner = [referred, schema.items, schema.anyOf, schema.oneOf, schema.allOf].flatMap((part) => part ?? []);
  return [schema, ...inner.flatMap((part) => alternatives(part, root, seen))];
}

function under({ properties, additionalProperties }: Schema, key: string): Schema[] {
  if (properties && Object.hasOwn(properties, key)) return [properties[key]!];
  return typeof additionalProperties === 'object' ? [additionalProperties] : [];
}

/** `names` holds the site's own names, by the key that takes them, such as `service`. */
export function suggestions(
  root: Schema,
  names: Readonly<Record<string, readonly string[]>>,
  { keys, wants }: Position,
): Completion[] {
  const here = keys.reduce(
    (schemas, key) => schemas.flatMap((schema) => under(schema, key)).flatMap((schema) => alternatives(schema, root)),
    alternatives(root, root),
  );
  const ownNames = Object.entries(names).flatMap(([key, values]) => (key === keys.at(-1) ? values : []));
  const found: Completion[] =
    wants === 'key'
      ? here
          .flatMap((schema) => Object.entries(schema.properties ?? {}))
          .map(([label, { description }]) => ({ label, apply: `${label}: `, info: description }))
      : [...ownNames, ...here.flatMap((schema) => schema.enum ?? schema.const ?? [])].map((value) => ({
          label: String(value),
        }));
  return [...new Map(found.map((option) => [option.label, option])).values()];
}

export const yamlCompletion =
  (schema: Schema, names: Readonly<Record<string, readonly string[]>>): CompletionSource =>
  (context) => {
    const word = context.matchBefore(/\w[\w-]*/);
    if ((!word && !context.explicit) || context.matchBefore(/(^|\s)#.*/)) return null;
    const from = word?.from ?? context.pos;
    return {
      from,
      options: suggestions(schema, names, positionAfter(context.state.sliceDoc(0, from))),
      validFor: /^[\w-]*$/,
    };
  };
