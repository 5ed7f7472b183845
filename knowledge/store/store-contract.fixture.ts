import { deepStrictEqual } from 'node:assert';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { listAudit, recordAudit } from './audit.js';
import { readCheckpoint, removeCheckpoint, saveCheckpoint } from './checkpoints.js';
import { atomically, exclusively } from './database.js';
import { FINDING_TOPIC, listFindings, markFinding, recordFindings } from './findings.js';
import { readMeterDays, saveMeterReadings } from './meters.js';
import { migrate } from './migrate.js';
import { listNodes, removeNode, saveNodeReport } from './nodes.js';
import { readOutbox, removeFromOutbox } from './outbox.js';
import { ensurePartitions, readPartitions, releasePartition, takePartition } from './partitions.js';
import { countResults, expireResults, lastPosition, readHoldings, readResults, recordResults } from './results.js';
import { readSnapshot, readSnapshots, saveSnapshot } from './snapshots.js';

const TIME = 1_798_761_600_123;
const event = (change, id, time) => ({
  change,
  finding: { id, time, state: change === 'closed' ? 'closed' : 'open', kind: 'spike', summary: 'a\0b' },
});

/** What the store must do on either database. `open` gives an empty one, as `{ db }`. */
export function storeContract(open) {
  test('a finding commits with its outbox row, or neither does', async () => {
    const { db } = await open();
    const failing = atomically(db, async (transaction) => {
      await recordFindings(transaction, [event('opened', 'gone', TIME)]);
      throw new Error('a crash');
    });
    await expect(failing).rejects.toThrow('a crash');
    await recordFindings(db, [
      event('opened', 'a', TIME),
      event('opened', 'b', TIME + 1),
      event('closed', 'a', TIME + 2),
    ]);
    await migrate(db);

    expect(await listFindings(db)).toMatchObject([
      { id: 'b', state: 'open', summary: 'a\0b' },
      { id: 'a', opened: TIME, closed: TIME + 2 },
    ]);
    expect(await listFindings(db, { after: 'b' })).toMatchObject([{ id: 'a' }]);
    const [first, ...rest] = await readOutbox(db, FINDING_TOPIC);
    await removeFromOutbox(db, [first.id]);
    expect(await readOutbox(db, FINDING_TOPIC)).toEqual(rest);
    expect(rest.map(({ body }) => `${body.change} ${body.finding.id}`)).toEqual(['opened b', 'closed a']);
  });

  test('a finding that has passed to another owner is not changed or announced by the former', async () => {
    const { db } = await open();
    await recordFindings(db, [event('opened', 'moved', TIME)], 'former');
    await markFinding(db, 'moved', { owner: 'present' });
    await recordFindings(db, [event('closed', 'moved', TIME + 1), event('opened', 'own', TIME + 2)], 'former');
    await recordFindings(db, [event('closed', 'moved', TIME + 3)], 'present');
    expect(await listFindings(db)).toMatchObject([{ id: 'own' }, { id: 'moved', closed: TIME + 3 }]);
    expect((await readOutbox(db, FINDING_TOPIC)).map(({ body }) => body.finding.time - TIME)).toEqual([0, 2, 3]);
  });

  test('a checkpoint of any size comes back whole, and replaces the one before', async () => {
    const { db } = await open();
    const doubles = Float64Array.from({ length: 300_000 }, (_, index) => index / 7);
    const large = {
      parts: new Map([['a', doubles.subarray(3)]]),
      few: doubles.slice(0, 5),
      more: doubles.slice(0, 9000),
    };
    await atomically(db, (transaction) => saveCheckpoint(transaction, 'one', large));
    await atomically(db, (transaction) => saveCheckpoint(transaction, 'other', large));
    await atomically(db, (transaction) => saveCheckpoint(transaction, 'other', { codes: Int32Array.of(1, 2) }));
    deepStrictEqual(await readCheckpoint(db, 'one'), large);
    expect(await readCheckpoint(db, 'other')).toEqual({ codes: Int32Array.of(1, 2) });
    await removeCheckpoint(db, 'one');
    expect(await readCheckpoint(db, 'one')).toBeUndefined();
  });

  test('a small array from a checkpoint holds no memory but its own', async () => {
    const { db } = await open();
    // Texts of each length put the arrays at every alignment.
    const parts = Array.from({ length: 8 }, (_, length) => ({
      text: 'x'.repeat(length),
      arrays: [Float64Array.of(1, 2), Int32Array.of(3), Uint8Array.of(4), Buffer.of(5)],
    }));
    await atomically(db, (transaction) => saveCheckpoint(transaction, 'one', parts));
    const read = await readCheckpoint(db, 'one');
    deepStrictEqual(read, parts);
    for (const { arrays } of read) expect(arrays.map(({ buffer }) => buffer.byteLength)).toEqual([16, 4, 1, 1]);
  });

  test('the audit trail takes any text, and cannot be changed', async () => {
    const { db } = await open();
    await recordAudit(db, { time: TIME, actor: 'ann', action: 'plan.approved', subject: "p'1", reason: '夜間\0' });
    await expect(sql`update audit set actor = 'bob'`.execute(db)).rejects.toThrow('append-only');
    await expect(sql`delete from audit`.execute(db)).rejects.toThrow('append-only');
    expect(await listAudit(db, { limit: 9 })).toMatchObject([
      { id: 1, time: TIME, subject: "p'1", reason: expect.stringMatching(/^夜間/) },
    ]);
  });

  test('exclusive transactions lose no update', async () => {
    const { db } = await open();
    const count = () =>
      exclusively(db, 'count', async (transaction) =>
        saveSnapshot(transaction, 'count', ((await readSnapshot(transaction, 'count'))?.value ?? 0) + 1),
      );
    await Promise.all(Array.from({ length: 20 }, count));
    expect((await readSnapshot(db, 'count')).value).toBe(20);
  });

  test('snapshots keep typed arrays and maps, by group', async () => {
    const { db } = await open();
    const value = new Map([['a', Float64Array.of(0.1, NaN)]]);
    for (const name of ['group/1', 'group/0', 'groups/0']) await saveSnapshot(db, name, value, TIME);
    expect(await readSnapshots(db, 'group')).toEqual(
      ['group/0', 'group/1'].map((name) => ({ name, time: TIME, value })),
    );
  });

  test('meter readings add up by day', async () => {
    const { db } = await open();
    for (const watts of [100.5, 80]) await saveMeterReadings(db, TIME, [{ server: 'web1', power: 'on', watts }]);
    expect(await readMeterDays(db, TIME, TIME + 1)).toMatchObject([{ readings: 2, total: 180.5, lowest: 80 }]);
  });

  test("a partition's epoch only rises, and a former owner cannot release it", async () => {
    const { db } = await open();
    await ensurePartitions(db, 1);
    const former = await takePartition(db, 0, 'a');
    await ensurePartitions(db, 2);
    await takePartition(db, 0, 'b');
    await releasePartition(db, former);
    expect(await readPartitions(db)).toMatchObject([
      { epoch: 2, node: 'b' },
      { epoch: 0, node: null },
    ]);
  });

  test("partitions' results share one run of positions, which outlasts the rows", async () => {
    const { db } = await open();
    const feed = { name: 'hot', readers: ['vendor'], keepMs: 1000 };
    const changes = Array.from({ length: 1500 }, (_, n) => ({ at: TIME, sign: '+', row: `{"n":${n}}` }));
    const restated = (rows) => ({ kind: 'restated', feed, at: TIME, rows });
    await Promise.all([0, 1].map((own) => recordResults(db, [restated([]), { kind: 'changes', feed, changes }], own)));
    expect((await readResults(db, 'hot', 1000)).map(({ first }) => first)).toEqual([1001, 1501, 2501]);
    expect(await countResults(db, 'hot', 1)).toBe(1500);
    await recordResults(db, [restated(['{"n":7}'])], 0);
    const { position, parts } = await readHoldings(db, 'hot');
    expect([position, parts.map(({ lines }) => lines.length)]).toEqual([4499, [1, 1500]]);
    await expireResults(db, TIME + 1001);
    expect([await countResults(db, 'hot'), await lastPosition(db, 'hot')]).toEqual([0, 4499]);
  });

  test('a node that stops reporting is lost, and one that leaves is gone', async () => {
    const { db } = await open();
    for (const name of ['quiet', 'left']) await saveNodeReport(db, { name });
    await sql`update nodes set seen = seen - 60000`.execute(db);
    await removeNode(db, 'left');
    expect(await listNodes(db)).toMatchObject([{ name: 'quiet', isLost: true }]);
  });
}
