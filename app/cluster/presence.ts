import type { Logger } from '../../knowledge/model/logger.js';
import type { Database } from '../../knowledge/store/database.js';
import { listNodes, removeNode, saveNodeReport, type NodeReport } from '../../knowledge/store/nodes.js';
import { removeSnapshot } from '../../knowledge/store/snapshots.js';
import { RECEPTION_GROUP } from '../../monitor/status.js';
import { Chore } from '../../workflows/temporal/chore.js';
import type { PartitionWorker } from '../../workflows/temporal/partition-worker.js';
import type { TemporalSettings } from '../../workflows/temporal/settings.js';
import type { SiteKeeper } from '../up/site-keeper.js';
import { quotaOf, type Holdings } from './holdings.js';
import { readProgress } from './status.js';

const REPORT_EVERY_MS = 1000;

export interface PresenceDependencies {
  readonly db: Database;
  readonly logger: Logger;
  readonly keeper: SiteKeeper;
  readonly holdings: Holdings;
  report(): Omit<NodeReport, 'takesPartitions'>;
}

/** A node among others: it reports itself, takes its share of the partitions, and learns how far they have read. */
export class Presence {
  /** The receive time that every partition has read up to. */
  received = 0;
  private worker: PartitionWorker | undefined;
  private readonly stopping = new AbortController();
  private chores: Chore[] = [];

  constructor(private readonly deps: PresenceDependencies) {}

  get faults(): string[] {
    const fault = this.chores[0]?.fault;
    return [
      ...(fault === undefined ? [] : [`PostgreSQL does not answer: ${fault}.`]),
      ...(this.worker?.reachesTemporal() === false ? ['Partitions cannot be taken: Temporal does not answer.'] : []),
    ];
  }

  async start(temporal: TemporalSettings): Promise<void> {
    const { logger, keeper, holdings } = this.deps;
    if (this.deps.report().roles.includes('analyzer')) {
      const { startPartitionWorker } = await import('../../workflows/temporal/partition-worker.js');
      this.worker = await startPartitionWorker(
        { ...temporal, address: temporal.address! },
        this.deps.db,
        {
          count: () => keeper.layout.count,
          quota: () => holdings.quota,
          hold: (partition) => holdings.hold(partition),
        },
        logger,
      );
    }
    const chore = (what: string, work: () => Promise<void>): Chore =>
      new Chore(what, () => REPORT_EVERY_MS, work, logger, this.stopping.signal);
    // Handing back waits for a checkpoint, and the reports must go on meanwhile.
    this.chores = [
      chore('reach PostgreSQL', () => this.report()),
      chore('even out the partitions', () => this.rebalance()),
    ];
  }

  async stop(): Promise<void> {
    const { db, holdings } = this.deps;
    this.stopping.abort();
    await Promise.all(this.chores.map(({ ended }) => ended));
    holdings.quota = 0;
    const { name } = this.deps.report();
    // Without the store, it is merely taken for lost.
    await Promise.allSettled([removeNode(db, name), removeSnapshot(db, `${RECEPTION_GROUP}/${name}`)]);
    await Promise.all([this.worker?.stop(), holdings.stop()]);
  }

  private async report(): Promise<void> {
    const { db, keeper, holdings } = this.deps;
    const report = { ...this.deps.report(), takesPartitions: this.worker?.reachesTemporal() ?? false };
    await saveNodeReport(db, report);
    const progress = await readProgress(db);
    this.received = Math.min(
      ...Array.from({ length: keeper.layout.count }, (_, partition) => progress.get(partition) ?? 0),
    );
    if (!report.takesPartitions) return;
    const takers = (await listNodes(db)).filter(({ isLost, takesPartitions }) => takesPartitions && !isLost);
    holdings.quota = quotaOf(
      report.name,
      takers.map(({ name }) => name),
      keeper.layout.count,
    );
  }

  private async rebalance(): Promise<void> {
    const { holdings } = this.deps;
    await holdings.verify();
    // Without Temporal, nobody would be offered what is handed back.
    if (this.worker?.reachesTemporal()) await holdings.handBackSurplus();
  }
}
