import type { MeasureReport } from '../../../monitor/metrics/tally.js';
import type { BackfillReport } from '../../../monitor/prometheus/poller.js';
import { readTelemetry, type NodeReception, type ServiceTelemetry } from '../../../monitor/status.js';
import { optionalTime } from '../plan-view.js';
import { defineRoute, type Page } from '../route.js';

type WithTexts<Shape, Times extends keyof Shape> = Omit<Shape, Times> & { readonly [Key in Times]?: string };

type ServiceTelemetryView = Omit<WithTexts<ServiceTelemetry, 'lastSeen'>, 'measures' | 'backfill'> & {
  readonly measures: readonly WithTexts<MeasureReport, 'lastSeen'>[];
  readonly backfill?: WithTexts<BackfillReport, 'next' | 'to'>;
};

interface TelemetryView extends Page<ServiceTelemetryView> {
  /** Names in posted samples that are not servers. */
  readonly unknownServers: readonly string[];
  readonly syslog?: NodeReception['syslog'];
}

const viewOf = ({ lastSeen, measures, backfill, ...rest }: ServiceTelemetry): ServiceTelemetryView => ({
  ...rest,
  lastSeen: optionalTime(lastSeen),
  measures: measures.map((measure) => ({ ...measure, lastSeen: optionalTime(measure.lastSeen) })),
  backfill: backfill && { ...backfill, next: optionalTime(backfill.next), to: optionalTime(backfill.to) },
});

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/telemetry',
    role: 'viewer',
    summary: 'How each service is measured, which series matched, and why one has no data',
    async handle({ context }): Promise<TelemetryView> {
      const { services, strangers, syslog } = await readTelemetry(context.db, context.site());
      return { items: services.map(viewOf), next: null, unknownServers: strangers, syslog };
    },
  }),
];
