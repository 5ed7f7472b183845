import type { RE2JS } from 're2js';
import { re2 } from '../../analyze/cql/functions/libraries.js';
import type { Where } from './settings.js';

/** Label names are spelled as Prometheus spells them. */
export type Labels = ReadonlyMap<string, string>;

/** OpenTelemetry's `host.name` is Prometheus's `host_name`. */
export const plainName = (name: string): string => name.replace(/[^\w:]/g, '_');

/** A counter is the same metric with or without `_total`. */
export const metricKey = (name: string): string => plainName(name).replace(/_total$/, '');

/** Users' patterns run in linear time. */
export const compilePattern = (pattern: string): RE2JS => re2().RE2JS.compile(pattern);

/** As in PromQL, a missing label is empty and a pattern must match the whole value. */
export function labelTest(where: Where): (labels: Labels) => boolean {
  const tests = Object.entries(where).map(([label, condition]): ((labels: Labels) => boolean) => {
    const name = plainName(label);
    if (Array.isArray(condition)) return (labels) => condition.includes(labels.get(name) ?? '');
    if ('not' in condition) return (labels) => !condition.not.includes(labels.get(name) ?? '');
    const pattern = compilePattern(condition.matches);
    return (labels) => pattern.matches(labels.get(name) ?? '');
  });
  return (labels) => tests.every((test) => test(labels));
}

/** A counter that reads lower than before has restarted from zero. */
export const counterIncrease = (before: number, now: number): number => (now >= before ? now - before : now);

const MAX_CLASSES = 100;

/** Past a hundred request classes, the rest count as one. */
export const boundedClass = (name: string, known: { readonly size: number; has(name: string): boolean }): string =>
  known.has(name) || known.size < MAX_CLASSES ? name : 'other';

export const describeSeries = (name: string, labels: Labels): string =>
  `${name}{${[...labels].flatMap(([label, value]) => (label === '__name__' ? [] : `${label}=${JSON.stringify(value)}`)).join(',')}}`.slice(
    0,
    300,
  );
