import { readSnapshots } from '../../../knowledge/store/snapshots.js';
import { QUERY_REPORTS } from '../../analysis/health.js';
import type { RatedQueryReport } from '../../analysis/query-rates.js';
import { defineRoute } from '../route.js';

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/queries',
    role: 'viewer',
    summary: 'The running queries, generated and the site’s own, with their rate and memory',
    async handle({ context }) {
      const partitions = await readSnapshots<RatedQueryReport[]>(context.db, QUERY_REPORTS);
      return { items: partitions.flatMap(({ value }) => value), next: null };
    },
  }),
];
