import type { FindingView } from '../../../app/api/types.js';
import { bytes, fineShare, percent, seconds, type Formatter } from '../../lib/quantities.js';
import { duration } from '../../lib/time.js';

const spanOfSeconds: Formatter = (count) => duration(count * 1000);

/** A finding's evidence, with units where the name and the resource give them. A user's query names its own columns. */
export function evidenceOf({ kind, resource, evidence, closed }: FindingView): object {
  if (kind === 'query' || kind === 'message') return evidence;
  const ofResource = resource === 'memory' ? bytes : resource === 'cpu' ? percent : undefined;
  const formats: Record<string, Formatter | undefined> = {
    ...Object.fromEntries(
      ['cost', 'design', 'low', 'high', 'limit', 'growth', 'height'].map((name) => [name, ofResource]),
    ),
    ...(kind === 'unstable' && { limit: fineShare, usual: fineShare }),
    ...(kind === 'slowdown' && { usual: seconds }),
    cpu: percent,
    memory: bytes,
    bytes_per_hour: bytes,
    latency: seconds,
    excess: fineShare,
    similarity: fineShare,
    variation: fineShare,
    seconds_left: spanOfSeconds,
  };
  const renamed: Record<string, string> = { bytes_per_hour: 'growth_an_hour', seconds_left: 'time_left' };
  // What a finding foresaw no longer holds once it has closed.
  const isShown = ([name]: [string, unknown]): boolean => !closed || !/^(runs_out|seconds_left)/.test(name);
  return Object.fromEntries(
    Object.entries(evidence)
      .filter(isShown)
      .map(([name, value]) => [
        renamed[name] ?? name,
        typeof value === 'number' ? (formats[name]?.(value) ?? value) : value,
      ]),
  );
}
