import { expect, test } from 'vitest';
import { batchFromRows, filterRows, rowsOf } from '../../analyze/cql/batch.js';
import { History } from '../history/history.js';
import { sealShard, shardsToSeal } from '../history/seal.js';
import { addDerivedRows, flushHistory } from '../history/writer.js';
import { inputStreams } from '../model/streams.js';
import { slowestCursor } from '../store/cursors.js';
import { ensurePartitions } from '../store/partitions.js';
import { Intake } from './intake.js';

export const samples = (...memories) =>
  batchFromRows(
    inputStreams.samples.columns,
    memories.map((memory) => ({ time: 1, server: 'web1', memory })),
  );

/** Even values go to partition 0 and odd ones to 1. */
export const byParity = (entry) =>
  [0, 1].flatMap((partition) => {
    const batch = entry.batch && filterRows(entry.batch, (row) => entry.batch.columns.memory[row] % 2 === partition);
    return batch?.length === 0 ? [] : [[partition, batch ? { ...entry, batch } : entry]];
  });

export async function readAll(log, partition = 0, stream = undefined) {
  const records = [];
  for (let page; (page = await log.read(partition, records.at(-1)?.position ?? 0, stream)).length > 0;)
    records.push(...page);
  return records;
}

export const valuesIn = (records) =>
  records.flatMap(({ entry }) => (entry.batch ? rowsOf(entry.batch).map((row) => row.memory) : [entry.kind]));

/** What every log must do. `open` gives an empty store and its log, as `{ db, log }`. */
export function logContract(open) {
  async function openIntake(route = undefined) {
    const { db, log } = await open();
    const newIntake = () => Object.assign(new Intake(log, () => 1000), route && { route });
    return {
      db,
      log,
      newIntake,
      intake: newIntake(),
      logged: async (partition) => valuesIn(await readAll(log, partition)),
    };
  }

  test('concurrent batches share records, and keep their order around other entries', async () => {
    const { intake, log, logged } = await openIntake();
    const send = (memory) => intake.append('samples', samples(memory));
    await Promise.all([send(1), send(2), send(3), intake.record({ kind: 'tick' }), send(4), send(5)]);
    expect(await logged()).toEqual([1, 2, 3, 'tick', 4, 5]);
    expect(await readAll(log)).toHaveLength(4);
    expect(valuesIn(await readAll(log, 0, 'samples'))).toEqual([1, 2, 3, 4, 5]);
  });

  test('a retry adds nothing, even within one group or after a trim, for a day', async () => {
    const { intake, log, logged } = await openIntake();
    const send = (key, sender = 'a') => intake.append('samples', samples(1), { key, sender });
    const receipts = await Promise.all([send('x'), send('y'), send('y'), send('x'), send('x', 'b')]);
    expect(receipts.map(({ repeated }) => repeated)).toEqual([false, false, true, true, false]);
    expect(await logged()).toEqual([1, 1, 1]);

    const { position } = (await readAll(log)).at(-1);
    await log.trim(0, position, 1000 + 86_400_000);
    expect(await send('x')).toEqual({ repeated: true });
    await log.trim(0, position, 1001 + 86_400_000);
    expect(await send('x')).toEqual({ repeated: false });
  });

  test("keys that their sender has settled are forgotten, and nobody else's", async () => {
    const { intake } = await openIntake();
    const send = (key, sender, settled) => intake.append('samples', samples(1), { key, sender, settled });
    await Promise.all([send('x', 'a'), send('y', 'a'), send('x', 'b')]);
    await send('z', 'a', ['z', 'x', ...Array.from({ length: 500 }, (_, index) => `unknown-${index}`)]);
    await send('next', 'a');
    await intake.drained();
    const receipts = await Promise.all([send('x', 'a'), send('y', 'a'), send('z', 'a'), send('x', 'b')]);
    expect(receipts.map(({ repeated }) => repeated)).toEqual([false, true, true, true]);
  });

  test('a key used for other rows is refused, not taken for a retry', async () => {
    const { intake } = await openIntake();
    await intake.append('samples', samples(1), { key: 'k', body: Buffer.from('1') });
    await expect(intake.append('samples', samples(2), { key: 'k', body: Buffer.from('2') })).rejects.toMatchObject({
      kind: 'conflict',
    });
  });

  test('a key holds across partitions, and across writers that race', async () => {
    const { newIntake, logged } = await openIntake(byParity);
    const writers = [newIntake(), newIntake(), newIntake()];
    for (const first of [0, 2, 4]) {
      const receipts = await Promise.all(
        writers.map((intake) => intake.append('samples', samples(first, first + 1), { key: `${first}` })),
      );
      expect(receipts.filter(({ repeated }) => !repeated)).toHaveLength(1);
    }
    await writers[0].record({ kind: 'tick' });
    await expect.poll(() => logged(0), { timeout: 30_000 }).toEqual([0, 2, 4, 'tick']);
    await expect.poll(() => logged(1), { timeout: 30_000 }).toEqual([1, 3, 5, 'tick']);
  });

  test('a trim drops one partition up to a position, and nothing else', async () => {
    const { intake, log, logged } = await openIntake(byParity);
    for (const first of [0, 2, 4]) await intake.append('samples', samples(first, first + 1));
    await log.trim(0, 0, 1000);
    await log.trim(1, (await readAll(log, 1))[1].position, 1000);
    expect([await logged(0), await logged(1)]).toEqual([[0, 2, 4], [5]]);
  });

  test('an entry of several megabytes comes back whole', async () => {
    const { intake, log } = await openIntake();
    const memory = Float64Array.from({ length: 300_000 }, (_, index) => index);
    await intake.append('samples', { length: memory.length, columns: { memory } });
    await intake.record({ kind: 'tick' });
    const [{ entry }, tick] = await readAll(log);
    expect([entry.batch.length, entry.batch.columns.memory.at(-1), tick.entry.kind]).toEqual([
      300_000,
      299_999,
      'tick',
    ]);
  });

  test("history gives each row once, however far each partition's writer has come", async () => {
    const { db, log, intake } = await openIntake(byParity);
    await ensurePartitions(db, 2);
    const stored = async () =>
      rowsOf(await new History(db, log).readAll({ stream: 'samples', from: 0, to: 2 }))
        .map((row) => row.memory)
        .sort();
    await intake.append('samples', samples(0, 1, 2, 3));
    await addDerivedRows(db, 'samples', [samples(5)], 1000, 1);
    for (const partition of [1, 0]) {
      expect(await stored()).toEqual([0, 1, 2, 3, 5]);
      await flushHistory(db, log, 1000, partition);
      expect(await stored()).toEqual([0, 1, 2, 3, 5]);
      await log.trim(partition, await slowestCursor(db, partition), 1000);
      expect(await readAll(log, partition)).toEqual([]);
    }
    for (const shard of await shardsToSeal(db, 1e7)) await sealShard(db, shard, 1e7);
    expect(await stored()).toEqual([0, 1, 2, 3, 5]);
  });
}
