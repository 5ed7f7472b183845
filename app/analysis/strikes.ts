import { recordAudit } from '../../knowledge/store/audit.js';
import { atomically, type Database } from '../../knowledge/store/database.js';
import { readSnapshot, saveSnapshot } from '../../knowledge/store/snapshots.js';
import type { SetAside } from './health.js';

const STRIKES = 3;
const MOST_KEPT = 100;

interface Crashes {
  readonly position: number;
  readonly count: number;
  readonly setAside: readonly SetAside[];
}

const nameOf = (follower: string): string => `crashes/${follower}`;

export async function readSetAside(db: Database, follower: string): Promise<readonly SetAside[]> {
  return (await readSnapshot<Crashes>(db, nameOf(follower)))?.value.setAside ?? [];
}

/** Counts a crash against a log record. The third sets the record aside, and then this returns true. */
export function recordCrash(db: Database, follower: string, position: number, cause: string): Promise<boolean> {
  return atomically(db, async (transaction) => {
    const earlier = (await readSnapshot<Crashes>(transaction, nameOf(follower)))?.value;
    const count = earlier?.position === position ? earlier.count + 1 : 1;
    const isOut = count === STRIKES;
    const setAside = [...(earlier?.setAside ?? []), ...(isOut ? [{ position, time: Date.now(), cause }] : [])].slice(
      -MOST_KEPT,
    );
    await saveSnapshot(transaction, nameOf(follower), { position, count, setAside } satisfies Crashes);
    if (isOut)
      await recordAudit(transaction, {
        actor: 'headroom',
        action: 'batch.set-aside',
        subject: `${follower} at ${position}`,
        reason: cause,
      });
    return isOut;
  });
}

/** Why the site's queries that ended the follower's thread were suspended, by their marks. */
export async function readSuspensions(db: Database, follower: string): Promise<Map<number, string>> {
  return new Map((await readSnapshot<[number, string][]>(db, `suspensions/${follower}`))?.value);
}

export async function recordSuspension(db: Database, follower: string, mark: number, cause: string): Promise<void> {
  const suspensions = (await readSuspensions(db, follower)).set(mark, cause);
  await saveSnapshot(db, `suspensions/${follower}`, [...suspensions].slice(-MOST_KEPT));
}
