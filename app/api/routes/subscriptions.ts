import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { UserError } from '../../../knowledge/model/user-error.js';
import { duration } from '../../../knowledge/site/quantities.js';
import { lastPosition } from '../../../knowledge/store/results.js';
import { defineRoute, pageQuery, type Call, type Page } from '../route.js';
import { streamText } from '../stream-text.js';
import { deliver, feedsFor, findFeed, type Delivery, type Start } from '../subscription.js';

export interface FeedView {
  readonly name: string;
  /** Of its latest change. */
  readonly position: number;
}

const POLL_MS = 250;
const LONGEST_WAIT_MS = 60_000;
/** Proxies end a response that stays silent. */
const KEEP_ALIVE_MS = 15_000;

const start = z
  .string()
  .regex(/^(\d{1,15}|start|now)$/, 'give a position, "start" or "now"')
  .transform((text): Start => (text === 'start' || text === 'now' ? text : Number(text)));

type Subscribing = Call<'/:name', { limit: number }>;

/** Waits for a change. The token and the site are looked at anew each time, so a right that is withdrawn ends it. */
async function nextChanges(call: Subscribing, after: Start, waitMs: number): Promise<Delivery> {
  const { context, params, query, request, response } = call;
  for (const deadline = performance.now() + waitMs; ;) {
    const { actor } = (await context.access.identify(request)) ?? {};
    if (!actor) throw new UserError('The token is no longer valid.', 'unauthenticated');
    const feed = findFeed(actor, context.site().source, params.name);
    const delivery = await deliver(context.db, actor, feed, after, query.limit);
    if (delivery.items.length > 0) return delivery;
    if (delivery.next === after) {
      if (performance.now() >= deadline) return delivery;
      await sleep(POLL_MS);
      if (response.closed) return delivery;
    }
    after = delivery.next;
  }
}

async function* events(call: Subscribing, after: Start): AsyncGenerator<string> {
  for (let waitMs = 0; !call.response.closed; waitMs = KEEP_ALIVE_MS) {
    const { items, next } = await nextChanges(call, after, waitMs);
    const sent = items.map(({ position, json }) => `${position === null ? '' : `id: ${position}\n`}data: ${json}\n\n`);
    yield sent.join('') || `id: ${next}\n\n`;
    after = next;
  }
}

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/subscriptions',
    role: 'subscriber',
    summary: 'The published queries and stored tables that the caller may read',
    async handle({ context, actor }): Promise<Page<FeedView>> {
      const feeds = feedsFor(actor, context.site().source);
      const items = feeds.map(async ({ name }) => ({ name, position: await lastPosition(context.db, name) }));
      return { items: await Promise.all(items), next: null };
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/subscriptions/:name',
    role: 'subscriber',
    summary: 'The changes after a position: a page, which `wait` waits for, or server-sent events without end',
    query: z.object({
      after: start.prefault('start'),
      limit: pageQuery.limit.unwrap().default(1000),
      wait: duration.refine((ms) => ms <= LONGEST_WAIT_MS, 'wait a minute at most').default(0),
    }),
    async handle(call) {
      const { query, request, response } = call;
      if (request.accepts(['json', 'text/event-stream']) === 'text/event-stream') {
        const resumed = start.optional().safeParse(request.get('last-event-id'));
        if (!resumed.success) throw new UserError('The Last-Event-ID header must be a position.');
        response.set('X-Accel-Buffering', 'no');
        return streamText(response, 'text/event-stream', events(call, resumed.data ?? query.after));
      }
      const { items, next } = await nextChanges(call, query.after, query.wait);
      response.type('json').send(`{"items":[${items.map(({ json }) => json).join(',')}],"next":"${next}"}`);
    },
  }),
];
