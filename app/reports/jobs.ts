import type { History } from '../../knowledge/history/history.js';
import type { SiteSource } from '../../knowledge/site/source.js';
import type { Database } from '../../knowledge/store/database.js';
import type { EnergyLedger } from '../../plan/energy/ledger.js';
import type { EnergyProjection } from '../../plan/energy/projection.js';
import type { Backtest } from '../../scenarios/backtest/backtest.js';
import type { PolicyName } from '../../scenarios/backtest/policy-names.js';
import type { WhatIf } from '../../scenarios/backtest/trial.js';
import type { CapacityReview } from '../../scenarios/review/review.js';
import type { ReviewWhatIf } from '../../scenarios/review/service-review.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import type { EditReview } from '../api/views/site-files.js';
import type { PreviewRequest, QueryPreview } from './query-preview.js';

export interface JobContext {
  readonly source: SiteSource;
  /** A large site takes longer to parse than most trials of a query take to run. */
  site(): Promise<WholeSite>;
  readonly db: Database;
  readonly history: History;
}

interface Span {
  readonly from: number;
  readonly to: number;
}

/** The long computations that the API hands to a thread. Each loads only its own code, so that a thread starts soon. */
export const jobs = {
  async backtest(
    { site, history }: JobContext,
    asked: Span & WhatIf & { service: string; policy?: PolicyName; target?: number },
  ): Promise<Backtest> {
    const { replayPolicies, summarise } = await import('../../scenarios/backtest/backtest.js');
    const { storedLoad, trialOn } = await import('../../scenarios/backtest/load-source.js');
    const trial = await trialOn(await site(), asked.service, storedLoad(history, asked.from, asked.to), asked);
    return summarise(trial, replayPolicies(trial, asked.policy && [asked.policy], asked.target));
  },
  async review(
    { site, history }: JobContext,
    asked: Span & ReviewWhatIf & { service?: string },
  ): Promise<CapacityReview> {
    const { storedLoad } = await import('../../scenarios/backtest/load-source.js');
    const { reviewCapacity } = await import('../../scenarios/review/review.js');
    return reviewCapacity(await site(), storedLoad(history, asked.from, asked.to), asked, asked.service);
  },
  async preview(context: JobContext, asked: PreviewRequest): Promise<QueryPreview> {
    const { previewQuery } = await import('./query-preview.js');
    return previewQuery(context, asked);
  },
  async edit({ source }: JobContext, { file, text }: { file: string; text: string }): Promise<EditReview> {
    const { reviewEdit } = await import('../api/views/site-files.js');
    return reviewEdit(source.root, file, text);
  },
  async projection({ site }: JobContext, { from, to }: Span): Promise<EnergyProjection> {
    const { projectEnergy } = await import('../../plan/energy/projection.js');
    return projectEnergy(await site(), from, to);
  },
  async ledger({ site, db, history }: JobContext, { from, to }: Span): Promise<EnergyLedger> {
    const { readLedger } = await import('../../plan/energy/stored-ledger.js');
    return readLedger(await site(), db, history, from, to);
  },
};

export type JobName = keyof typeof jobs;
export type JobRequest<Name extends JobName> = Parameters<(typeof jobs)[Name]>[1];
export type JobResult<Name extends JobName> = Awaited<ReturnType<(typeof jobs)[Name]>>;
