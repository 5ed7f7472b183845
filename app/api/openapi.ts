import { z } from 'zod';
import type { Route } from './route.js';

const jsonSchema = (schema: z.ZodType): z.core.JSONSchema.BaseSchema =>
  z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });

function operationOf(route: Route): object {
  const query = route.query && jsonSchema(route.query);
  const parameters = [
    ...[...route.path.matchAll(/:(\w+)/g)].map(([, name]) => ({
      name,
      in: 'path',
      required: true,
      schema: { type: 'string' },
    })),
    ...Object.entries(query?.properties ?? {}).map(([name, schema]) => ({
      name,
      in: 'query',
      required: query?.required?.includes(name) ?? false,
      schema,
    })),
  ];
  const content = route.body
    ? { 'application/json': { schema: jsonSchema(route.body) } }
    : route.accepts && Object.fromEntries(route.accepts.map((type) => [type, {}]));
  return {
    summary: route.summary,
    'x-role': route.role,
    security: route.role === 'anyone' ? [] : [{ token: [] }],
    parameters,
    requestBody: route.method === 'delete' ? undefined : content && { content },
    responses: {
      '2XX': { description: 'Done' },
      default: { description: 'Refused', content: { 'application/problem+json': {} } },
    },
  };
}

export function openApiDocument(routes: readonly Route[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) (paths[route.path.replace(/:(\w+)/g, '{$1}')] ??= {})[route.method] = operationOf(route);
  return {
    openapi: '3.1.0',
    info: { title: 'Headroom', version: '1' },
    paths,
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  };
}
