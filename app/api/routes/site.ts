import { z } from 'zod';
import { formatTime } from '../../../knowledge/model/format.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import { readSiteSource } from '../../../knowledge/site/source.js';
import { recordAudit } from '../../../knowledge/store/audit.js';
import { siteJsonSchema } from '../../../plan/json-schema.js';
import { starters } from '../../../plan/starters.js';
import { firings } from '../../../plan/timers/firings.js';
import { wholeSitePart } from '../../../workflows/loop/site.js';
import { JobQueue } from '../../reports/job-queue.js';
import { comment } from '../fields.js';
import { defineRoute, timeParameter } from '../route.js';
import { operationViews, ruleViews } from '../views/operations.js';
import { packed } from '../views/packed.js';
import { pageAt, positionQuery } from '../views/positions.js';
import { readSiteFile, saveSiteFile } from '../views/site-files.js';

/** What the editor needs besides a file's text. */
export interface SiteOutline {
  readonly files: readonly string[];
  readonly schema: object;
  /** The site's own names, by the key that takes them. */
  readonly names: Readonly<Record<string, readonly string[]>>;
  readonly starters: ReturnType<typeof starters>;
}

const edit = { file: z.string(), text: z.string() };
/** The editor asks at every pause in typing, and parsing a large site would hold up intake. */
const reviews = new JobQueue();

// A site's text can hold addresses that work as passwords, such as a webhook's, so viewers do not see it.
export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/site',
    role: 'operator',
    summary: 'The site’s files, its JSON Schema, and a starter for each pattern of operation',
    handle({ context, ...exchange }) {
      const site = context.site();
      const services = [...site.services.keys()];
      return packed<SiteOutline>(exchange, {
        files: Object.keys(readSiteSource(site.source.root).files),
        schema: siteJsonSchema(wholeSitePart),
        names: {
          service: services,
          depends_on: services,
          calendar: Object.keys(site.calendars),
          rule: Object.keys(site.rules),
        },
        starters: starters(site),
      });
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/site/file',
    role: 'operator',
    summary: 'One of the site’s files, with its revision',
    query: z.object({ file: z.string() }),
    handle: ({ context, query }) => readSiteFile(context.site().source.root, query.file),
  }),
  defineRoute({
    method: 'post',
    path: '/api/v1/site/review',
    role: 'operator',
    summary: 'The faults and the diff of an edit, without saving it',
    body: z.strictObject(edit),
    handle: (call) => reviews.run(call, 'edit', call.body),
  }),
  defineRoute({
    method: 'put',
    path: '/api/v1/site/file',
    role: 'admin',
    summary: 'Save a file and reload the site; 409 if the file has changed since the given revision',
    body: z.strictObject({ ...edit, revision: z.string(), reason: comment }),
    async handle({ context, actor, body: { file, text, revision, reason } }) {
      const { root, revision: inForce } = context.site().source;
      // Reloading from a folder that has fallen behind would undo what was changed through other nodes.
      if (
        readSiteFile(root, file).revision === revision &&
        !context.siteFault() &&
        readSiteSource(root).revision !== inForce
      ) {
        throw new UserError(
          'This node’s folder differs from the site in force; update the folder, or wait for it to load.',
          'conflict',
        );
      }
      const saved = saveSiteFile(root, file, text, revision);
      const detail = { from: revision, to: saved.revision };
      await recordAudit(context.db, { actor: actor.name, action: 'site.edited', subject: file, reason, detail });
      await context.reloadSite(actor, reason);
      return saved;
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/operations',
    role: 'viewer',
    summary: 'The operations, with each timer’s next firing',
    handle: ({ context }) => ({ items: operationViews(context.site(), Date.now()), next: null }),
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/rules',
    role: 'viewer',
    summary: 'The message rules',
    handle: ({ context }) => ({ items: ruleViews(context.site()), next: null }),
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/firings',
    role: 'viewer',
    summary: 'The timers’ firings in [from, to)',
    query: z.object({ from: timeParameter.prefault('now'), to: timeParameter.prefault('now+7d'), ...positionQuery }),
    handle({ context, query }) {
      const page = pageAt(firings(context.site(), query.from, query.to), query);
      return { ...page, items: page.items.map(({ time, operation }) => ({ time: formatTime(time), operation })) };
    },
  }),
];
