import { setTimeout as sleep } from 'node:timers/promises';
import { Worker, type ResourceLimits } from 'node:worker_threads';
import { builtFile } from '../../knowledge/model/built-file.js';
import { formatBytes } from '../../knowledge/model/format.js';
import type { Logger } from '../../knowledge/model/logger.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import { readerName } from '../../knowledge/store/cursors.js';
import type { Database, StoreLocation } from '../../knowledge/store/database.js';
import type { Tenure } from '../../knowledge/store/partitions.js';
import type { FollowerThreadData, ThreadNote } from './follow.js';
import { Progress } from './progress.js';
import { readSuspensions, recordCrash, recordSuspension } from './strikes.js';

const RESTART_MS = 1000;
const CLOSING_MS = 10_000;
const WATCH_MS = 250;
/** One record may mean a rebuild from history. */
const RECORD_LIMIT_MS = 300_000;
/** Beyond the engine's own budget for a query, which ends most without the loss of the thread. */
const QUERY_LIMIT_MS = 15_000;
/** A thread's heap is capped, but its typed arrays are not; so the process is watched while one query runs. */
const QUERY_GROWTH_BYTES = 1e9;

export interface SupervisedThread {
  /** Its `ProcessorKind`'s name. */
  readonly name: string;
  /** A file under dist/ that calls `followLog`. */
  readonly entry: string;
  readonly resourceLimits?: ResourceLimits;
}

export interface SupervisorDependencies {
  readonly db: Database;
  readonly store: StoreLocation;
  readonly tenure: Tenure;
  readonly logger: Logger;
}

/** To be called every `WATCH_MS`. It says why the thread must be ended. Calls are counted, so a pause does not count. */
function watchdog(progress: Progress): () => string | undefined {
  let seen = { position: 0, turns: 0, ms: 0, bytes: 0 };
  return () => {
    const { position, turns, query } = progress;
    const bytes = query === 0 ? 0 : process.memoryUsage.rss();
    if (position !== seen.position || turns !== seen.turns) seen = { position, turns, ms: 0, bytes };
    else seen.ms += WATCH_MS;
    if (query === 0)
      return position > 0 && seen.ms >= RECORD_LIMIT_MS
        ? `it spent over ${RECORD_LIMIT_MS / 1000} s on one record`
        : undefined;
    if (bytes - seen.bytes > QUERY_GROWTH_BYTES)
      return `it took over ${formatBytes(QUERY_GROWTH_BYTES)} of memory at once`;
    return seen.ms >= QUERY_LIMIT_MS ? `it ran for over ${QUERY_LIMIT_MS / 1000} s without a result` : undefined;
  };
}

/** Keeps a follower's thread running. A crash counts against the site's query that was running, or else the record. */
export class Supervisor {
  readonly progress = new Progress();
  /** Why the thread last ended, until it is reading again. */
  crash: string | undefined;
  private worker: Worker | undefined;
  private isStopping = false;
  private readonly reader: string;
  private readonly running: Promise<void>;

  constructor(
    private readonly thread: SupervisedThread,
    private readonly deps: SupervisorDependencies,
  ) {
    this.reader = readerName(thread.name, deps.tenure.partition);
    this.running = this.keepRunning();
  }

  async stop(checkpoint = true): Promise<void> {
    this.isStopping = true;
    this.worker?.postMessage('stop');
    const force = setTimeout(() => void this.worker?.terminate(), checkpoint ? CLOSING_MS : 0);
    await this.running;
    clearTimeout(force);
  }

  private async keepRunning(): Promise<void> {
    while (!this.isStopping) {
      const cause = await this.runOnce().catch((error: unknown) => error);
      if (this.isStopping) return;
      this.crash = messageOf(cause);
      const { position } = this.progress;
      this.deps.logger.error(
        { err: cause, position },
        `The ${this.reader} thread ended; it restarts from its checkpoint`,
      );
      // If the store is away, the same crash is counted when it comes again.
      await this.blame(this.crash).catch(() => {});
      await sleep(RESTART_MS);
    }
  }

  private async blame(cause: string): Promise<void> {
    const { db, logger } = this.deps;
    const { position, query } = this.progress;
    if (query !== 0) await recordSuspension(db, this.reader, query, cause);
    else if (position > 0 && (await recordCrash(db, this.reader, position, cause)))
      logger.error({ position }, 'A record that crashed the analysis three times is set aside; history keeps its rows');
  }

  private async runOnce(): Promise<unknown> {
    const { progress, thread } = this;
    const { db, store, tenure, logger } = this.deps;
    progress.position = progress.query = 0;
    const suspensions = await readSuspensions(db, this.reader);
    if (this.isStopping) return undefined;
    const workerData: FollowerThreadData = { store, tenure, suspensions, progress: progress.memory };
    const worker = (this.worker = new Worker(builtFile(thread.entry), {
      workerData,
      resourceLimits: thread.resourceLimits,
    }));
    worker.on('message', ({ level, fields, message }: ThreadNote) => logger[level](fields, message));

    let cause: unknown;
    const receivedAtStart = progress.received;
    const verdict = watchdog(progress);
    const watch = setInterval(() => {
      if (progress.received > receivedAtStart) this.crash = undefined;
      if ((cause ??= verdict())) void worker.terminate();
    }, WATCH_MS);
    worker.on(
      'error',
      (error: NodeJS.ErrnoException) =>
        (cause = error.code === 'ERR_WORKER_OUT_OF_MEMORY' ? 'it ran out of memory' : error),
    );
    return new Promise((resolve) =>
      worker.once('exit', () => (clearInterval(watch), resolve(cause ?? 'it ended by itself'))),
    );
  }
}
