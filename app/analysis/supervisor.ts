import { setTimeout as sleep } from 'node:timers/promises';
import { Worker, type ResourceLimits } from 'node:worker_threads';
import { builtFile } from '../../knowledge/model/built-file.js';
import type { Logger } from '../../knowledge/model/logger.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import type { Database, StoreLocation } from '../../knowledge/store/database.js';
import type { FollowerThreadData, ThreadNote } from './follow.js';
import { Progress } from './progress.js';
import { recordCrash } from './strikes.js';

const RESTART_MS = 1000;
const CLOSING_MS = 10_000;
const WATCH_MS = 1000;

export interface SupervisedThread {
  /** Its `ProcessorKind`'s name. */
  readonly name: string;
  /** A file under dist/ that calls `followLog`. */
  readonly entry: string;
  /** A thread that spends longer on one record is ended. */
  readonly stuckAfterMs: number;
  readonly resourceLimits?: ResourceLimits;
}

/** Keeps a follower's thread running, and counts each crash against the record that it was processing. */
export class Supervisor {
  readonly progress = new Progress();
  /** Why the thread last ended, until it is reading again. */
  crash: string | undefined;
  private worker: Worker | undefined;
  private isStopping = false;
  private readonly running: Promise<void>;

  constructor(
    private readonly thread: SupervisedThread,
    private readonly deps: { readonly db: Database; readonly store: StoreLocation; readonly logger: Logger },
  ) {
    this.running = this.keepRunning();
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    this.worker?.postMessage('stop');
    const force = setTimeout(() => void this.worker?.terminate(), CLOSING_MS);
    await this.running;
    clearTimeout(force);
  }

  private async keepRunning(): Promise<void> {
    const { db, logger } = this.deps;
    while (!this.isStopping) {
      const cause = await this.runOnce();
      if (this.isStopping) return;
      const { position } = this.progress;
      this.crash = messageOf(cause);
      logger.error({ err: cause, position }, `The ${this.thread.name} thread ended; it restarts from its checkpoint`);
      const isSetAside =
        position > 0 && (await recordCrash(db, this.thread.name, position, this.crash).catch(() => false));
      if (isSetAside)
        logger.error(
          { position },
          'A record that crashed the analysis three times is set aside; history keeps its rows',
        );
      await sleep(RESTART_MS);
    }
  }

  private runOnce(): Promise<unknown> {
    const { progress, thread } = this;
    progress.position = 0;
    const workerData: FollowerThreadData = { store: this.deps.store, progress: progress.memory };
    const worker = (this.worker = new Worker(builtFile(thread.entry), {
      workerData,
      resourceLimits: thread.resourceLimits,
    }));
    worker.on('message', ({ level, fields, message }: ThreadNote) => this.deps.logger[level](fields, message));

    let cause: unknown = 'it ended by itself';
    const receivedAtStart = progress.received;
    let seen = { position: 0, watches: 0 };
    const watch = setInterval(() => {
      if (progress.received > receivedAtStart) this.crash = undefined;
      seen = { position: progress.position, watches: progress.position === seen.position ? seen.watches + 1 : 0 };
      if (seen.position === 0 || seen.watches * WATCH_MS < thread.stuckAfterMs) return;
      cause = `it spent over ${thread.stuckAfterMs / 1000} s on one record`;
      void worker.terminate();
    }, WATCH_MS);
    worker.on('error', (error) => (cause = error));
    return new Promise((resolve) => worker.once('exit', () => (clearInterval(watch), resolve(cause))));
  }
}
