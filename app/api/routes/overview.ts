import { z } from 'zod';
import { listFindings } from '../../../knowledge/store/findings.js';
import { countPlansByState, listPlans } from '../../../knowledge/store/plans.js';
import { storedShelf } from '../../../knowledge/store/shelves.js';
import { readTelemetry, type ServiceTelemetry } from '../../../monitor/status.js';
import { defineRoute, timeParameter } from '../route.js';
import { heatMap, heatMeasures } from '../views/heat-map.js';
import { marksOf } from '../views/marks.js';
import { overview, summarize, type ServiceSummary } from '../views/overview.js';
import { packed } from '../views/packed.js';
import { readDetailedPicture, readPicture, serviceNamed } from '../views/picture.js';
import { serviceSeries, type ServiceSeries } from '../views/series.js';
import { standingOf, type Standing } from '../views/standing.js';
import { troublesOf } from '../views/troubles.js';
import { readHealth } from './health.js';

export interface Attention {
  readonly openFindings: number;
  readonly awaitingApproval: number;
  /** Every service is frozen. */
  readonly frozen: boolean;
  /** What is wrong with Headroom itself, as sentences. */
  readonly troubles: readonly string[];
}

export type ServiceView = ServiceSummary &
  Standing & { readonly telemetry: Pick<ServiceTelemetry, 'via' | 'state' | 'reasons' | 'measures'> };

const RECENT_PLANS = 50;

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/attention',
    role: 'viewer',
    summary: 'What waits for a person',
    async handle({ context }): Promise<Attention> {
      const [health, findings, plans, controls] = await Promise.all([
        readHealth(context),
        listFindings(context.db, { state: 'open' }),
        countPlansByState(context.db),
        storedShelf(context.db, 'controls').all(),
      ]);
      return {
        openFindings: findings.length,
        awaitingApproval: plans.get('awaiting-approval') ?? 0,
        frozen: [...controls.values()].some(
          (control) => control.kind === 'freeze' && !control.service && (control.until ?? Infinity) > Date.now(),
        ),
        troubles: troublesOf(health, Date.now()),
      };
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/overview',
    role: 'viewer',
    summary: 'The services, least headroom first, and the most urgent findings',
    async handle({ context }) {
      const [picture, open] = await Promise.all([readPicture(context), listFindings(context.db, { state: 'open' })]);
      return overview(picture, open);
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/heat-map',
    role: 'viewer',
    summary: 'One measure of every server, in percent',
    query: z.object({ measure: z.enum(heatMeasures).default('load'), service: z.string().optional() }),
    async handle({ context, query: { measure, service }, ...exchange }) {
      const picture = await readDetailedPicture(context);
      const services =
        service === undefined ? picture.site.services.keys() : [serviceNamed(picture.site, service).name];
      return packed(exchange, heatMap(picture, measure, services));
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/services/:name',
    role: 'viewer',
    summary: 'A service’s headroom, and what Headroom is doing about it or why it does nothing',
    async handle({ context, params: { name } }): Promise<ServiceView> {
      const { db } = context;
      const [picture, findings, plans, controls, inactions, received] = await Promise.all([
        readPicture(context),
        listFindings(db, { state: 'open', service: name }),
        listPlans(db, { service: name, limit: RECENT_PLANS }),
        storedShelf(db, 'controls').all(),
        storedShelf(db, 'inactions').all(),
        readTelemetry(db, context.site()),
      ]);
      const summary = summarize(picture, serviceNamed(picture.site, name), findings);
      const { via, state, reasons, measures } = received.services.find(({ service }) => service === name)!;
      return {
        ...summary,
        telemetry: { via, state, reasons, measures },
        ...standingOf(picture, summary, {
          telemetry: { state, reasons },
          findings,
          plans,
          controls: [...controls.values()],
          inactions: [...inactions.values()],
        }),
      };
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/services/:name/series',
    role: 'viewer',
    summary: 'Load, use and cost per transaction over time, of a service or one of its servers',
    query: z.object({
      server: z.string().optional(),
      from: timeParameter.prefault('now-1h'),
      to: timeParameter.prefault('now'),
    }),
    async handle({ context, params, query, ...exchange }) {
      const wanted = { ...query, service: params.name };
      const [series, marks] = await Promise.all([
        readDetailedPicture(context).then((picture) => serviceSeries(context.history, picture, wanted)),
        marksOf(context, wanted),
      ]);
      return packed<ServiceSeries>(exchange, { ...series, marks });
    },
  }),
];
