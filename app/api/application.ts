import { promisify } from 'node:util';
import express, { type Express, type NextFunction, type Request, type Response } from 'express';
import type { z } from 'zod';
import { hasRole, type Actor } from '../../knowledge/model/actor.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { hasCsrfToken } from '../auth/access.js';
import type { AppContext } from '../context.js';
import { consoleFiles } from './console-files.js';
import { newApplication } from './messages.js';
import { openApiDocument } from './openapi.js';
import { problemOf, sendProblem } from './problem.js';
import { defineRoute, type Route } from './route.js';

const nobody: Actor = { name: 'nobody', roles: [] };
const readJson = promisify(express.json({ limit: '4mb', type: () => true }));

async function admit(route: Route, request: Request, { access }: AppContext): Promise<Actor> {
  if (route.role === 'anyone') return nobody;
  const identity = await access.identify(request);
  if (!identity)
    throw new UserError('Send a valid token as "Authorization: Bearer TOKEN", or sign in.', 'unauthenticated');
  const { actor, csrfToken } = identity;
  if (csrfToken && route.method !== 'get' && !hasCsrfToken(request, csrfToken)) {
    throw new UserError('The X-CSRF-Token header is missing or wrong; reload the page.', 'forbidden');
  }
  if (route.role !== 'signed-in' && !hasRole(actor, route.role)) {
    throw new UserError(
      `This takes the ${route.role} role, and ${actor.name} has ${actor.roles.join(', ')}.`,
      'forbidden',
    );
  }
  return actor;
}

function parsed(schema: z.ZodType, value: unknown, what: string): unknown {
  const result = schema.safeParse(value, {
    error: (issue) => (issue.input === undefined ? 'it is missing' : undefined),
  });
  if (result.success) return result.data;
  const faults = result.error.issues
    .slice(0, 10)
    .map(({ path, message }) => `${path.length > 0 ? `"${path.join('.')}" in the` : 'The'} ${what}: ${message}`);
  throw new UserError(`${faults.join('. ')}.`);
}

async function serve(route: Route, context: AppContext, request: Request, response: Response): Promise<void> {
  const actor = await admit(route, request, context);
  const query = route.query && parsed(route.query, request.query, 'query');
  if (route.body) await readJson(request, response);
  const body = route.body && parsed(route.body, request.body ?? {}, 'body');
  const result = await route.handle({ context, actor, params: request.params, query, body, request, response });
  if (response.headersSent) return;
  if (result === undefined) response.status(response.statusCode === 200 ? 204 : response.statusCode).end();
  else response.json(result);
}

const safeHeaders = new Map([
  ['Content-Security-Policy', "default-src 'none'; frame-ancestors 'none'"],
  ['X-Content-Type-Options', 'nosniff'],
  ['Referrer-Policy', 'no-referrer'],
  ['Cache-Control', 'no-store'],
]);

export function createApplication(context: AppContext, served: readonly Route[]): Express {
  const openApi = defineRoute({
    method: 'get',
    path: '/api/v1/openapi.json',
    role: 'viewer',
    summary: 'This description of the API',
    handle: () => openApiDocument(routes),
  });
  // Express tries routes in turn, so those that take the most requests come first; then fixed paths before patterns.
  const rank = ({ role, path }: Route): number => (role === 'ingest' ? 0 : 2) + Number(path.includes(':'));
  const routes: Route[] = [...served, openApi].sort((a, b) => rank(a) - rank(b));

  const application = newApplication().disable('x-powered-by').disable('etag');
  application.use((_request, response, next) => {
    response.setHeaders(safeHeaders);
    next();
  });
  for (const route of routes)
    application[route.method](route.path, (request, response) => serve(route, context, request, response));
  application.use(consoleFiles());
  application.use(({ method, path }, response) =>
    sendProblem(response, 404, `There is no ${method} ${path}; /api/v1/openapi.json lists the routes.`),
  );
  application.use((error: unknown, request: Request, response: Response, _next: NextFunction) => {
    const problem = problemOf(error);
    if (!problem && !response.destroyed) context.logger.error({ err: error, path: request.path }, 'A request failed');
    // A reply that has begun can only be cut short, so that it is not taken for a whole one.
    if (response.headersSent) return void response.destroy();
    sendProblem(
      response,
      problem?.status ?? 500,
      problem?.detail ?? 'Headroom failed to answer; its log has the cause.',
    );
  });
  return application;
}
