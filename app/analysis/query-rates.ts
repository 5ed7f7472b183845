import type { QueryReport } from '../../analyze/analyzer.js';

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
