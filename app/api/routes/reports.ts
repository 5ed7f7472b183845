import { z } from 'zod';
import { DAY_MS } from '../../../knowledge/model/time.js';
import { checkSpan } from '../../../plan/energy/span.js';
import { policyNames } from '../../../scenarios/backtest/policy-names.js';
import { whatIfValues } from '../../../scenarios/backtest/what-if.js';
import { formatCsv } from '../../cli/output.js';
import { backtestPage } from '../../reports/backtest-page.js';
import { JobQueue } from '../../reports/job-queue.js';
import { reviewPage } from '../../reports/review-page.js';
import { reviewRows } from '../../reports/review-rows.js';
import { defineRoute, timeParameter, type Call } from '../route.js';

export type { EnergyLedger, MeteredSavings, Savings } from '../../../plan/energy/ledger.js';
export type { EnergyProjection, ProjectedEnergy } from '../../../plan/energy/projection.js';
export type { Backtest, BacktestSeries, PolicyOutcome } from '../../../scenarios/backtest/backtest.js';
export type { PolicyName } from '../../../scenarios/backtest/policy-names.js';
export type { CapacityReview } from '../../../scenarios/review/review.js';
export type { ServiceReview } from '../../../scenarios/review/service-review.js';

// Apart, so that the overview's savings never wait behind a back-test.
const [replays, energy] = [new JobQueue(), new JobQueue()];

const span = { from: timeParameter.optional(), to: timeParameter.optional() };
const format = z.enum(['json', 'html', 'csv']).default('json');
const whatIf = z.object(whatIfValues).partial();

/** It ends now at the latest, and begins `days` before its end unless it says otherwise. */
function pastSpan(query: { from?: number; to?: number }, days: number): { from: number; to: number } {
  const to = Math.min(query.to ?? Infinity, Date.now());
  const from = query.from ?? to - days * DAY_MS;
  checkSpan(from, to);
  return { from, to };
}

function download({ response }: Pick<Call, 'response'>, file: string, text: string): undefined {
  response.attachment(file).send(text);
}

export const routes = [
  defineRoute({
    method: 'get',
    path: '/api/v1/services/:service/backtest',
    role: 'viewer',
    summary: 'Replays stored load, the last two weeks by default, through the live policy and its baselines',
    query: whatIf.omit({ cost_change: true }).extend({ ...span, policy: z.enum(policyNames).optional(), format }),
    async handle(call) {
      const { params, query } = call;
      const result = await replays.run(call, 'backtest', { ...query, ...params, ...pastSpan(query, 14) });
      if (query.format === 'json') return result;
      return download(
        call,
        `backtest.${query.format}`,
        query.format === 'html' ? backtestPage(result) : formatCsv(result.policies),
      );
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/report',
    role: 'viewer',
    summary: 'The capacity review, from the last year by default: peaks, when each pool runs out, and cost',
    query: whatIf
      .pick({ growth: true, cost_change: true })
      .extend({ ...span, service: z.string().optional(), lose: z.string().optional(), format }),
    async handle(call) {
      const { query } = call;
      const review = await replays.run(call, 'review', {
        ...query,
        costChange: query.cost_change,
        ...pastSpan(query, 366),
      });
      if (query.format === 'json') return review;
      return download(
        call,
        `capacity-review.${query.format}`,
        query.format === 'html' ? reviewPage(review) : formatCsv(reviewRows(review)),
      );
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/energy/projection',
    role: 'viewer',
    summary: "The energy, cost and CO2 that the site's timers would come to, over the next 30 days by default",
    query: z.object(span),
    handle(call) {
      const { from = Date.now(), to = from + 30 * DAY_MS } = call.query;
      return energy.run(call, 'projection', { from, to });
    },
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/energy/ledger',
    role: 'viewer',
    summary: 'The energy that was really saved, over the last 30 days by default',
    query: z.object(span),
    handle: (call) => energy.run(call, 'ledger', pastSpan(call.query, 30)),
  }),
];
