import { z } from 'zod';
import { isMapping } from '../knowledge/site/documents.js';
import { siteSchemas } from '../knowledge/site/parse.js';
import type { SitePart } from '../knowledge/site/schema.js';
import { keyedForms } from './dsl/keyed.js';

type JsonSchema = Record<string, unknown>;

/** Headroom reads every scalar as text, but an editor's YAML parser makes numbers and booleans of them. */
const anyScalar = ['string', 'number', 'boolean'];

/** Files and server entries merge, so a key that is required in the end may be absent from any one of them. */
function allowParts(schema: unknown): void {
  if (isMapping(schema)) delete schema.required;
}

const SHARED_FROM_LENGTH = 200;

/** Each large part that occurs more than once becomes a definition. */
function withSharedParts(root: JsonSchema): JsonSchema {
  const isPart = (key: string, value: unknown): value is JsonSchema => key !== 'properties' && isMapping(value);
  const uses = new Map<string, number>();
  JSON.stringify(root, (key, value) => {
    const text = isPart(key, value) ? JSON.stringify(value) : '';
    if (text.length < SHARED_FROM_LENGTH) return value;
    uses.set(text, (uses.get(text) ?? 0) + 1);
    return uses.get(text) === 1 ? value : undefined;
  });
  const names = new Map<string, string>();
  const definitions: JsonSchema = {};
  const share = (schema: JsonSchema): JsonSchema =>
    JSON.parse(
      JSON.stringify(schema, (key, value) => {
        const text = value !== schema && isPart(key, value) ? JSON.stringify(value) : '';
        if ((uses.get(text) ?? 0) < 2) return value;
        if (!names.has(text)) definitions[names.set(text, `part${names.size + 1}`).get(text)!] = share(value);
        return { $ref: `#/definitions/${names.get(text)}` };
      }),
    );
  return { ...share(root), definitions };
}

/** The JSON Schema of one file of a site, for editors. */
export function siteJsonSchema(part: SitePart): JsonSchema {
  const convert = (root: z.ZodType): JsonSchema => {
    const { $schema: _dialect, ...schema } = z.toJSONSchema(root, {
      io: 'input',
      target: 'draft-7',
      unrepresentable: 'any',
      override({ zodSchema, jsonSchema }) {
        const forms = keyedForms.get(zodSchema);
        if (forms) jsonSchema.anyOf = forms.map(convert);
        if (jsonSchema.type === 'string' && !jsonSchema.enum && jsonSchema.const === undefined)
          Object.assign(jsonSchema, { type: anyScalar });
        // Editors match patterns without Unicode classes, and defaults are held in milliseconds and bytes.
        if (jsonSchema.pattern?.includes('\\p{')) delete jsonSchema.pattern;
        if (typeof jsonSchema.default !== 'string') delete jsonSchema.default;
      },
    });
    return schema;
  };

  const schemas = siteSchemas(part);
  const site = convert(schemas.site) as JsonSchema & { properties: Record<string, JsonSchema> };
  const server = convert(schemas.server) as JsonSchema & { properties: Record<string, JsonSchema> };
  const { power = {}, watts } = server.properties;
  [server, watts, ...((power.oneOf ?? power.anyOf ?? []) as unknown[])].forEach(allowParts);
  if (power.oneOf) server.properties.power = { anyOf: power.oneOf };
  site.properties.servers = {
    type: 'object',
    description: 'by name, or by a range like web[01-40]',
    additionalProperties: server,
  };
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'A file of a Headroom site',
    ...withSharedParts(site),
  };
}
