import type { QueryReport } from '../../analyze/analyzer.js';

import type { Database } from '../../knowledge/store/database.js';
import { readSnapshots } from '../../knowledge/store/snapshots.js';
import { QUERY_REPORTS, SITE_QUERIES } from './health.js';

export interface RatedQueryReport extends QueryReport {
  readonly rowsInPerSecond: number;
  readonly rowsOutPerSecond: number;
}

const SPAN_MS = 30_000;

/** Adds rates to successive reports, over the last half minute or so, since rows come in bursts an interval apart. */
export function rateMeter(): (reports: readonly QueryReport[]) => RatedQueryReport[] {
  const readings: { time: number; counts: Map<string, QueryReport> }[] = [];
  return (reports) => {
    const time = performance.now();
    while (readings.length > 1 && time - readings[1]!.time >= SPAN_MS) readings.shift();
    const [earlier] = readings;
    readings.push({ time, counts: new Map(reports.map((report) => [report.name, report])) });
    return reports.map((report) => {
      const before = earlier?.counts.get(report.name);
      const rate = (count: 'rowsIn' | 'rowsOut'): number =>
        before ? Math.max(0, (1000 * (report[count] - before[count])) / (time - earlier!.time)) : 0;
      return { ...report, rowsInPerSecond: rate('rowsIn'), rowsOutPerSecond: rate('rowsOut') };
    });
  };
}

const summed = ['rowsIn', 'rowsOut', 'rowsInPerSecond', 'rowsOutPerSecond', 'memoryBytes'] as const;

/** The generated queries and then the site's own, each summed over the partitions. */
export async function readQueryReports(db: Database): Promise<RatedQueryReport[]> {
  const groups = await Promise.all(
    [QUERY_REPORTS, SITE_QUERIES].map((group) => readSnapshots<RatedQueryReport[]>(db, group)),
  );
  const reports = new Map<string, RatedQueryReport>();
  for (const report of groups.flat().flatMap(({ value }) => value)) {
    const earlier = reports.get(report.name);
    const sums = Object.fromEntries(summed.map((figure) => [figure, report[figure] + (earlier?.[figure] ?? 0)]));
    reports.set(report.name, { ...report, ...sums, suspended: earlier?.suspended ?? report.suspended });
  }
  return [...reports.values()];
}
