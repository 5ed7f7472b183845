import type { Request, Response } from 'express';
import { z } from 'zod';
import { inputStreams, type InputStream } from '../../../knowledge/model/streams.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import { suggest } from '../../../knowledge/site/suggest.js';
import { messageBatch } from '../../../monitor/collectors.js';
import { declaredColumns } from '../../../monitor/files/columns.js';
import { alertmanagerWebhook, messagesFromAlerts } from '../../../monitor/receivers/alertmanager.js';
import { readBody } from '../../../monitor/receivers/body.js';
import type { Decoded } from '../../../monitor/receivers/remote-write.js';
import { readPostedRows } from '../../../monitor/receivers/rows.js';
import type { AppContext } from '../../context.js';
import { asStored, siteStreams, storedNameOf } from '../../streams/site-streams.js';
import { sendProblem } from '../problem.js';
import { defineRoute } from '../route.js';

const PROTOBUF = 'application/x-protobuf';
const otlpTypes = [PROTOBUF, 'application/json'];

const isJson = (request: Request): boolean => Boolean(request.get('content-type')?.includes('json'));

/** An empty message says that all was taken. */
const answerOtlp = (request: Request, response: Response): unknown =>
  isJson(request) ? {} : response.type(PROTOBUF).end();

async function logPoints({ intake }: AppContext, { batch, overLimit }: Decoded): Promise<void> {
  await intake.append('points', batch);
  if (overLimit > 0) {
    throw new UserError(`Too many series match: ${overLimit} were refused and the others kept. See /api/v1/telemetry.`);
  }
}

const MOST_SETTLED_KEYS = 50;

export const routes = [
  defineRoute({
    method: 'post',
    path: '/api/v1/streams/:name',
    role: 'ingest',
    summary:
      'Send rows of samples, classes, messages, deploys or a stream that the site declares; an Idempotency-Key makes a retry harmless',
    accepts: ['text/csv', 'application/x-ndjson'],
    query: z.strictObject({
      column: z
        .union([z.string(), z.array(z.string()).max(50)])
        .optional()
        .meta({ description: 'As --column' }),
      backfill: z
        .stringbool()
        .optional()
        .meta({ description: 'Past rows: kept and learned from, but raising nothing' }),
    }),
    async handle({ context, actor, params, query, request }) {
      const declared = siteStreams(context.site().source).own;
      const own = declared.get(storedNameOf(params.name));
      if (!own && !Object.hasOwn(inputStreams, params.name)) {
        const advice = suggest(params.name, [
          ...Object.keys(inputStreams),
          ...Array.from(declared.values(), ({ name }) => name),
        ]);
        throw new UserError(`There is no stream "${params.name}"; ${advice}`, 'missing');
      }
      const shape = own ? declaredColumns('stream', own.columns) : (params.name as InputStream);
      const body = await readBody(request);
      const { batch: rows, refused } = await readPostedRows(shape, body, [query.column ?? []].flat());
      const [stream, batch] = own
        ? [own.stored, asStored(own, rows)]
        : [params.name, context.collectors.withOwnNames(rows)];
      const settled = request.get('idempotency-settled')?.split(/\s*,\s*/, MOST_SETTLED_KEYS);
      const delivery = { key: request.get('idempotency-key'), settled, sender: actor.name, body };
      const { repeated } = await context.intake[query.backfill ? 'backfill' : 'append'](stream, batch, delivery);
      if (stream === 'samples' && !query.backfill) context.collectors.notePosted(batch);
      return { rows: batch.length, refused, repeated };
    },
  }),

  defineRoute({
    method: 'post',
    path: '/api/v1/write',
    role: 'ingest',
    summary: 'Prometheus remote write 1.0',
    accepts: [PROTOBUF],
    async handle({ context, request, response }) {
      // On 415, senders of version 2 and of VictoriaMetrics' own protocol can fall back.
      if (request.get('content-type')?.includes('write.v2') || request.get('content-encoding') === 'zstd') {
        return sendProblem(response, 415, 'Send remote write 1.0: a prometheus.WriteRequest, compressed with snappy.');
      }
      const body = await readBody(request, 'snappy');
      await logPoints(context, context.collectors.remoteWrite.decode(body, Date.now()));
    },
  }),

  defineRoute({
    method: 'post',
    path: '/v1/metrics',
    role: 'ingest',
    summary: 'OTLP/HTTP metrics',
    accepts: otlpTypes,
    async handle({ context, request, response }) {
      const decoder = await context.collectors.otlpMetrics();
      await logPoints(context, decoder.decode(await readBody(request), isJson(request), Date.now()));
      return answerOtlp(request, response);
    },
  }),

  defineRoute({
    method: 'post',
    path: '/v1/logs',
    role: 'ingest',
    summary: 'OTLP/HTTP logs, as messages',
    accepts: otlpTypes,
    async handle({ context, request, response }) {
      const { decodeOtlpLogs } = await import('../../../monitor/receivers/otlp-logs.js');
      const messages = decodeOtlpLogs(await readBody(request), isJson(request), Date.now());
      await context.intake.append('messages', messageBatch(messages));
      return answerOtlp(request, response);
    },
  }),

  defineRoute({
    method: 'post',
    path: '/api/v1/alertmanager',
    role: 'ingest',
    summary: "Alertmanager's webhook, as messages",
    body: alertmanagerWebhook,
    async handle({ context, body }) {
      await context.intake.append('messages', messageBatch(messagesFromAlerts(body, Date.now())));
    },
  }),
];
