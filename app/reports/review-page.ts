import { formatCount, formatNames, formatPercent } from '../../knowledge/model/format.js';
import type { CapacityReview } from '../../scenarios/review/review.js';
import type { ServiceReview } from '../../scenarios/review/service-review.js';
import { chart, type Plot } from './chart.js';
import { markup, type Markup } from './markup.js';
import { amount, list, page, percent, period, table, tiles, warnIf, type Cell } from './page.js';

const BEYOND = 'over 3 years';

const isJudged = ({ capacity, forecast, runs_out }: ServiceReview): boolean =>
  runs_out !== null || (capacity !== null && forecast.length > 0);
const runsOut = (review: ServiceReview): string | null => (isJudged(review) ? (review.runs_out ?? BEYOND) : null);
const range = ({ runs_out_earliest: earliest, runs_out_latest: latest }: ServiceReview): string | null =>
  earliest && `${earliest} to ${latest ?? BEYOND}`;
const orderBy = ({ order_by }: ServiceReview, today: string): Cell =>
  warnIf(order_by !== null && order_by <= today, order_by);

function peaksChart({ daily_peaks: days, forecast, capacity, peak }: ServiceReview): Markup {
  const times = forecast.map(({ time }) => time);
  const plots: Plot[] = [
    { label: 'Daily peak', colour: 'load', times: days.map(({ time }) => time), values: days.map((day) => day.peak) },
  ];
  if (forecast.length > 0) {
    plots.push(
      { label: 'Expected weekly peak', colour: 'main', times, values: forecast.map(({ expected }) => expected) },
      {
        label: '90% range',
        colour: 'main',
        times,
        values: forecast.map(({ high }) => high),
        fillTo: forecast.map(({ low }) => low),
      },
    );
  }
  if (capacity !== null) {
    const ends = [days[0]!.time, times.at(-1) ?? days.at(-1)!.time];
    plots.push({
      label: 'Capacity, less the reserve',
      colour: 'bad',
      times: ends,
      values: [capacity, capacity],
      isDashed: true,
    });
  }
  return chart('Transactions.', plots, 1.4 * Math.max(peak, capacity ?? 0, forecast.at(-1)?.expected ?? 0));
}

function section(review: ServiceReview, { currency, to }: CapacityReview): Markup {
  const { servers, lost, past_error, past_in_range, past_weeks_ahead, servers_to_add } = review;
  const isPriced = review.yearly_cost_always_on !== null;
  const [always, asNeeded] = isPriced
    ? [amount(review.yearly_cost_always_on, currency), amount(review.yearly_cost_as_needed, currency)]
    : [amount(review.yearly_kwh_always_on, 'kWh'), amount(review.yearly_kwh_as_needed, 'kWh')];
  return markup`<h2>${review.service}</h2>
${tiles([
  ['Peak', amount(review.peak), `on ${review.peak_time.slice(0, 10)}`],
  [
    'Capacity',
    amount(review.capacity),
    `${formatCount(servers ?? 0, 'server')}${lost ? ` without ${lost}` : ''}, less the reserve`,
  ],
  ['Runs out', runsOut(review), range(review)],
  ['Order by', orderBy(review, to), 'the earliest date, less the lead time'],
  ['Growth', percent(review.growth), 'over the coming year'],
  [
    'Servers in a year',
    amount(review.servers_in_a_year),
    servers_to_add === null ? null : `${servers_to_add || 'none'} to add`,
  ],
  ['A year, always on', always, `${asNeeded} with only those needed`],
  [
    'Past forecast error',
    percent(past_error),
    `${formatCount(past_weeks_ahead ?? 0, 'week')} ahead; ${percent(past_in_range)} within the range`,
  ],
])}
${peaksChart(review)}${list(review.notes)}`;
}

export function reviewPage(review: CapacityReview): string {
  const { growth, cost_change, lose } = review.what_if;
  const assumptions = [
    growth !== null && `growth of ${formatPercent(growth)} a year`,
    cost_change !== null && `a change of ${formatPercent(cost_change)} in each transaction's cost`,
    lose !== null && `the loss of the largest ${lose}`,
  ].filter((text) => text !== false);
  const body = markup`
${table(
  ['Service', 'Peak', 'Capacity', 'Growth', 'Runs out', 'Range', 'Order by', 'To add in a year'],
  review.services.map((one) => [
    one.service,
    amount(one.peak),
    amount(one.capacity),
    percent(one.growth),
    runsOut(one),
    range(one),
    orderBy(one, review.to),
    amount(one.servers_to_add),
  ]),
)}
${list(review.without_load.length > 0 ? [`No load is recorded for ${formatNames(review.without_load, 20)}.`] : [])}
${review.services.map((one) => section(one, review))}`;
  const assuming = assumptions.length > 0 ? `, assuming ${formatNames(assumptions)}` : '';
  return page('Capacity review', `Load from ${period(review.from, review.to)}${assuming}.`, body);
}
