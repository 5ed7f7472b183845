import { formatDuration, formatNames } from '../knowledge/model/format.js';
import type { Database } from '../knowledge/store/database.js';
import { readSnapshots } from '../knowledge/store/snapshots.js';
import type { MeasureReport } from './metrics/tally.js';
import type { BackfillReport } from './prometheus/poller.js';
import { mappingOf, slackOf, type MonitorService, type MonitorSite } from './site.js';

/** What one node has received for a service. */
export interface Reception {
  readonly measures: readonly MeasureReport[];
  readonly backfill?: BackfillReport;
  /** When samples for any of its servers were last posted. */
  readonly postedAt?: number;
  readonly servers: number;
}

export interface NodeReception {
  readonly services: ReadonlyMap<string, Reception>;
  /** Names in posted samples that are not servers. */
  readonly strangers: readonly string[];
  readonly syslog?: { readonly dropped: number; readonly problem?: string };
}

export interface ServiceTelemetry {
  readonly service: string;
  /** `agent` stands for any sender of ready-made samples. */
  readonly via: 'none' | 'agent' | 'push' | 'pull';
  readonly state: 'unmeasured' | 'receiving' | 'partial' | 'no-data';
  /** Why it has no data, or not all. */
  readonly reasons: readonly string[];
  readonly lastSeen?: number;
  readonly measures: readonly MeasureReport[];
  readonly backfill?: BackfillReport;
}

export const RECEPTION_GROUP = 'telemetry';
export const PUBLISH_EVERY_MS = 5000;

const lastSeenIn = ({ postedAt, measures }: Reception): number =>
  Math.max(postedAt ?? 0, ...measures.map(({ lastSeen }) => lastSeen ?? 0));

function describe(service: MonitorService, nodes: readonly NodeReception[], now: number): ServiceTelemetry {
  const mapping = mappingOf(service);
  const via = service.metrics === 'none' ? 'none' : !mapping ? 'agent' : mapping.prometheus ? 'pull' : 'push';
  const [reception] = nodes
    .flatMap((node) => node.services.get(service.name) ?? [])
    .sort((a, b) => lastSeenIn(b) - lastSeenIn(a));
  const { measures = [], backfill } = reception ?? {};
  const lastSeen = (reception && lastSeenIn(reception)) || undefined;
  const known = { service: service.name, via, lastSeen, measures, backfill } as const;
  if (via === 'none') return { ...known, state: 'unmeasured', reasons: ['The site says metrics: none.'] };

  // A sender of counters may report only once a minute.
  const patience = Math.max(slackOf(service) + service.interval, via === 'push' ? 90_000 : 0) + 2 * PUBLISH_EVERY_MS;
  const isFresh = (time = 0): boolean => now - time <= patience;
  const since = (time: number): string => `Nothing has arrived for ${formatDuration(now - time)}.`;
  const reasons = measures.flatMap(({ measure, problem, lastSeen: time }) => {
    const reason = problem ?? (time && !isFresh(time) ? since(time) : undefined);
    return reason ? [`${measure}: ${reason}`] : [];
  });
  if (isFresh(lastSeen)) return { ...known, state: reasons.length > 0 ? 'partial' : 'receiving', reasons };

  if (reception?.servers === 0) {
    reasons.unshift(
      service.pool ? 'No member of its pool has been observed.' : 'It has no servers; list them under servers.',
    );
  }
  if (via === 'agent') {
    reasons.push(
      lastSeen
        ? since(lastSeen)
        : 'No sample has arrived; run headroom agent on its servers, or add metrics to the service.',
    );
    const strangers = [...new Set(nodes.flatMap((node) => node.strangers))];
    if (strangers.length > 0)
      reasons.push(`Samples arrive for ${formatNames(strangers)}, which the site does not list.`);
  }
  return { ...known, state: 'no-data', reasons: reasons.length > 0 ? reasons : ['Nothing has arrived yet.'] };
}

/** For each service: how it is measured, which series matched, and why it has no data. */
export async function readTelemetry(
  db: Database,
  site: MonitorSite,
  now = Date.now(),
): Promise<{ services: ServiceTelemetry[] } & Pick<NodeReception, 'strangers' | 'syslog'>> {
  const snapshots = (await readSnapshots<NodeReception>(db, RECEPTION_GROUP)).sort((a, b) => b.time - a.time);
  const nodes = snapshots
    .filter(({ time }) => time > snapshots[0]!.time - 6 * PUBLISH_EVERY_MS)
    .map(({ value }) => value);
  return {
    services: [...site.services.values()].map((service) => describe(service, nodes, now)),
    strangers: [...new Set(nodes.flatMap((node) => node.strangers))],
    syslog: nodes[0]?.syslog,
  };
}
