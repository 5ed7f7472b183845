import { setTimeout as sleep } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { SqlLog } from '../../knowledge/log/sql-log.js';
import type { StreamLog } from '../../knowledge/log/stream-log.js';
import type { Logger } from '../../knowledge/model/logger.js';
import { messageOf } from '../../knowledge/model/user-error.js';
import { openDatabase, type Database, type StoreLocation } from '../../knowledge/store/database.js';
import { Follower } from './follower.js';
import type { Processor, ProcessorKind } from './processor.js';
import { Progress } from './progress.js';

const POLL_MS = 200;
const RETRY_MS = 1000;

export interface FollowerThreadData {
  readonly store: StoreLocation;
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
        if (messageOf(error) !== reported)
          logger.error({ cause: (reported = messageOf(error)) }, `${what} cannot be stored; trying again`);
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
  sideWork?: (db: Database, log: StreamLog) => SideWork<P>,
): Promise<void> {
  const data = workerData as FollowerThreadData;
  const progress = new Progress(data.progress);
  const db = await openDatabase(data.store);
  const log = new SqlLog(db);
  const follower = new Follower(kind, { db, log, logger, working: (position) => (progress.position = position) });
  const doSideWork = sideWork?.(db, log);
  const [storeResults, storeHistory] = [tolerant('Results'), tolerant('History')];
  const stopping = new AbortController();
  parentPort!.once('message', () => stopping.abort());

  await follower.restore();
  for (let isStored = true; !stopping.signal.aborted;) {
    // Reading waits for the store, so that results never pile up in memory.
    const pageSize: number = isStored ? await follower.step() : 0;
    progress.received = follower.timeline.state.received;
    isStored = await storeResults(() => follower.commit());
    let hasMore = false;
    if (doSideWork) await storeHistory(async () => (hasMore = await doSideWork(follower)));
    const isBehind = pageSize > 0 && Date.now() - progress.received > 2 * POLL_MS;
    if (!isBehind && !hasMore) await sleep(POLL_MS);
  }
  await storeResults(() => follower.commit({ closing: true }));
  await db.destroy();
}
