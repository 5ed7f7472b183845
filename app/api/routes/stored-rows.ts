import { z } from 'zod';
import { valueAt } from '../../../analyze/cql/batch.js';
import { timesOf } from '../../../knowledge/history/arrange.js';
import type { History, HistoryQuery } from '../../../knowledge/history/history.js';
import { formatTime } from '../../../knowledge/model/format.js';
import { isSiteStream } from '../../../knowledge/model/streams.js';
import { HOUR_MS } from '../../../knowledge/model/time.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import { positiveDuration } from '../../../knowledge/site/quantities.js';
import { siteStreams, storedNameOf } from '../../streams/site-streams.js';
import { asPosted } from '../../streams/stored-text.js';
import { defineRoute, timeParameter } from '../route.js';
import { streamText } from '../stream-text.js';

const ROWS_A_PIECE = 2000;
const DEFAULT_SPAN_MS = HOUR_MS;

async function* jsonLines(history: History, query: HistoryQuery): AsyncGenerator<string> {
  for await (const batch of history.read(query)) {
    const times = timesOf(batch);
    const fields = Object.entries(batch.columns).flatMap(([name, column]) =>
      name === 'time' ? [] : [{ label: `,${JSON.stringify(name)}:`, column }],
    );
    let text = '';
    let stamp = '';
    for (let row = 0; row < batch.length; row++) {
      if (times[row] !== times[row - 1]) stamp = `{"time":"${formatTime(times[row]!)}"`;
      text += stamp;
      for (const { label, column } of fields) {
        const value = valueAt(column, row);
        if (value !== null) text += label + JSON.stringify(value);
      }
      text += '}\n';
      if ((row + 1) % ROWS_A_PIECE !== 0 && row + 1 < batch.length) continue;
      yield text;
      text = '';
    }
  }
}

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/streams/:name',
    role: 'viewer',
    summary: 'Stored rows in [from, to) as JSON Lines, by default the last hour; `step` gives means and peaks',
    query: z.object({
      from: timeParameter.optional(),
      to: timeParameter.optional(),
      key: z.union([z.string().transform((key) => [key]), z.array(z.string())]).optional(),
      step: positiveDuration.optional(),
    }),
    handle({ context, params, query, response }) {
      const to = query.to ?? Date.now() + 1;
      const rows = {
        stream: params.name,
        from: query.from ?? to - DEFAULT_SPAN_MS,
        to,
        keys: query.key,
        stepMs: query.step,
      };
      const own = siteStreams(context.site().source).own.get(storedNameOf(params.name));
      if (own && (query.key || query.step))
        throw new UserError(`"${own.name}" is the site's own stream, which has no key or step; leave them out.`);
      if (!own && isSiteStream(params.name))
        throw new UserError(`There is no stored stream "${params.name}".`, 'missing');
      const lines = own
        ? asPosted(own, context.history.read({ ...rows, stream: own.stored }))
        : jsonLines(context.history, rows);
      return streamText(response, 'application/x-ndjson', lines);
    },
  }),
];
