import { formatCount, formatDuration, formatNames } from '../../../knowledge/model/format.js';
import type { HealthView } from '../routes/health.js';

const LAG_WORTH_SAYING_MS = 30_000;
const RECENT_MS = 300_000;
const MOST_FAULT_LINES = 3;

/** What a person should know before trusting the figures. */
export function troublesOf(
  { faults, site, warming, analysed_through, skewed, set_aside }: HealthView,
  now: number,
): string[] {
  if (warming) return [...faults, 'Headroom is learning from history, and raises nothing until it is done.'];
  const isRecent = (time: string): boolean => now - Date.parse(time) < RECENT_MS;
  const lagMs = analysed_through === null ? 0 : now - Date.parse(analysed_through);
  const skewedNow = skewed.filter(({ seen }) => isRecent(seen)).map(({ name }) => name);
  const crashes = set_aside.filter(({ time }) => isRecent(time));
  return [
    ...faults,
    site.fault &&
      [
        'The site’s files have a fault, so the last good site is still running:',
        ...site.fault.split('\n', MOST_FAULT_LINES),
      ].join('\n'),
    lagMs > LAG_WORTH_SAYING_MS &&
      `The analysis is ${formatDuration(lagMs)} behind, so findings and figures are not current.`,
    skewedNow.length > 0 &&
      `Rows from ${formatNames(skewedNow)} come late or from the future, and are not analysed; check their clocks.`,
    crashes.length > 0 &&
      `The analysis could not read ${formatCount(crashes.length, 'record')} and went on without: ${crashes[0]!.cause}`,
  ].filter((trouble): trouble is string => Boolean(trouble));
}
