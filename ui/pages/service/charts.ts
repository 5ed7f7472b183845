import type { SeriesMark, ServiceSeries } from '../../../app/api/types.js';
import type { Chart, Mark, TimeAxis } from '../../charts/chart.js';
import type { Hue } from '../../charts/palette.js';
import { session } from '../../lib/api.js';
import { findingLink, planLink } from '../../lib/links.js';
import { bytes, compact, percent, seconds, sentences } from '../../lib/quantities.js';
import { resources } from '../../lib/tones.js';

export type CostResource = 'cpu' | 'memory';

export const costFormats = { cpu: percent, memory: bytes };
const markHues: Record<SeriesMark['type'], Hue> = { finding: 'amber', plan: 'teal', deploy: 'violet' };

export function markOf({ type, id, time, until, text }: SeriesMark): Mark {
  const to = id === undefined ? undefined : type === 'plan' ? planLink(id) : findingLink(id);
  return {
    time: Date.parse(time),
    until: until ? Date.parse(until) : undefined,
    label: sentences(text).first,
    hue: markHues[type],
    to,
  };
}

export const axisOf = ({ from, to, times, marks }: ServiceSeries): TimeAxis => ({
  // The demo has only just begun, and would otherwise be a sliver at the edge.
  from: Math.max(Date.parse(from), session.value?.demo ? (times[0] ?? 0) : 0),
  to: Date.parse(to),
  times,
  marks: marks.map(markOf),
});

export function loadChart({ columns, stepMs }: ServiceSeries): Chart {
  return {
    title: 'Load and capacity',
    format: compact,
    lines: [
      { label: 'Transactions', values: columns.transactions, hue: 'blue', look: 'area' },
      // A mean over a long step hides the peaks, which are what capacity is for.
      { label: 'Peak', values: stepMs >= 60_000 ? columns.transactions_max : [], hue: 'blue', look: 'faint' },
      { label: 'Forecast', values: columns.forecast, hue: 'teal', look: 'faint' },
      { label: 'Capacity', values: columns.capacity, hue: 'red', look: 'limit' },
    ],
    band: { label: 'Forecast band', low: columns.forecast_low, high: columns.forecast_high, hue: 'teal' },
  };
}

export function costChart(series: ServiceSeries, resource: CostResource): Chart {
  const { cost, mean, low, high, design, learned } = series[`${resource}Cost`];
  return {
    title: `${resources[resource]} per transaction`,
    format: costFormats[resource],
    closeUp: true,
    lines: [
      { label: 'Measured', values: cost, hue: 'grey', look: 'faint' },
      { label: 'Moving average', values: mean, hue: 'blue' },
      { label: learned ? 'Design (learned)' : 'Design', values: cost.map(() => design), hue: 'red', look: 'limit' },
    ],
    band: { label: 'Confidence', low, high, hue: 'blue' },
  };
}

export function varianceChart(series: ServiceSeries, resource: CostResource): Chart {
  const [unit, scale] = resource === 'cpu' ? ['%²', 1] : ['MB²', 1e12];
  const values = series[`${resource}Cost`].variance.map((variance) => variance && variance / scale);
  return {
    title: `Variance of ${resource === 'cpu' ? 'CPU' : 'memory'} per transaction (${unit})`,
    format: compact,
    lines: [{ label: 'Variance', values, hue: 'violet', look: 'area' }],
  };
}

const measures = {
  cpu: { title: 'CPU', format: percent, hue: 'blue' },
  memory: { title: 'Memory', format: bytes, hue: 'violet' },
  users: { title: 'Users', format: compact, hue: 'teal' },
  latency: { title: 'Latency', format: seconds, hue: 'teal' },
  serving: { title: 'Servers serving', format: compact, hue: 'blue' },
} as const;
export type Measure = keyof typeof measures;

export function measureChart({ columns, server }: ServiceSeries, measure: Measure): Chart {
  const { title, format, hue } = measures[measure];
  const label = server ?? (measure === 'users' || measure === 'serving' ? 'Total' : 'Mean of the servers');
  return {
    title,
    format,
    lines: [{ label, values: columns[measure], hue, look: measure === 'serving' ? 'steps' : 'area' }],
  };
}
