import { z } from 'zod';
import { capacityQueries } from '../../../analyze/capacity/queries.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import { readQueryReports } from '../../analysis/query-rates.js';
import { JobQueue } from '../../reports/job-queue.js';
import { defineRoute, timeParameter } from '../route.js';

const MOST_CHARACTERS = 100_000;
const previews = new JobQueue({ longestMs: 20_000, heapMb: 512 });

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/queries',
    role: 'viewer',
    summary: 'The running queries, generated and the site’s own, with their rate and memory',
    handle: async ({ context }) => ({ items: await readQueryReports(context.db), next: null }),
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/queries/preview',
    role: 'viewer',
    summary: 'Try CQL on stored rows; nothing is kept, and no finding is raised',
    body: z.strictObject({
      cql: z.string().max(MOST_CHARACTERS),
      from: timeParameter.prefault('now-15m'),
      to: timeParameter.prefault('now'),
    }),
    handle(call) {
      const { context, body } = call;
      if (body.from >= body.to) throw new UserError('The range is empty; "from" must come before "to".');
      return previews.run(call, 'preview', { ...body, capacity: capacityQueries(context.site()) });
    },
  }),
];
