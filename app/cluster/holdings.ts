import { EventEmitter, once } from 'node:events';
import type { Logger } from '../../knowledge/model/logger.js';
import type { SiteSource } from '../../knowledge/site/source.js';
import { atomically, type Database, type StoreLocation } from '../../knowledge/store/database.js';
import { readPartitions, releasePartition, takePartition, type Tenure } from '../../knowledge/store/partitions.js';
import { PartitionThreads, prepareReaders } from '../analysis/partition-threads.js';

export interface HoldingsDependencies {
  readonly db: Database;
  readonly store: StoreLocation;
  readonly logger: Logger;
  readonly node: string;
  source(): SiteSource;
}

interface Holding {
  readonly tenure: Tenure;
  readonly threads: PartitionThreads;
}

/** Each of the nodes gets as many as the next, or one more. */
export function quotaOf(node: string, nodes: readonly string[], partitions: number): number {
  const sorted = [...new Set([node, ...nodes])].sort();
  return Math.floor(partitions / sorted.length) + Number(sorted.indexOf(node) < partitions % sorted.length);
}

/** The partitions that this node analyses. */
export class Holdings {
  quota = 0;
  private readonly held = new Map<number, Holding>();
  private readonly events = new EventEmitter().setMaxListeners(0);
  private busy: Promise<unknown> = Promise.resolve();
  private isStopped = false;

  constructor(private readonly deps: HoldingsDependencies) {}

  has(partition: number): boolean {
    return this.held.has(partition);
  }

  get threads(): PartitionThreads[] {
    return Array.from(this.held.values(), ({ threads }) => threads);
  }

  onChange(listener: () => void): void {
    this.events.on('change', listener);
  }

  /** A single machine has one partition, and nobody to place it. */
  async takeTheOnly(): Promise<void> {
    this.quota = 1;
    await this.take(0);
  }

  /** False if the node has its share already. */
  private take(partition: number): Promise<boolean> {
    return this.inTurn(async () => {
      await this.dropLost();
      if (this.has(partition)) return true;
      if (this.isStopped || this.held.size >= this.quota) return false;
      const { db, node, logger } = this.deps;
      const tenure = await atomically(db, async (transaction) => {
        const taken = await takePartition(transaction, partition, node);
        await prepareReaders(transaction, this.deps.source(), partition);
        return taken;
      });
      this.held.set(partition, { tenure, threads: new PartitionThreads(this.deps.source(), { ...this.deps, tenure }) });
      if ('url' in this.deps.store) logger.info({ ...tenure }, 'This node has taken a partition');
      this.events.emit('change');
      return true;
    });
  }

  /** Resolves, with the reason, once the partition is no longer analysed here. */
  async hold(partition: number): Promise<string> {
    if (!(await this.take(partition)) || !this.has(partition)) return 'The node has its share.';
    return (await once(this.events, `ended ${partition}`))[0];
  }

  /** Ends the analysis of partitions that have passed to another node. */
  verify(): Promise<void> {
    return this.inTurn(() => this.dropLost());
  }

  /** Temporal does not rebalance, so a node above its quota gives partitions up. */
  handBackSurplus(): Promise<void> {
    return this.inTurn(() => this.handBack([...this.held.values()].slice(this.quota)));
  }

  stop(): Promise<void> {
    this.isStopped = true;
    return this.inTurn(() => this.handBack([...this.held.values()]));
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.busy.then(work);
    this.busy = done.catch(() => {});
    return done;
  }

  private async dropLost(): Promise<void> {
    if (this.held.size === 0) return;
    for (const { partition, epoch, node } of await readPartitions(this.deps.db)) {
      const holding = this.held.get(partition);
      if (!holding || holding.tenure.epoch === epoch) continue;
      await holding.threads.stop({ checkpoint: false });
      this.deps.logger.warn({ partition, node }, 'Another node has taken over a partition');
      this.end(partition, 'Another node has taken it over.');
    }
  }

  private async handBack(holdings: readonly Holding[]): Promise<void> {
    const handBackOne = async ({ tenure, threads }: Holding): Promise<void> => {
      await threads.stop();
      // The next owner's epoch replaces it anyway.
      await releasePartition(this.deps.db, tenure).catch(() => {});
      this.end(tenure.partition, 'The node has handed it back.');
    };
    await Promise.all(holdings.map(handBackOne));
  }

  private end(partition: number, reason: string): void {
    this.held.delete(partition);
    this.events.emit(`ended ${partition}`, reason);
    this.events.emit('change');
  }
}
