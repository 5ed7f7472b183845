import type { History } from '../../knowledge/history/history.js';
import type { Database } from '../../knowledge/store/database.js';
import type { EnergyLedger } from '../../plan/energy/ledger.js';
import { projectEnergy, type EnergyProjection } from '../../plan/energy/projection.js';
import { readLedger } from '../../plan/energy/stored-ledger.js';
import { replayPolicies, summarise, type Backtest } from '../../scenarios/backtest/backtest.js';
import { storedLoad, trialOn } from '../../scenarios/backtest/load-source.js';
import type { PolicyName } from '../../scenarios/backtest/policy-names.js';
import type { WhatIf } from '../../scenarios/backtest/trial.js';
import { reviewCapacity, type CapacityReview } from '../../scenarios/review/review.js';
import type { ReviewWhatIf } from '../../scenarios/review/service-review.js';
import type { WholeSite } from '../../workflows/loop/site.js';
import { previewQuery } from '../api/views/query-preview.js';

export interface JobContext {
  readonly site: WholeSite;
  readonly db: Database;
  readonly history: History;
}

interface Span {
  readonly from: number;
  readonly to: number;
}

/** The long computations that the API hands to a thread. */
export const jobs = {
  async backtest(
    { site, history }: JobContext,
    asked: Span & WhatIf & { service: string; policy?: PolicyName; target?: number },
  ): Promise<Backtest> {
    const trial = await trialOn(site, asked.service, storedLoad(history, asked.from, asked.to), asked);
    return summarise(trial, replayPolicies(trial, asked.policy && [asked.policy], asked.target));
  },
  review: ({ site, history }: JobContext, asked: Span & ReviewWhatIf & { service?: string }): Promise<CapacityReview> =>
    reviewCapacity(site, storedLoad(history, asked.from, asked.to), asked, asked.service),
  preview: previewQuery,
  projection: async ({ site }: JobContext, { from, to }: Span): Promise<EnergyProjection> =>
    projectEnergy(site, from, to),
  ledger: ({ site, db, history }: JobContext, { from, to }: Span): Promise<EnergyLedger> =>
    readLedger(site, db, history, from, to),
};

export type JobName = keyof typeof jobs;
export type JobRequest<Name extends JobName> = Parameters<(typeof jobs)[Name]>[1];
export type JobResult<Name extends JobName> = Awaited<ReturnType<(typeof jobs)[Name]>>;
