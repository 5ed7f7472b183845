import { messageOf } from '../../knowledge/model/user-error.js';
import type { SiteSource } from '../../knowledge/site/source.js';
import { readCheckpoint, removeCheckpoint, saveCheckpoint } from '../../knowledge/store/checkpoints.js';
import { moveCursor, readCursor, readerName, removeCursor } from '../../knowledge/store/cursors.js';
import { atomically, openDatabase, type Database } from '../../knowledge/store/database.js';
import { readOpenFindings, recordFindings } from '../../knowledge/store/findings.js';
import { removeSnapshot } from '../../knowledge/store/snapshots.js';
import { ANALYSIS, SITE_QUERIES } from './health.js';
import { hasOwnQueries } from './site-statements.js';
import { Supervisor, type SupervisedThread, type SupervisorDependencies } from './supervisor.js';

const RETRY_MS = 5000;

const analysisThread: SupervisedThread = {
  name: ANALYSIS,
  entry: 'app/analysis/analysis-thread.js',
  resourceLimits: { maxYoungGenerationSizeMb: 16 },
};

const queriesThread: SupervisedThread = {
  name: SITE_QUERIES,
  entry: 'app/analysis/site-queries-thread.js',
  resourceLimits: { maxYoungGenerationSizeMb: 16, maxOldGenerationSizeMb: 1024 },
};

/** Closes the findings of queries that are gone, and lets the log be trimmed past their reader. */
function retireQueries(store: Database, partition: number): Promise<void> {
  const reader = readerName(SITE_QUERIES, partition);
  return atomically(store, async (db) => {
    const open = await readOpenFindings(db, reader);
    const events = open.map((finding) => ({
      change: 'closed' as const,
      finding: { ...finding, state: 'closed' as const, time: Date.now() },
    }));
    await recordFindings(db, events, reader);
    await removeCursor(db, reader);
    // How far its outputs are stored stays known, so that a later reader does not store them again.
    await removeSnapshot(db, reader);
    await removeCheckpoint(db, reader);
  });
}

/**
 * Gives the queries of a new partition an empty checkpoint. Without one they begin at that of Headroom's own analysis,
 * which may be past the first rows by then.
 */
export async function prepareReaders(db: Database, source: SiteSource, partition: number): Promise<void> {
  const reader = readerName(SITE_QUERIES, partition);
  const isNew = (await readCursor(db, readerName(ANALYSIS, partition))) === 0;
  if (!isNew || !hasOwnQueries(source) || (await readCheckpoint(db, reader))) return;
  await saveCheckpoint(db, reader, {});
  await moveCursor(db, reader, 0);
}

/** One partition's analysis: a thread for Headroom's own, and another while the site has queries of its own. */
export class PartitionThreads {
  private readonly analysis: Supervisor;
  private queries: Supervisor | undefined;
  private wantsQueries: boolean | undefined;
  private changing: Promise<void> = Promise.resolve();
  private retry: NodeJS.Timeout | undefined;

  constructor(
    source: SiteSource,
    private readonly deps: SupervisorDependencies,
  ) {
    this.analysis = new Supervisor(analysisThread, deps);
    this.setSite(source);
  }

  /** The receive time that Headroom's own analysis has read up to. */
  get received(): number {
    return this.analysis.progress.received;
  }

  get crash(): string | undefined {
    return this.analysis.crash;
  }

  setSite(source: SiteSource): void {
    if (this.wantsQueries === hasOwnQueries(source)) return;
    this.wantsQueries = hasOwnQueries(source);
    this.change();
  }

  /** With `checkpoint` false the threads are ended where they stand. */
  async stop({ checkpoint = true } = {}): Promise<void> {
    await this.changing;
    this.wantsQueries = undefined;
    clearTimeout(this.retry);
    await Promise.all([this.analysis.stop(checkpoint), this.queries?.stop(checkpoint)]);
  }

  private change(): void {
    this.changing = this.changing
      .then(() => this.startOrRetire())
      .catch((error: unknown) => {
        this.deps.logger.warn(
          { cause: messageOf(error) },
          "The findings of the site's former queries are not closed yet",
        );
        this.retry = setTimeout(() => this.change(), RETRY_MS);
      });
  }

  private async startOrRetire(): Promise<void> {
    const { db, store, tenure } = this.deps;
    if (this.wantsQueries) return void (this.queries ??= new Supervisor(queriesThread, this.deps));
    await this.queries?.stop();
    this.queries = undefined;
    if ('file' in store) return retireQueries(db, tenure.partition);
    const fenced = await openDatabase(store, { tenure });
    await retireQueries(fenced, tenure.partition).finally(() => fenced.destroy());
  }
}
