import { formatBytes, formatNumber } from '../../knowledge/model/format.js';
import { curveMeasures, type CurveMeasure } from '../../knowledge/model/incident.js';
import type { Resemblance } from '../api/routes/incidents.js';
import type { Format } from './options.js';
import { printable, printRecord, printRows } from './output.js';

const BARS = '▁▂▃▄▅▆▇█';

const formats: Record<CurveMeasure, (value: number) => string> = {
  transactions: formatNumber,
  cpu: (percent) => `${formatNumber(percent)}%`,
  memory: formatBytes,
  latency: (seconds) => `${formatNumber(1000 * seconds)} ms`,
};

export function printResemblance(resemblance: Resemblance, format: Format): void {
  const { incident, server, now } = resemblance;
  if (format === 'csv') {
    const steps = now.cpu.map((_, step) => ({
      seconds_before: ((now.cpu.length - 1 - step) * incident.step_ms) / 1000,
      ...Object.fromEntries(
        curveMeasures.flatMap((name) => [
          [`${name}_then`, incident.curves[name][step]],
          [`${name}_now`, now[name][step]],
        ]),
      ),
    }));
    return printRows(steps, format);
  }
  if (format !== 'table') return printRecord(resemblance, format);
  console.log(
    printable(
      `Then: "${incident.title}" on ${incident.server}, the ${incident.lead} before ${incident.time}. Now: ${server}.`,
    ),
  );
  for (const measure of curveMeasures) {
    const curves = { then: incident.curves[measure], now: now[measure] };
    const top = Math.max(...[...curves.then, ...curves.now].map((value) => value ?? 0));
    for (const [label, values] of Object.entries(curves)) {
      const known = values.filter((value) => value !== null);
      if (known.length === 0) continue;
      const bars = values.map((value) =>
        value === null ? ' ' : BARS[Math.round((7 * Math.max(0, value)) / (top || 1))],
      );
      const ends = [known[0]!, known.at(-1)!].map(formats[measure]).join(' to ');
      console.log(`${measure.padEnd(12)} ${label.padEnd(4)}  ${bars.join('')}  ${ends}`);
    }
  }
  if (incident.plan) console.log(printable(`The plan ${incident.plan} (${incident.operation}) helped then.`));
}
