import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { batchFromRows, rowsOf } from '../../analyze/cql/batch.js';
import { emptyStore } from '../../testing/store.js';
import { inputStreams } from '../model/streams.js';
import { Intake } from './intake.js';
import { SqlLog } from './sql-log.js';

const sample = (memory, count = 1) =>
  batchFromRows(inputStreams.samples.columns, Array(count).fill({ time: 1, server: 'web1', memory }));

async function openIntake() {
  const { db } = await emptyStore({ onDisk: true });
  const log = new SqlLog(db);
  const logged = async () =>
    (await log.read(0)).flatMap(({ entry }) =>
      entry.batch ? rowsOf(entry.batch).map((row) => row.memory) : [entry.kind],
    );
  return { db, log, logged, intake: new Intake(log, () => 1000) };
}

test('concurrent batches share records, and keep their order around other entries', async () => {
  const { intake, log, logged } = await openIntake();
  const send = (memory) => intake.append('samples', sample(memory));
  await Promise.all([send(1), send(2), send(3), intake.record({ kind: 'tick' }), send(4), send(5)]);
  expect(await logged()).toEqual([1, 2, 3, 'tick', 4, 5]);
  expect(await log.read(0)).toHaveLength(4);
});

test('a retry adds nothing, even within one group, for a day', async () => {
  const { intake, log, logged } = await openIntake();
  const send = (key, sender = 'a') => intake.append('samples', sample(1), { key, sender });
  const receipts = await Promise.all([send('x'), send('y'), send('y'), send('x'), send('x', 'b')]);
  expect(receipts.map(({ repeated }) => repeated)).toEqual([false, false, true, true, false]);
  expect(await logged()).toEqual([1, 1, 1]);

  await log.trim(Infinity, 1000 + 86_400_000);
  expect(await send('x')).toEqual({ repeated: true });
  await log.trim(Infinity, 1001 + 86_400_000);
  expect(await send('x')).toEqual({ repeated: false });
});

test('a key used for other rows is refused, not taken for a retry', async () => {
  const { intake } = await openIntake();
  await intake.append('samples', sample(1), { key: 'k' });
  await expect(intake.append('samples', sample(2), { key: 'k' })).rejects.toMatchObject({ kind: 'conflict' });
});

test('a full store refuses the batch and its key, and takes both once there is room', async () => {
  const { db, intake, logged } = await openIntake();
  await sql`pragma max_page_count = 1`.execute(db);
  await expect(intake.append('samples', sample(1, 5000), { key: 'k' })).rejects.toMatchObject({ kind: 'unavailable' });
  expect(intake.failure).toContain('full');

  await sql`pragma max_page_count = 1000000`.execute(db);
  expect(await intake.append('samples', sample(1, 5000), { key: 'k' })).toEqual({ repeated: false });
  expect(await logged()).toHaveLength(5000);
  expect(intake.failure).toBeUndefined();
});
