import { formatCount, formatDuration, formatNames, formatPercent } from '../../knowledge/model/format.js';
import type { Backtest, BacktestSeries } from '../../scenarios/backtest/backtest.js';
import type { PolicyName } from '../../scenarios/backtest/policy-names.js';
import { chart, type Plot } from './chart.js';
import { markup, type Markup } from './markup.js';
import { amount, list, page, percent, period, table, tiles, warnIf } from './page.js';

const meanings: Record<PolicyName, string> = {
  headroom: 'Headroom',
  hpa: 'Kubernetes HPA',
  'target-tracking': 'Target tracking',
  dpm: 'VMware DPM',
  'always-on': 'Always on at the peak',
  oracle: 'Perfect foresight',
};

function capacityChart(
  description: string,
  { times, demand, capacity }: BacktestSeries,
  shown: readonly PolicyName[],
): Markup {
  const lines = shown.map((policy, index): Plot => ({
    label: meanings[policy],
    colour: index === 0 ? 'main' : 'other',
    times,
    values: capacity[policy]!,
  }));
  return chart(description, [
    { label: 'Demand', colour: 'load', times, values: demand, fillTo: 0 },
    ...lines.reverse(),
  ]);
}

export function backtestPage(result: Backtest): string {
  const { policies, objective, currency, operations } = result;
  const first = policies[0]!;
  const shown = policies.slice(0, 2).map(({ policy }) => policy);
  const steady = policies.slice(1).find(({ policy }) => policy === 'always-on');
  const beside = (own: number | null, always: number | null | undefined): string | null =>
    own !== null && always
      ? `${formatPercent(Math.abs(1 - own / always))} ${own <= always ? 'less' : 'more'} than always on`
      : null;
  const guards = Object.entries(result.guards).map(([guard, plans]) => `${guard} (${formatCount(plans, 'plan')})`);
  const body = markup`
${tiles([
  [
    'Unserved demand',
    warnIf(first.unserved > objective, percent(first.unserved)),
    `the objective is ${formatPercent(objective)}`,
  ],
  ['Waste', percent(first.waste), 'server time above the need'],
  ['Energy', amount(first.kwh, 'kWh'), beside(first.kwh, steady?.kwh)],
  ['Cost', amount(first.cost, currency), beside(first.cost, steady?.cost)],
])}
${table(
  ['Policy', 'Unserved', 'Minutes short', 'Waste', 'Starts', 'Server hours', 'kWh', currency ?? 'Cost', 'kg CO₂'],
  policies.map(({ policy, unserved, minutes_short, waste, starts, server_hours, kwh, cost, co2_kg }) => [
    meanings[policy],
    warnIf(unserved > objective, percent(unserved)),
    amount(minutes_short),
    percent(waste),
    ...[starts, server_hours, kwh, cost, co2_kg].map((value) => amount(value)),
  ]),
)}
<h2>Demand and capacity</h2>${capacityChart('Transactions, at the peak of each span.', result.series, shown)}
<h2>Around the peak</h2>${capacityChart('Transactions, minute by minute.', result.busiest, shown)}
<h2>How to read this</h2>
${list([
  'Unserved demand is load above what the serving servers could carry. Red is above the objective.',
  'Waste is powered server time, boots and the reserve included, above the fewest servers that would have carried each minute.',
  'Every policy has the same servers, boot time, reserve and limits. The rivals are models of their published rules.',
  ...(operations.length > 0 ? [`Headroom acted through ${formatNames(operations)}.`] : []),
  ...(guards.length > 0 ? [`Guards held servers back: ${guards.join(', ')}.`] : []),
  ...result.notes,
])}`;
  const servers = `a server carries ${amount(result.capacity_per_server)} and boots in ${formatDuration(result.boot_seconds * 1000)}`;
  return page(
    `Back-test of ${result.service}: ${meanings[first.policy]}`,
    `${period(result.from, result.to)}; ${servers}.`,
    body,
  );
}
