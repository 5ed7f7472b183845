import { randomBytes } from 'node:crypto';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { batchFromRows, rowsOf } from '../../analyze/cql/batch.js';
import { emptyStore } from '../../testing/store.js';
import { Intake } from '../log/intake.js';
import { SqlLog } from '../log/sql-log.js';
import { inputStreams } from '../model/streams.js';
import { readCursor } from '../store/cursors.js';
import { decodeChunk, encodeChunk } from './codec.js';
import { History } from './history.js';
import { retention } from './retention.js';
import { expireHistory, sealShard, shardsToSeal } from './seal.js';
import { addDerivedRows, flushHistory } from './writer.js';

const START = Date.parse('2027-01-01T00:00:00Z');
const [HOUR, DAY] = [3_600_000, 86_400_000];
const samples = (rows) => batchFromRows(inputStreams.samples.columns, rows);

async function openHistory() {
  const { db } = await emptyStore();
  const log = new SqlLog(db);
  const history = new History(db, log);
  let now = START;
  const flush = async () => {
    while (await flushHistory(db, log, now));
    await log.trim(0, await readCursor(db, 'history/0'), now);
  };
  const seal = async () => {
    await flush();
    now += 2 * HOUR;
    for (const shard of await shardsToSeal(db, now)) while (await sealShard(db, shard, now));
  };
  const read = async (query = {}) => rowsOf(await history.readAll({ stream: 'samples', from: 0, to: 2e12, ...query }));
  return { db, history, intake: new Intake(log), flush, seal, read };
}

test('a chunk gives back every value exactly', async () => {
  const decimal = fc.integer({ min: -1e6, max: 1e6 }).map((n) => n / 100);
  const columns = [
    fc.double(),
    decimal,
    fc.maxSafeInteger(),
    fc.constantFrom(1 / 3, 2 / 3, NaN),
    fc.oneof(decimal, fc.constant(NaN)),
  ];
  await fc.assert(
    fc.property(fc.oneof(...columns.map((value) => fc.array(value, { minLength: 1, maxLength: 50 }))), (values) => {
      const { columns } = decodeChunk(
        encodeChunk({ length: values.length, columns: { v: Float64Array.from(values) } }),
      );
      expect([...(columns.v ?? values.map(() => NaN))].map((v) => v + 0)).toEqual(values.map((v) => v + 0));
    }),
    { seed: 7, numRuns: 1000 },
  );
});

test('each row is read once, in time order, whichever tier holds it', async () => {
  const { db, intake, flush, seal, read } = await openHistory();
  let sent = 0;
  const next = () =>
    samples(
      Array.from({ length: 40 }, () => ({
        time: START + ((++sent * 7919) % 997) * 300_007,
        server: `web${sent % 7}`,
        memory: sent,
      })),
    );
  const derive = () => addDerivedRows(db, 'samples', [next()], START);
  const send = () => intake.append('samples', next());
  for (const step of [send, flush, send, derive, seal, send, flush, derive, seal, send, derive]) {
    await step();
    const rows = await read();
    expect(rows.map((row) => row.memory).sort((a, b) => a - b)).toEqual(Array.from({ length: sent }, (_, i) => i + 1));
    expect(rows.map((row) => row.time)).toEqual(rows.map((row) => row.time).sort((a, b) => a - b));
    expect((await read({ keys: ['web3'] })).map((row) => row.memory)).toEqual(
      rows.filter((row) => row.server === 'web3').map((row) => row.memory),
    );
  }
});

test('a read that is under way while the writer works misses and doubles nothing', async () => {
  const { intake, seal, read } = await openHistory();
  for (let round = 1; round <= 5; round++) {
    await intake.append('samples', samples([{ time: START + round, server: 'web1', cpu: round }]));
    const [, ...reads] = await Promise.all([seal(), read(), read(), read()]);
    expect(reads.map((rows) => rows.length)).toEqual([round, round, round]);
  }
});

test('roll-ups keep means and peaks after raw rows expire, late rows included', async () => {
  const { db, intake, seal, read } = await openHistory();
  await intake.append(
    'samples',
    samples([10, 20, 90].map((cpu, i) => ({ time: START + i * 600_000, server: 'web1', cpu }))),
  );
  await seal();
  await intake.append('samples', samples([{ time: START + 1, server: 'web1', cpu: 40 }]));
  const hour = [{ time: START, server: 'web1', cpu: 40, cpu_max: 90, rows: 4 }];
  expect(await read({ stepMs: HOUR })).toMatchObject(hour);
  await seal();

  await expireHistory(db, retention.parse({}), START + 20 * DAY);
  expect(await read()).toEqual([]);
  expect((await read({ stepMs: 300_000 })).map((row) => row.cpu)).toEqual([25, 20, 90]);
  await expireHistory(db, retention.parse({}), START + 450 * DAY);
  expect(await read({ stepMs: HOUR })).toMatchObject(hour);
  await expireHistory(db, retention.parse({}), START + 470 * DAY);
  expect(await read({ stepMs: HOUR })).toEqual([]);
});

test('an unknown stream is named, with the nearest one', async () => {
  await expect((await openHistory()).read({ stream: 'sample' })).rejects.toThrow('did you mean "samples"?');
});

test('long messages are flushed and sealed a few megabytes at a time', async () => {
  const { db, intake, seal, read } = await openHistory();
  for (let post = 0; post < 16; post++) {
    const rows = Array.from({ length: 250 }, (_, row) => ({
      time: START + 250 * post + row,
      source: 'db1',
      text: randomBytes(4000).toString('hex'),
    }));
    await intake.append('messages', batchFromRows(inputStreams.messages.columns, rows));
  }
  await seal();
  const chunks = await db.selectFrom('chunks').select(['tier', 'rows']).execute();
  expect(chunks.filter(({ tier, rows }) => tier !== 'raw' || rows > 2500)).toEqual([]);
  expect(await read({ stream: 'messages' })).toHaveLength(4000);
});
