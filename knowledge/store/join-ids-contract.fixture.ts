import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { atomically } from './database.js';
import { JoinIds, LostClaim } from './join-ids.js';

const HOUR = 3_600_000;
const claim = (id, at, more = {}) => ({ id, at, expires: at + HOUR, ...more });

async function commit(db, ids, time = 0) {
  await atomically(db, (transaction) => ids.write(transaction, time));
  ids.clear();
}

/** What the id registry must do on any store. `open` gives an empty one. */
export function joinIdsContract(open) {
  test('an id is granted once, and again only to a replay or after it has expired', async () => {
    const db = await open();
    const ids = new JoinIds(db, 0);
    const odd = `'"\0${'x'.repeat(10_000)}`;
    expect(await ids.claim([claim('a', 5), claim('a', 6), claim(odd, 5)])).toEqual([true, false, true]);
    await commit(db, ids);

    const again = new JoinIds(db, 0);
    const claims = [claim('a', 5), claim(odd, 6), claim('b', 4, { unless: ['a'] }), claim('c', 5, { unless: ['a'] })];
    expect(await again.claim(claims)).toEqual([true, false, true, false]);
    expect(await again.claim([claim('a', 5 + HOUR), claim('a', 6 + HOUR)])).toEqual([false, true]);
    await commit(db, again);
    expect(await new JoinIds(db, 0).claim([claim('a', 7 + HOUR)])).toEqual([false]);
  });

  test('a claim that did not commit is forgotten, and one whose commit is in doubt can be written again', async () => {
    const db = await open();
    await new JoinIds(db, 0).claim([claim('a', 5)]);
    const ids = new JoinIds(db, 0);
    expect(await ids.claim([claim('a', 6)])).toEqual([true]);
    await ids.write(db, 0);
    await commit(db, ids);
    expect(await ids.claim([claim('a', 7)])).toEqual([false]);
  });

  test('of two partitions that were granted an id, only one commits', async () => {
    const db = await open();
    const [first, second] = [new JoinIds(db, 0), new JoinIds(db, 1)];
    for (const ids of [first, second]) expect(await ids.claim([claim('a', 5)])).toEqual([true]);
    await commit(db, first);
    await expect(commit(db, second)).rejects.toThrow(LostClaim);
    expect(await new JoinIds(db, 1).claim([claim('a', 5)])).toEqual([false]);
  });

  test('expired ids are dropped', async () => {
    const db = await open();
    const ids = new JoinIds(db, 0);
    await ids.claim([claim('a', 0), claim('b', HOUR)]);
    await commit(db, ids, 2 * HOUR);
    expect((await sql`select at from join_ids`.execute(db)).rows).toEqual([{ at: HOUR }]);
  });
}
