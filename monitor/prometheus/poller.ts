import { setTimeout as sleep } from 'node:timers/promises';
import type { Intake } from '../../knowledge/log/intake.js';
import type { Logger } from '../../knowledge/model/logger.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import type { Database } from '../../knowledge/store/database.js';
import { readSnapshot, saveSnapshot } from '../../knowledge/store/snapshots.js';
import type { ServerDirectory } from '../metrics/directory.js';
import type { MeasureReport } from '../metrics/tally.js';
import { mappingOf, slackOf, type MonitorService, type MonitorSite } from '../site.js';
import { ServiceQuery } from './read.js';
import { serviceTotals } from './totals.js';

interface Gap {
  from: number;
  readonly to: number;
  readonly step: number;
}

interface Progress {
  /** Everything up to here is either logged or in a gap. */
  polledTo: number;
  readonly gaps: Gap[];
}

export interface BackfillReport {
  readonly next: number;
  readonly to: number;
  readonly problem?: string;
}

export interface PollerDependencies {
  readonly intake: Pick<Intake, 'append' | 'backfill'>;
  readonly db: Database;
  readonly logger: Logger;
  readonly directory: () => ServerDirectory;
}

/** Time for the scrapes that began before an instant to finish. */
const SCRAPE_DELAY_MS = 2000;
const RETRY_MS = 10_000;

/** Asks Prometheus for one service's samples each interval, and fills in the past and every outage behind that. */
export class Poller {
  private readonly stopping = new AbortController();
  private readonly live: ServiceQuery;
  private readonly past: ServiceQuery;
  private readonly running: Promise<void>;
  private progress: Progress | undefined;
  private backfillProblem: string | undefined;
  private lastFault: string | undefined;

  constructor(
    site: MonitorSite,
    private readonly service: MonitorService,
    private readonly deps: PollerDependencies,
  ) {
    const { signal } = this.stopping;
    this.live = new ServiceQuery(site, service, deps.directory, {
      signal,
      timeoutMs: Math.max(1000, slackOf(service) - SCRAPE_DELAY_MS),
    });
    this.past = new ServiceQuery(site, service, deps.directory, { signal });
    this.running = Promise.all([this.repeat(() => this.poll()), this.repeat(() => this.backfill())]).then(() => {});
  }

  reports(): MeasureReport[] {
    return this.live.tallies.map((tally) => tally.report());
  }

  backfillReport(): BackfillReport | undefined {
    const gap = this.progress?.gaps[0];
    return gap && { next: gap.from, to: gap.to, problem: this.backfillProblem };
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    await this.running;
  }

  /** Each round says how long to wait before the next. */
  private async repeat(round: () => Promise<number>): Promise<void> {
    const { signal } = this.stopping;
    while (!signal.aborted) {
      const pause = await round().catch((error: unknown) => {
        const fault = messageOf(error);
        if (!signal.aborted && fault !== this.lastFault) this.deps.logger.warn({ service: this.service.name }, fault);
        this.lastFault = fault;
        return Math.min(this.service.interval, RETRY_MS);
      });
      await sleep(pause, undefined, { signal }).catch(() => {});
    }
  }

  private async poll(): Promise<number> {
    const { interval, name } = this.service;
    const to = Math.floor((Date.now() - SCRAPE_DELAY_MS) / interval) * interval;
    const progress = (this.progress ??= await this.load(to - interval));
    if (to > progress.polledTo) {
      const time =
        to - progress.polledTo <= 2 * interval ? Math.floor(progress.polledTo / interval + 1) * interval : to;
      const batches = await this.live.read({ from: time, to: time, step: interval });
      if (batches.length === 0) this.live.assertComplete();
      // A retry, or another node, may ask for the same instant; its key lets only the first answer in.
      const delivery = { key: `${name} ${time}`, sender: 'prometheus' };
      await Promise.all(batches.map(({ stream, batch }) => this.deps.intake.append(stream, batch, delivery)));
      if (time - progress.polledTo > interval) this.addGap(progress, progress.polledTo + 1, time - 1);
      progress.polledTo = time;
      this.lastFault = undefined;
      await this.save();
    }
    return Math.max(0, Math.min(to, progress.polledTo) + interval + SCRAPE_DELAY_MS - Date.now());
  }

  private async backfill(): Promise<number> {
    const { progress, service, deps } = this;
    const gap = progress?.gaps[0];
    if (!gap) return 1000;
    // The past is read only once, so it is not spent on a mapping that is still being put right.
    const [{ measure, lastSeen }] = this.reports() as [MeasureReport];
    if (!lastSeen) {
      this.backfillProblem = `It begins once ${measure} matches a series.`;
      return 1000;
    }
    const part = this.past.firstPart(gap);
    const began = performance.now();
    if (part.from <= part.to) {
      const batches = await this.past.read(part, { withFormerMembers: true });
      this.backfillProblem = this.past.tallies.find(({ error }) => error)?.error;
      if (this.backfillProblem) return RETRY_MS;
      const delivery = { key: `${service.name} past ${part.from} ${part.to}`, sender: 'prometheus' };
      for (const { stream, batch } of batches) {
        await deps.intake.backfill(stream, batch, delivery);
        if (stream === 'samples') await deps.intake.backfill('services', serviceTotals(service.name, batch), delivery);
      }
    }
    gap.from = part.to + part.step;
    if (gap.from > gap.to) progress.gaps.shift();
    await this.save();
    // Prometheus has other work: it is kept busy at most half of the time.
    return performance.now() - began;
  }

  private addGap(progress: Progress, from: number, to: number): void {
    const earliest = Math.max(from, to - mappingOf(this.service)!.backfill);
    if (earliest < to) progress.gaps.push({ from: earliest, to, step: this.past.stepFor(to - earliest) });
  }

  private async load(polledTo: number): Promise<Progress> {
    const saved = await readSnapshot<Progress>(this.deps.db, `prometheus/${this.service.name}`);
    if (saved) return saved.value;
    const progress = { polledTo, gaps: [] };
    this.addGap(progress, 0, polledTo);
    return progress;
  }

  private save(): Promise<void> {
    return saveSnapshot(this.deps.db, `prometheus/${this.service.name}`, this.progress);
  }
}
