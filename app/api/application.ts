import type { RequestListener } from 'node:http';
import { promisify } from 'node:util';
import express, { type NextFunction, type Request, type Response } from 'express';
import type { z } from 'zod';
import { hasRole, type Actor, type Role } from '../../knowledge/model/actor.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { hasCsrfToken, type Identity } from '../auth/access.js';
import type { AppContext } from '../context.js';
import { consoleFiles } from './console-files.js';
import { newApplication } from './messages.js';
import { openApiDocument } from './openapi.js';
import { problemOf, sendProblem } from './problem.js';
import { defineRoute, type Route } from './route.js';

const nobody: Actor = { name: 'nobody', roles: [] };
const readJson = promisify(express.json({ limit: '4mb', type: () => true }));

function admit(role: Role | 'signed-in', request: Request, identity: Identity | undefined): Actor {
  if (!identity)
    throw new UserError('Send a valid token as "Authorization: Bearer TOKEN", or sign in.', 'unauthenticated');
  const { actor, csrfToken } = identity;
  if (csrfToken && !['GET', 'HEAD'].includes(request.method) && !hasCsrfToken(request, csrfToken)) {
    throw new UserError('The X-CSRF-Token header is missing or wrong; reload the page.', 'forbidden');
  }
  if (role !== 'signed-in' && !hasRole(actor, role)) {
    throw new UserError(`This takes the ${role} role, and ${actor.name} has ${actor.roles.join(', ')}.`, 'forbidden');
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
  const actor = route.role === 'anyone' ? nobody : admit(route.role, request, await context.access.identify(request));
  const query = route.query && parsed(route.query, request.query, 'query');
  if (route.body) await readJson(request, response);
  const body = route.body && parsed(route.body, request.body ?? {}, 'body');
  const result = await route.handle({ context, actor, params: request.params, query, body, request, response });
  if (response.headersSent) return;
  if (result === undefined) response.status(response.statusCode === 200 ? 204 : response.statusCode).end();
  else response.setHeader('Content-Type', 'application/json; charset=utf-8').end(JSON.stringify(result));
}

function fail({ logger }: AppContext, error: unknown, request: Request, response: Response): void {
  const problem = problemOf(error);
  if (!problem && !response.destroyed) logger.error({ err: error, path: request.path }, 'A request failed');
  // A reply that has begun can only be cut short, so that it is not taken for a whole one.
  if (response.headersSent) return void response.destroy();
  sendProblem(response, problem?.status ?? 500, problem?.detail ?? 'Headroom failed to answer; its log has the cause.');
}

/** The routes that agents and collectors post to. Express's router would be a fifth of such a request's work. */
const intakeRoutes = (routes: readonly Route[]): { route: Route; address: RegExp }[] =>
  routes
    .filter(({ role, method }) => role === 'ingest' && method === 'post')
    .map((route) => ({ route, address: new RegExp(`^${route.path.replace(/:(\w+)/g, '(?<$1>\\w+)')}$`) }));

const safeHeaders = new Map([
  ['Content-Security-Policy', "default-src 'none'; frame-ancestors 'none'"],
  ['X-Content-Type-Options', 'nosniff'],
  ['Referrer-Policy', 'no-referrer'],
  ['Cache-Control', 'no-store'],
]);

export function createApplication(context: AppContext, served: readonly Route[]): RequestListener {
  const openApi = defineRoute({
    method: 'get',
    path: '/api/v1/openapi.json',
    role: 'viewer',
    summary: 'This description of the API',
    handle: () => openApiDocument(routes),
  });
  // Express tries routes in turn, so fixed paths come before patterns.
  const routes: Route[] = [...served, openApi].sort(
    (a, b) => Number(a.path.includes(':')) - Number(b.path.includes(':')),
  );

  const application = newApplication().disable('x-powered-by').disable('etag');
  for (const route of routes)
    application[route.method](route.path, (request, response) => serve(route, context, request, response));
  application.use(consoleFiles());
  application.use(({ method, path }, response) =>
    sendProblem(response, 404, `There is no ${method} ${path}; /api/v1/openapi.json lists the routes.`),
  );
  application.use((error: unknown, request: Request, response: Response, _next: NextFunction) =>
    fail(context, error, request, response),
  );

  const direct = intakeRoutes(routes);
  return (message, reply) => {
    const [request, response] = [message as Request, reply as Response];
    response.setHeaders(safeHeaders);
    const found = request.method === 'POST' && direct.find(({ address }) => address.test(request.url));
    if (!found) return void application(request, response);
    request.params = found.address.exec(request.url)!.groups ?? {};
    context.intake.beforeNextCommit(() => {
      serve(found.route, context, request, response).catch((error: unknown) => fail(context, error, request, response));
    });
  };
}
