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

/** The JSON Schema of one file of a site, for editors. */
export function siteJsonSchema(part: SitePart): JsonSchema {
  const definitions = new Map<object, { name: string; schema?: JsonSchema }>();
  const referenceTo = (form: z.ZodType): JsonSchema => {
    if (!definitions.has(form)) {
      const entry: { name: string; schema?: JsonSchema } = { name: `form${definitions.size + 1}` };
      definitions.set(form, entry);
      entry.schema = convert(form);
    }
    return { $ref: `#/definitions/${definitions.get(form)!.name}` };
  };
  const convert = (root: z.ZodType): JsonSchema => {
    const { $schema: _dialect, ...schema } = z.toJSONSchema(root, {
      io: 'input',
      target: 'draft-7',
      unrepresentable: 'any',
      override({ zodSchema, jsonSchema }) {
        const forms = keyedForms.get(zodSchema);
        if (forms) jsonSchema.anyOf = forms.map(referenceTo);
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
    ...site,
    definitions: Object.fromEntries(Array.from(definitions.values(), ({ name, schema }) => [name, schema])),
  };
}
