import { isDeepStrictEqual } from 'node:util';
import type { z } from 'zod';
import { isMapping } from './documents.js';
import { validate, type PathFault } from './issues.js';
import * as q from './quantities.js';
import { expandRange, inNaturalOrder, MAX_SERVERS, rangeSize } from './ranges.js';
import type { SitePath } from './schema.js';
import { secret } from './secret.js';

interface Entry {
  readonly pattern: string;
  readonly size: number;
  readonly settings: Record<string, unknown>;
}

export interface ResolvedServers {
  readonly servers: Map<string, Record<string, unknown>>;
  readonly faults: PathFault[];
  /** Turns a path under a server's name into the path of the entry that set it. */
  origin(path: SitePath): SitePath;
}

const has = (value: unknown, [step, ...rest]: SitePath): boolean =>
  step === undefined ||
  (typeof value === 'object' && value !== null && step in value && has(Reflect.get(value, step), rest));

/** The narrowest entry that holds the most of the path. */
function originIn(entries: readonly Entry[], within: SitePath): SitePath {
  for (let depth = within.length; depth > 0; depth--) {
    const entry = entries.findLast(({ settings }) => has(settings, within.slice(0, depth)));
    if (entry) return ['servers', entry.pattern, ...within];
  }
  return ['servers', entries[0]!.pattern, ...within];
}

const isSecret = (value: unknown): boolean => secret.safeParse(value).success;

function overlay(wide: unknown, narrow: unknown): unknown {
  if (!isMapping(wide) || !isMapping(narrow)) return narrow;
  // Another driver takes other settings.
  if (narrow.driver !== undefined && narrow.driver !== wide.driver) return narrow;
  if (isSecret(wide) && isSecret(narrow)) return narrow;
  return {
    ...wide,
    ...Object.fromEntries(Object.entries(narrow).map(([key, value]) => [key, overlay(wide[key], value)])),
  };
}

/** Where two equally narrow entries disagree, the order of files would decide, so that is a fault. */
function ties(entries: readonly Entry[], server: string): PathFault[] {
  return entries.flatMap((entry, index) =>
    entries
      .slice(0, index)
      .filter((other) => other.size === entry.size)
      .filter(
        ({ settings }) => !isDeepStrictEqual(overlay(settings, entry.settings), overlay(entry.settings, settings)),
      )
      .map((other) => ({
        path: ['servers', entry.pattern],
        message: `"${entry.pattern}" and "${other.pattern}" are equally narrow and disagree about ${server}; narrow one of them`,
      })),
  );
}

function readEntries(raw: Record<string, unknown>, faults: PathFault[]): Entry[] {
  let total = 0;
  return Object.entries(raw).flatMap(([pattern, settings]) => {
    const size = rangeSize(pattern);
    const refuse = (message: string): never[] => (faults.push({ path: ['servers', pattern], message }), []);
    if (size < 1) return refuse(`the range "${pattern}" runs backwards; write it like web[01-40]`);
    if ((total += size) > 4 * MAX_SERVERS || size > MAX_SERVERS) {
      return refuse(`"${pattern}" takes the site past ${MAX_SERVERS} servers; check the range`);
    }
    const [badName] = validate(q.name, pattern.replace(/\[(\d+)-\d+\]/g, '$1')).faults;
    if (badName) return refuse(`${badName.message}, with a range like [01-40]`);
    return isMapping(settings)
      ? [{ pattern, size, settings }]
      : refuse(`"${pattern}" needs settings; write { service: NAME }`);
  });
}

function named(settings: Record<string, unknown>, name: string): Record<string, unknown> {
  const { address, aliases, labels } = settings as {
    address?: string;
    aliases: string[];
    labels: Record<string, string>;
  };
  const fill = (text: string): string =>
    text.replace(/\{(?:server|labels\.([^}]+))\}/g, (placeholder, label?: string) =>
      label === undefined ? name : Object.hasOwn(labels, label) ? labels[label]! : placeholder,
    );
  return { ...settings, name, address: address && fill(address), aliases: aliases.map(fill) };
}

/** Expands ranges and merges the entries that name each server, the narrower winning. */
export function resolveServers(
  raw: Record<string, unknown>,
  schema: z.ZodType<Record<string, unknown>>,
): ResolvedServers {
  const faults: PathFault[] = [];
  const entriesOf = new Map<string, Entry[]>();
  for (const entry of readEntries(raw, faults).sort((a, b) => b.size - a.size)) {
    for (const name of expandRange(entry.pattern)) entriesOf.set(name, [...(entriesOf.get(name) ?? []), entry]);
  }

  // Servers that the same entries name are validated once, and share their settings.
  const validated = new Map<string, Record<string, unknown> | undefined>();
  const servers = new Map<string, Record<string, unknown>>();
  for (const name of inNaturalOrder(entriesOf.keys())) {
    const entries = entriesOf.get(name)!;
    const group = entries.map(({ pattern }) => pattern).join(' ');
    if (!validated.has(group)) {
      const result = validate(schema, entries.map(({ settings }): unknown => settings).reduce(overlay));
      faults.push(
        ...ties(entries, name),
        ...result.faults.map(({ path, message }) => ({ path: originIn(entries, path), message })),
      );
      validated.set(group, result.value);
    }
    const settings = validated.get(group);
    if (settings) servers.set(name, named(settings, name));
  }

  const origin = (path: SitePath): SitePath => {
    const entries = path[0] === 'servers' ? entriesOf.get(String(path[1])) : undefined;
    return entries ? originIn(entries, path.slice(2)) : path;
  };
  return { servers, faults, origin };
}
