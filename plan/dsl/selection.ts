import type { Fleet, FleetServer } from '../../knowledge/cms/fleet.js';
import { expandRange, MAX_SERVERS, rangeSize } from '../../knowledge/site/ranges.js';
import type { Selection } from './actions.js';

/** A value that the trigger supplies, such as `finding.service` or `parameters.rack`. */
export const isReference = (text: string): boolean => /^(finding|parameters)\.[\w.]+$/.test(text);

/** A name or a range, written out. One that is too large names nothing. */
export const namesIn = (pattern: string): string[] => (rangeSize(pattern) > MAX_SERVERS ? [] : expandRange(pattern));

/** What the words of a selection stand for. */
export interface Meaning {
  /** The servers of a condition, or of an earlier `as`. */
  group(word: string): readonly FleetServer[] | undefined;
  /** A reference's values, which are never read as ranges. */
  values(reference: string): readonly string[];
}

function serversNamed(fleet: Fleet, words: readonly string[], meaning: Meaning): readonly FleetServer[] {
  const group = words.length === 1 && meaning.group(words[0]!);
  if (group) return group;
  const namesOf = (word: string): readonly string[] =>
    isReference(word) ? meaning.values(word) : (meaning.group(word)?.map(({ name }) => name) ?? namesIn(word));
  return Array.from(new Set(words.flatMap(namesOf)), (name) => fleet.server(name)).filter(
    (server) => server !== undefined,
  );
}

/** The servers that fit what a selection says of names, services and labels, whatever their state. */
export function declaredMatches(
  fleet: Fleet,
  { from, servers, service, labels, except }: Selection & { readonly from?: readonly string[] },
  meaning: Meaning,
): readonly FleetServer[] {
  const valuesOf = (words: readonly string[]): readonly string[] =>
    words.flatMap((word) => (isReference(word) ? meaning.values(word) : word));
  const services = service && [...new Set(valuesOf(service))];
  const named = servers && !servers.includes('all') ? serversNamed(fleet, servers, meaning) : undefined;
  let found: readonly FleetServer[];
  if (from) found = serversNamed(fleet, from, meaning);
  else if (named) found = named;
  else if (services)
    found = services.length === 1 ? fleet.serversOf(services[0]!) : services.flatMap((name) => fleet.serversOf(name));
  else found = fleet.all();

  const keep = (among: readonly FleetServer[], wanted: boolean): void => {
    const names = new Set(among.map(({ name }) => name));
    found = found.filter(({ name }) => names.has(name) === wanted);
  };
  if (from && named) keep(named, true);
  if (except) keep(serversNamed(fleet, except, meaning), false);
  if (services && (from || named)) found = found.filter((server) => services.includes(server.service));
  for (const [label, words] of Object.entries(labels ?? {})) {
    const values = valuesOf(words);
    found = found.filter((server) => values.includes(server.labels[label]!));
  }
  return found;
}
