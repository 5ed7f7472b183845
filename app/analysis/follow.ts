import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { openStore } from '../../knowledge/log/open-log.js';
import type { LogRecord, StreamLog } from '../../knowledge/log/stream-log.js';
import type { Logger } from '../../knowledge/model/logger.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import type { Database, StoreLocation } from '../../knowledge/store/database.js';
import { LostClaim } from '../../knowledge/store/join-ids.js';
import type { Tenure } from '../../knowledge/store/partitions.js';
import { Follower } from './follower.js';
import type { Processor, ProcessorKind } from './processor.js';
import { Progress } from './progress.js';

const POLL_MS = 200;
const RETRY_MS = 1000;

export interface FollowerThreadData {
  readonly store: StoreLocation;
  readonly tenure: Tenure;
  /** Why queries of the site's were suspended, by their marks. */
  readonly suspensions: ReadonlyMap<number, string>;
  readonly progress: SharedArrayBuffer;
}

export type ThreadNote = { readonly level: keyof Logger; readonly fields: object; readonly message: string };

const note = (level: keyof Logger) => (fields: object, message: string) =>
  parentPort!.postMessage({ level, fields, message } satisfies ThreadNote);
const logger: Logger = { info: note('info'), warn: note('warn'), error: note('error') };

/** A failure of the store, such as a full disk, passes; so it is reported once and is no crash. */
function tolerant(what: string): (work: () => Promise<unknown>) => Promise<boolean> {
  let reported: string | undefined;
  return (work) =>
    work().then(
      () => ((reported = undefined), true),
      async (error: unknown) => {
        // Only a replay can take back the rows that were joined.
        if (error instanceof LostClaim) throw error;
        if (messageOf(error) !== reported)
          logger.error({ cause: (reported = messageOf(error)) }, `${what}; trying again`);
        await sleep(RETRY_MS);
        return false;
      },
    );
}

/** Work that shares the thread. True if there is more to do at once. */
export type SideWork<P extends Processor> = (follower: Follower<P>) => Promise<boolean>;

/** The body of a follower's thread. It runs until the parent posts a message, and then checkpoints. */
export async function followLog<P extends Processor>(
  kind: ProcessorKind<P>,
  sideWork?: (db: Database, log: StreamLog, partition: number) => SideWork<P>,
): Promise<void> {
  const data = workerData as FollowerThreadData;
  const progress = new Progress(data.progress);
  const { partition } = data.tenure;
  const { db, log, close } = await openStore(data.store, { tenure: data.tenure });
  const follower = new Follower(kind, {
    db,
    log,
    partition,
    logger,
    working: (position) => (progress.position = position),
  });
  const doSideWork = sideWork?.(db, log, partition);
  const readLog = tolerant('The log cannot be read');
  const storeResults = tolerant('Results cannot be stored');
  const storeHistory = tolerant('History cannot be stored');
  const stopping = new AbortController();
  parentPort!.once('message', () => stopping.abort());

  await follower.restore();
  for (let isStored = true; !stopping.signal.aborted;) {
    // Reading waits for the store, so that results never pile up in memory.
    let page: LogRecord[] = [];
    if (isStored) await readLog(async () => (page = await follower.nextPage()));
    await follower.process(page);
    progress.received = follower.timeline.state.received;
    isStored = await storeResults(() => follower.commit());
    let hasMore = false;
    if (doSideWork) await storeHistory(async () => (hasMore = await doSideWork(follower)));
    const isBehind = page.length > 0 && Date.now() - progress.received > 2 * POLL_MS;
    if (!isBehind && !hasMore) await sleep(POLL_MS);
  }
  await storeResults(() => follower.commit({ closing: true }));
  await close();
}
