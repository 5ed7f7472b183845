import { defineRoute } from '../route.js';

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/cluster',
    role: 'viewer',
    summary: 'The nodes, the partitions that each analyses, and their lag',
    handle: ({ context }) => context.cluster(),
  }),
];
