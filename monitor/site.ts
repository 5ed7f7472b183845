import { z } from 'zod';
import * as q from '../knowledge/site/quantities.js';
import type { Service, Site, SiteFault, SitePart } from '../knowledge/site/schema.js';
import { mappingFaults } from './metrics/check.js';
import { mappingOf, metricsSettings } from './metrics/settings.js';

export interface ListenAddress {
  readonly host: string;
  readonly port: number;
}

const listenAddress = q.scalar('a port, or an address and a port', '5514 or 0.0.0.0:5514', (text) => {
  const [, host = '127.0.0.1', port] = /^(?:\[?([\w.:-]+?)\]?:)?(\d{1,5})$/.exec(text) ?? [];
  return Number(port) >= 1 && Number(port) <= 65_535 ? { host, port: Number(port) } : undefined;
});

const syslog = z.strictObject({ udp: listenAddress.optional(), tcp: listenAddress.optional() });

export const monitorPart = {
  site: { syslog: syslog.optional() },
  service: { metrics: metricsSettings.optional() },
  server: {},
} satisfies SitePart;
export type MonitorSite = Site<typeof monitorPart>;
export type MonitorService = Service<typeof monitorPart>;

export { mappingOf };

/** Prometheus holds a remote-write batch for 5 s, and a query takes time to answer. */
const RELAY_DELAY_MS = 10_000;

/** How long after its own time a service's sample may arrive and still be analysed. */
export function slackOf(service: MonitorService): number {
  return service.slack ?? 2 * service.interval + (mappingOf(service) ? RELAY_DELAY_MS : 0);
}

export function* checkMonitor(site: MonitorSite): Iterable<SiteFault> {
  for (const service of site.services.values()) yield* mappingFaults(site, service);
  if (site.syslog && !site.syslog.udp && !site.syslog.tcp) {
    yield { path: ['syslog'], message: 'syslog listens nowhere; add udp: 5514 or tcp: 5514' };
  }
}
