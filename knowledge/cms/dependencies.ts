import type { Site } from '../site/schema.js';

/** Every service that this one needs, directly or through others. */
function dependenciesOf(site: Site, service: string): Set<string> {
  const found = new Set(site.services.get(service)?.depends_on);
  for (const name of found) for (const next of site.services.get(name)?.depends_on ?? []) found.add(next);
  return found;
}

/** The services that name this one in `depends_on`. */
export const dependentsOf = (site: Site, service: string): string[] =>
  [...site.services.values()].filter(({ depends_on }) => depends_on.includes(service)).map(({ name }) => name);

/** Each service after those it needs: the order in which to start. Stop in the reverse. */
export function inDependencyOrder(site: Site, services: Iterable<string>): string[] {
  // A service needs all that its dependencies need, and them besides.
  return Array.from(services, (name) => ({ name, depth: dependenciesOf(site, name).size }))
    .sort((a, b) => a.depth - b.depth)
    .map(({ name }) => name);
}
