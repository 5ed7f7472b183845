import { formatTime } from '../../../knowledge/model/format.js';
import { UserError } from '../../../knowledge/model/user-error.js';
import { readSnapshots } from '../../../knowledge/store/snapshots.js';
import { ANALYSIS_HEALTH, type AnalysisHealth } from '../../analysis/health.js';
import type { AppContext } from '../../context.js';
import { defineRoute } from '../route.js';

export interface HealthView {
  /** Why Headroom is not ready; empty when it is. */
  readonly faults: readonly string[];
  readonly site: { readonly revision: string; readonly fault: string | null };
  /** The analysis has read the log up to here. */
  readonly analysed_through: string | null;
  /** The analysis is learning from history, and raises nothing yet. */
  readonly warming: boolean;
  /** Rows that are in history but were not analysed, because of their timestamps. */
  readonly late_rows: number;
  readonly future_rows: number;
  /** Senders whose latest rows were late or from the future. A positive offset is a clock that is fast. */
  readonly skewed: readonly {
    readonly name: string;
    readonly offset_seconds: number;
    readonly rows: number;
    readonly seen: string;
  }[];
  /** Log records that crashed the analysis three times. */
  readonly set_aside: readonly { readonly position: number; readonly time: string; readonly cause: string }[];
}

export async function readHealth(context: AppContext): Promise<HealthView> {
  const partitions = (await readSnapshots<AnalysisHealth>(context.db, ANALYSIS_HEALTH)).map(({ value }) => value);
  return {
    faults: await context.faults(),
    site: { revision: context.site().source.revision, fault: context.siteFault() ?? null },
    analysed_through:
      partitions.length > 0 ? formatTime(Math.min(...partitions.map(({ received }) => received))) : null,
    warming: partitions.some(({ warmingSince }) => warmingSince !== undefined),
    late_rows: partitions.reduce((sum, { lateRows }) => sum + lateRows, 0),
    future_rows: partitions.reduce((sum, { futureRows }) => sum + futureRows, 0),
    skewed: partitions.flatMap(({ skewed }) =>
      skewed.map(({ name, offsetMs, rows, seen }) => ({
        name,
        offset_seconds: Math.round(offsetMs / 1000),
        rows,
        seen: formatTime(seen),
      })),
    ),
    set_aside: partitions.flatMap(({ setAside }) =>
      setAside.map(({ position, time, cause }) => ({ position, time: formatTime(time), cause })),
    ),
  };
}

export const routes = [
  defineRoute({
    method: 'get',
    path: '/healthz',
    role: 'anyone',
    summary: 'The process answers',
    handle: () => ({ status: 'alive' }),
  }),
  defineRoute({
    method: 'get',
    path: '/readyz',
    role: 'anyone',
    summary: 'Data are accepted and plans can run',
    async handle({ context }) {
      // Anyone may ask, so the causes are given only by /api/v1/health.
      if ((await context.faults()).length > 0)
        throw new UserError('Headroom is not ready; /api/v1/health says why.', 'unavailable');
      return { status: 'ready' };
    },
  }),
  defineRoute({
    method: 'get',
    path: '/metrics',
    role: 'viewer',
    summary: "Headroom's own metrics, for Prometheus",
    handle: async ({ context, response }) =>
      void response.type(context.metrics.contentType).send(await context.metrics.metrics()),
  }),
  defineRoute({
    method: 'get',
    path: '/api/v1/health',
    role: 'viewer',
    summary: "Headroom's own state: readiness, the site, lag, late rows and skewed clocks",
    handle: ({ context }) => readHealth(context),
  }),
];
