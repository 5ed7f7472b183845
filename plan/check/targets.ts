import type { Target } from '../dsl/actions.js';
import { isReference, namesIn } from '../dsl/selection.js';
import type { PlanSite } from '../site.js';
import { noSuch } from './calendars.js';
import type { Names } from './names.js';

/** A fault under one key of a target. */
export type KeyFault = readonly [key: string, message: string | undefined];

export function serviceFault(site: PlanSite, names: Names, word: string): string | undefined {
  if (isReference(word)) return names.reference(word);
  return site.services.has(word) ? undefined : noSuch('service', word, site.services.keys());
}

function serversFault(site: PlanSite, names: Names, word: string): string | undefined {
  if (isReference(word)) return names.reference(word);
  if (names.groups.includes(word)) return undefined;
  const servers = namesIn(word);
  if (servers.length === 0) return `the range "${word}" names no servers; write it like web[01-40]`;
  const unknown = servers.find((server) => !site.servers.has(server));
  if (unknown === undefined) return undefined;
  if (site.services.has(word)) return `"${word}" is a service; write { service: ${word} } for all its servers`;
  return noSuch('server or condition', unknown, [...names.groups, ...site.servers.keys()]);
}

const labelIndexes = new WeakMap<PlanSite, Map<string, Set<string>>>();

/** By label, the values that listed servers have. */
function labelsOf(site: PlanSite): Map<string, Set<string>> {
  if (!labelIndexes.has(site)) {
    const index = new Map<string, Set<string>>();
    for (const { labels } of site.servers.values()) {
      for (const [label, value] of Object.entries(labels))
        index.set(label, (index.get(label) ?? new Set<string>()).add(value));
    }
    labelIndexes.set(site, index);
  }
  return labelIndexes.get(site)!;
}

function labelFault(site: PlanSite, names: Names, label: string, word: string): string | undefined {
  const values = labelsOf(site).get(label);
  if (values?.has(word)) return undefined;
  // Nothing says which labels a pool's members will have.
  const isOpen = [...site.services.values()].some(({ pool }) => pool);
  if (!values && !isOpen) return noSuch('label', label, labelsOf(site).keys());
  if (isReference(word)) return names.reference(word);
  return isOpen ? undefined : noSuch(label, word, values!);
}

export function* targetFaults(site: PlanSite, names: Names, target: Target): Generator<KeyFault> {
  for (const key of ['from', 'servers', 'except'] as const) {
    for (const word of target[key] ?? [])
      if (key !== 'servers' || word !== 'all') yield [key, serversFault(site, names, word)];
  }
  for (const word of target.service ?? []) yield ['service', serviceFault(site, names, word)];
  for (const [label, words] of Object.entries(target.labels ?? {})) {
    for (const word of words) yield ['labels', labelFault(site, names, label, word)];
  }
  for (const key of ['count', 'keep'] as const)
    if (target[key] !== undefined) yield [key, names.expression(target[key], 'number')];
}
