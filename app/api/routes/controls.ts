import { z } from 'zod';
import { formatTime } from '../../../knowledge/model/format.js';
import type { Control } from '../../../knowledge/model/loop-state.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import { MAX_SERVERS } from '../../../knowledge/site/ranges.js';
import { storedShelf } from '../../../knowledge/store/shelves.js';
import { EVERYTHING, subjectOf } from '../../../workflows/loop/controls.js';
import { serverNames } from '../../../workflows/loop/server-names.js';
import type { AppContext } from '../../context.js';
import { comment, timeSpan } from '../fields.js';
import { optionalTime } from '../plan-view.js';
import { defineRoute, timeParameter, type Page } from '../route.js';

type Viewed<Of> = Of extends Control
  ? Omit<Of, 'since' | 'until'> & { readonly subject: string; readonly since: string; readonly until?: string }
  : never;
export type ControlView = Viewed<Control>;

async function controlsInForce({ db }: AppContext): Promise<Page<ControlView>> {
  const controls = [...(await storedShelf(db, 'controls').all()).values()].filter(
    ({ until = Infinity }) => until > Date.now(),
  );
  const items = controls.map((control) => ({
    ...control,
    subject: subjectOf(control),
    since: formatTime(control.since),
    until: optionalTime(control.until),
  }));
  return { items, next: null };
}

const lasting = { for: timeSpan.optional(), until: timeParameter.optional(), reason: comment };

function endOf(body: { readonly for?: number; readonly until?: number }): number | undefined {
  if (body.for !== undefined && body.until !== undefined) throw new UserError('Give "for" or "until", not both.');
  if (body.for === 0) throw new UserError('"for" is zero; give a duration such as 2h.');
  return body.for === undefined ? body.until : Date.now() + body.for;
}

const servers = z
  .array(z.string().max(300))
  .min(1)
  .max(10_000)
  .meta({ description: 'names, or ranges like web[01-04]' });

// Every change answers with the controls that are then in force.
export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/controls',
    role: 'viewer',
    summary: 'The freezes, holds, maintenance, breakers and quieted proposals in force',
    handle: ({ context }) => controlsInForce(context),
  }),
  defineRoute({
    method: 'put',
    path: '/api/v1/freeze',
    role: 'operator',
    summary: 'Stop every change, in one service or in all',
    body: z.strictObject({ service: z.string().optional(), allowGrowth: z.boolean().optional(), ...lasting }),
    async handle({ context, actor, body }) {
      const { service, allowGrowth, reason } = body;
      await context.operations.commands.setControls(actor, [
        { kind: 'freeze', service, allowGrowth, by: actor.name, reason, until: endOf(body) },
      ]);
      return controlsInForce(context);
    },
  }),
  defineRoute({
    method: 'delete',
    path: '/api/v1/freeze',
    role: 'operator',
    summary: "Lift the site's freeze, or one service's",
    query: z.strictObject({ service: z.string().optional(), reason: comment }),
    async handle({ context, actor, query }) {
      await context.operations.commands.clearControls(actor, 'freeze', [query.service ?? EVERYTHING], query.reason);
      return controlsInForce(context);
    },
  }),
  defineRoute({
    method: 'put',
    path: '/api/v1/holds/:service',
    role: 'operator',
    summary: 'Keep at least this many servers serving, for a time',
    body: z.strictObject({ servers: z.number().int().min(1).max(MAX_SERVERS), ...lasting }),
    async handle({ context, actor, params, body }) {
      const until = endOf(body);
      if (until === undefined) throw new UserError('A hold ends by itself; give "for", such as 2h, or "until".');
      await context.operations.commands.setControls(actor, [
        { kind: 'hold', service: params.service, servers: body.servers, by: actor.name, reason: body.reason, until },
      ]);
      return controlsInForce(context);
    },
  }),
  defineRoute({
    method: 'delete',
    path: '/api/v1/holds/:service',
    role: 'operator',
    summary: 'Release a hold early',
    query: z.strictObject({ reason: comment }),
    async handle({ context, actor, params, query }) {
      await context.operations.commands.clearControls(actor, 'hold', [params.service], query.reason);
      return controlsInForce(context);
    },
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/maintenance',
    role: 'operator',
    summary: 'Have Headroom neither change these servers nor count on them',
    body: z.strictObject({ servers, ...lasting }),
    async handle({ context, actor, body }) {
      const terms = { kind: 'maintenance', by: actor.name, reason: body.reason, until: endOf(body) } as const;
      await context.operations.commands.setControls(
        actor,
        serverNames(body.servers).map((server) => ({ ...terms, server })),
      );
      return controlsInForce(context);
    },
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/maintenance/end',
    role: 'operator',
    summary: 'Give servers back to Headroom',
    body: z.strictObject({ servers, reason: comment }),
    async handle({ context, actor, body }) {
      await context.operations.commands.clearControls(actor, 'maintenance', serverNames(body.servers), body.reason);
      return controlsInForce(context);
    },
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/breakers/:service/reset',
    role: 'operator',
    summary: 'Let Headroom act on a service again',
    body: z.strictObject({ reason: comment }),
    async handle({ context, actor, params, body }) {
      await context.operations.commands.resetBreaker(actor, params.service, body.reason);
      return controlsInForce(context);
    },
  }),
  defineRoute({
    method: 'delete',
    path: '/api/v1/quiets/:operation',
    role: 'operator',
    summary: 'Let a rejected proposal be made again now',
    query: z.strictObject({ service: z.string().optional(), reason: comment }),
    async handle({ context, actor, params, query }) {
      await context.operations.commands.clearControls(
        actor,
        'quiet',
        [`${params.operation} ${query.service ?? EVERYTHING}`],
        query.reason,
      );
      return controlsInForce(context);
    },
  }),
];
