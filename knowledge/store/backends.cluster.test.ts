import { rmSync } from 'node:fs';
import path from 'node:path';
import { sql } from 'kysely';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startNats, startPostgres } from '../../bench/backends.js';
import { freePort } from '../../execute/free-port.js';
import { scratchFolder } from '../../testing/files.js';
import { describeWith } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import { Intake } from '../log/intake.js';
import { byParity, logContract, readAll, samples, valuesIn } from '../log/log-contract.fixture.js';
import { openLog } from '../log/open-log.js';
import { atomically, openDatabase } from './database.js';
import { joinIdsContract } from './join-ids-contract.fixture.js';
import { migrate } from './migrate.js';
import { ensurePartitions, takePartition } from './partitions.js';
import { readSnapshot, saveSnapshot } from './snapshots.js';
import { storeContract } from './store-contract.fixture.js';

const natsFolder = scratchFolder();
let postgres, nats;

async function connect(location, options = undefined) {
  const db = await openDatabase(location, options);
  onTestFinished(() => db.destroy());
  return db;
}

async function open(servers = undefined) {
  const location = { url: await postgres.newDatabase(), nats: servers };
  const db = await connect(location);
  await migrate(db);
  const log = await openLog(db, location);
  onTestFinished(() => log.close());
  return { db, log, location };
}

describeWith(['initdb', 'postgres', 'nats-server'], 'back ends', () => {
  beforeAll(
    async () =>
      void ([postgres, nats] = await Promise.all([
        startPostgres(scratchFolder(), await freePort()),
        startNats(natsFolder, await freePort()),
      ])),
  );
  afterAll(() => Promise.all([postgres?.stop(), nats?.stop()]));

  describe('the store on PostgreSQL', () => {
    storeContract(open);
    joinIdsContract(async () => (await open()).db);

    test('a former owner commits nothing, not even the transaction that it was paused in', async () => {
      const { db, location } = await open();
      await ensurePartitions(db, 1);
      const former = await connect(location, { tenure: await takePartition(db, 0, 'a') });
      const write = (store, value) => atomically(store, (transaction) => saveSnapshot(transaction, 'result', value));
      await write(former, 'first');
      const paused = atomically(former, async (transaction) => {
        await write(transaction, 'paused');
        await takePartition(db, 0, 'b');
      });
      await expect(paused).rejects.toThrow();
      await expect(write(former, 'woken')).rejects.toThrow('passed to another owner');
      expect((await readSnapshot(db, 'result')).value).toBe('first');
    });
  });

  describe('the log in PostgreSQL', () => {
    logContract(() => open());

    test('cannot be swapped for another', async () => {
      const { db, location } = await open();
      await expect(openLog(db, { ...location, nats: nats.url })).rejects.toThrow('unset HEADROOM_LOG_STORE');
    });
  });

  describe('the log on NATS', () => {
    logContract(() => open(nats.url));

    test('a writer that is paused before its commit holds nobody up, and logs nothing twice when it wakes', async () => {
      const { db, log } = await open(nats.url);
      const send = (memory, key) =>
        log.append(
          [
            {
              entry: { kind: 'rows', stream: 'samples', batch: samples(memory, memory + 1) },
              once: { key, fingerprint: 1 },
            },
          ],
          1,
          byParity,
        );
      const { publish } = log;
      let wake;
      log.publish = async (...args) => {
        log.publish = publish;
        const verdicts = await publish.apply(log, args);
        await new Promise((resolve) => (wake = resolve));
        return verdicts;
      };
      const paused = send(0, 'paused');
      await waitFor('the messages to be published', () => wake);
      await send(2, 'other');
      await waitFor('the reader to pass them', async () => (await readAll(log, 0)).length > 0);
      wake();
      expect(await paused).toEqual(['logged']);
      await waitFor('the second attempt', async () => (await readAll(log, 1)).length === 2);
      expect([valuesIn(await readAll(log, 0)), valuesIn(await readAll(log, 1))]).toEqual([
        [2, 0],
        [3, 1],
      ]);
      expect((await sql`select 1 from log_verdicts where topic is null`.execute(db)).rows).toHaveLength(2);
    });

    test('refuses rows while the server is away, and goes on in order after it has lost its disk', async () => {
      const { log } = await open(nats.url);
      const intake = new Intake(log);
      for (const memory of [1, 2]) await intake.append('samples', samples(memory));
      await nats.stop();
      const send = () => intake.append('samples', samples(3), { key: 'k' });
      await expect(send()).rejects.toMatchObject({ kind: 'unavailable' });
      rmSync(path.join(natsFolder, 'jetstream'), { recursive: true });
      await nats.start();
      await waitFor('the rows to be taken', send);
      await expect.poll(async () => valuesIn(await readAll(log)), { timeout: 30_000 }).toEqual(['lost', 'lost', 3]);
    });
  });
});
