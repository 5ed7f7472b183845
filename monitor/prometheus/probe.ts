import { formatCount } from '../../knowledge/model/format.js';
import { ServerDirectory } from '../metrics/directory.js';
import { mappingOf, type MonitorSite } from '../site.js';
import { ServiceQuery } from './read.js';

export interface MeasureProbe {
  readonly subject: string;
  readonly driver: 'prometheus';
  readonly result: 'ok' | 'failed' | 'untested';
  readonly detail: string;
}

/** Asks each service's Prometheus for the latest value of each measure. */
export async function probePrometheus(site: MonitorSite): Promise<MeasureProbe[]> {
  const directory = new ServerDirectory(site);
  const asked = [...site.services.values()].filter((service) => mappingOf(service)?.prometheus);
  const probes = asked.map(async (service) => {
    const query = new ServiceQuery(site, service, () => directory, { timeoutMs: 20_000 });
    const now = Date.now();
    await query.read({ from: now, to: now, step: service.interval }, { withFormerMembers: true });
    return query.tallies.map((tally): MeasureProbe => {
      const { measure, servers, problem } = tally.report();
      // Which members a pool has is known only to a running Headroom.
      const lacking = service.pool && tally.error === undefined ? 'untested' : 'failed';
      const result = problem === undefined ? 'ok' : lacking;
      const detail = problem ?? `it has values for ${formatCount(servers, 'server')}`;
      return { subject: `${measure} of ${service.name}`, driver: 'prometheus', result, detail };
    });
  });
  return (await Promise.all(probes)).flat();
}
