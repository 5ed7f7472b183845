import type { Request, Response } from 'express';
import { z } from 'zod';
import type { Actor, Role } from '../../knowledge/model/actor.js';
import { parseTimeArgument } from '../cli/options.js';
import type { AppContext } from '../context.js';

type ParamsOf<Path extends string> = Path extends `${string}:${infer Name}/${infer Rest}`
  ? Name | ParamsOf<Rest>
  : Path extends `${string}:${infer Name}`
    ? Name
    : never;

export interface Call<Path extends string = string, Query = unknown, Body = unknown> {
  readonly context: AppContext;
  readonly actor: Actor;
  readonly params: Readonly<Record<ParamsOf<Path>, string>>;
  readonly query: Query;
  readonly body: Body;
  /** Unread, unless the route has a `body` schema. */
  readonly request: Request;
  readonly response: Response;
}

export interface Route<Path extends string = string, Query = unknown, Body = unknown> {
  readonly method: 'get' | 'post' | 'put' | 'delete';
  /** In express's form: `/api/v1/plans/:id`. */
  readonly path: Path;
  /** The role it takes; `anyone` needs no token, and `signed-in` any token or session. */
  readonly role: Role | 'anyone' | 'signed-in';
  readonly summary: string;
  readonly query?: z.ZodType<Query>;
  /** A JSON body. A request with none is read as `{}`. */
  readonly body?: z.ZodType<Body>;
  /** The media types that a route without a `body` schema reads by itself. */
  readonly accepts?: readonly string[];
  /** What it returns is sent as JSON; nothing means 204, unless it has begun the response. A `UserError` sets the status. */
  handle(call: Call<Path, Query, Body>): unknown;
}

const nothing = z.strictObject({});

/** A change refuses what it would not read: with `service` in the wrong place, it would apply to every service. */
export function defineRoute<Path extends string, Query = unknown, Body = unknown>(
  route: Route<Path, Query, Body>,
): Route {
  const isChange = route.method !== 'get' && route.role !== 'ingest';
  const strict = { query: isChange ? nothing : undefined, body: route.method === 'delete' ? nothing : undefined };
  return { ...strict, ...route } as unknown as Route;
}

export interface Page<Item> {
  readonly items: readonly Item[];
  /** Given as `after` to get the next page; null on the last. */
  readonly next: string | null;
}

/** Spread into a query schema. Read `limit + 1` items, and give them to `pageOf`. */
export const pageQuery = {
  limit: z.coerce.number().int().min(1).max(10_000).default(200),
  after: z.string().optional(),
};

export function pageOf<Item>(items: readonly Item[], limit: number, idOf: (item: Item) => string | number): Page<Item> {
  return { items: items.slice(0, limit), next: items.length > limit ? String(idOf(items[limit - 1]!)) : null };
}

/** ISO 8601, an epoch number, `now` or `now-1h`, as epoch milliseconds. */
export const timeParameter = z
  .string()
  .meta({ description: 'ISO 8601, an epoch number, now or now-1h' })
  .transform((text, context) => {
    // An unescaped + in a query string arrives as a space.
    const time = parseTimeArgument(text.replace(/(?<=:\d\d(?:\.\d+)?) (?=\d\d:?\d\d$)/, '+'));
    if (time === undefined)
      context.addIssue({ code: 'custom', message: `"${text}" is not a time; write it like 2027-01-18T09:00:00Z` });
    return time ?? z.NEVER;
  });
