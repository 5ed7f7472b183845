import type { Site, SiteFault } from './schema.js';
import { suggest } from './suggest.js';

function cycleThrough(
  site: Site,
  start: string,
  trail: readonly string[] = [start],
  seen = new Set<string>(),
): string[] | undefined {
  for (const next of site.services.get(trail.at(-1)!)?.depends_on ?? []) {
    if (next === start) return [...trail, next];
    if (seen.has(next)) continue;
    const cycle = cycleThrough(site, start, [...trail, next], seen.add(next));
    if (cycle) return cycle;
  }
  return undefined;
}

/** Names that point at nothing, and settings that contradict each other. */
export function* referenceFaults(site: Site): Generator<SiteFault> {
  const serviceNames = [...site.services.keys()];
  const noService = (name: string): string => `there is no service "${name}"; ${suggest(name, serviceNames)}`;

  for (const service of site.services.values()) {
    const at = (...path: (string | number)[]) => ['services', service.name, ...path];
    for (const [index, name] of service.depends_on.entries()) {
      if (!site.services.has(name)) yield { path: at('depends_on', index), message: noService(name) };
    }
    const cycle = cycleThrough(site, service.name);
    if (cycle) yield { path: at('depends_on'), message: `${cycle.join(' -> ')} is a cycle; remove one dependency` };
    if (service.calendar !== undefined && !Object.hasOwn(site.calendars, service.calendar)) {
      const advice = suggest(service.calendar, Object.keys(site.calendars));
      yield { path: at('calendar'), message: `there is no calendar "${service.calendar}"; ${advice}` };
    }
    if (service.max_servers !== undefined && service.max_servers < service.min_servers) {
      yield { path: at('max_servers'), message: `max_servers is below min_servers (${service.min_servers}); raise it` };
    }
  }

  for (const server of site.servers.values()) {
    const service = site.services.get(server.service);
    const path = ['servers', server.name, 'service'];
    if (!service) yield { path, message: noService(server.service) };
    else if (service.pool)
      yield { path, message: `${service.name} has a pool; give it listed servers or a pool, not both` };
    if (service && 'lose' in service.reserve && server.labels[service.reserve.lose] === undefined) {
      const label = service.reserve.lose;
      const message = `the reserve of ${service.name} needs the label "${label}" on every server; add labels: { ${label}: … }`;
      yield { path: ['servers', server.name, 'labels'], message };
    }
  }
}
