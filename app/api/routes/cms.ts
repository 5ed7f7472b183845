import { z } from 'zod';
import { driftOf } from '../../../knowledge/cms/drift.js';
import { storedShelf } from '../../../knowledge/store/shelves.js';
import { defineRoute } from '../route.js';
import { conditions, serverOrders, serverRows, serviceEntries } from '../views/cms.js';
import { readDetailedPicture, readPicture, serviceNamed } from '../views/picture.js';
import { pageAt, positionQuery } from '../views/positions.js';

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/cms/services',
    role: 'viewer',
    summary: 'The services, with their limits and dependencies',
    handle: async ({ context }) => ({ items: serviceEntries(await readPicture(context)), next: null }),
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/cms/servers',
    role: 'viewer',
    summary: 'Search the servers, with their latest figures',
    query: z.object({
      service: z.string().optional(),
      condition: z.enum(conditions).optional(),
      search: z.string().optional(),
      sort: z.enum(serverOrders).default('name'),
      ...positionQuery,
    }),
    async handle({ context, query }) {
      const picture = await readDetailedPicture(context);
      if (query.service !== undefined) serviceNamed(picture.site, query.service);
      return pageAt(serverRows(picture, query), query);
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/cms/drift',
    role: 'viewer',
    summary: 'Where the fleet differs from the site, or from what plans last did',
    query: z.object(positionQuery),
    async handle({ context, query }) {
      const [{ fleet, changes }, pools] = await Promise.all([
        readPicture(context),
        storedShelf(context.db, 'pools').all(),
      ]);
      return pageAt(driftOf(fleet, changes, pools), query);
    },
  }),
];
