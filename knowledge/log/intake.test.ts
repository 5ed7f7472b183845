import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { emptyStore } from '../../testing/store.js';
import { Intake } from './intake.js';
import { logContract, readAll, samples, valuesIn } from './log-contract.fixture.js';
import { SqlLog } from './sql-log.js';

logContract(async () => {
  const { db } = await emptyStore();
  return { db, log: new SqlLog(db) };
});

test('a full store refuses the batch and its key, and takes both once there is room', async () => {
  const { db } = await emptyStore({ onDisk: true });
  const log = new SqlLog(db);
  const intake = new Intake(log);
  const send = () => intake.append('samples', samples(...Array(5000).fill(1)), { key: 'k' });
  await sql`pragma max_page_count = 1`.execute(db);
  await expect(send()).rejects.toMatchObject({ kind: 'unavailable' });
  expect(intake.failure).toContain('full');

  await sql`pragma max_page_count = 1000000`.execute(db);
  expect(await send()).toEqual({ repeated: false });
  expect(valuesIn(await readAll(log))).toHaveLength(5000);
  expect(intake.failure).toBeUndefined();
});

test('work that waits for a crowded commit joins it, and is never left waiting', async () => {
  const { db } = await emptyStore();
  const log = new SqlLog(db);
  const intake = new Intake(log);
  const send = (value) =>
    new Promise((resolve) => intake.beforeNextCommit(() => resolve(intake.append('samples', samples(value)))));
  const values = Array.from({ length: 30 }, (_, value) => value);
  await Promise.all(values.slice(0, 20).map(send));
  await Promise.all(values.slice(20).map(send));
  await intake.drained();
  const records = await readAll(log);
  expect([valuesIn(records), records.length]).toEqual([values, 3]);
});
