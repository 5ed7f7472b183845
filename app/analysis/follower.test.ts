import { deserialize, serialize } from 'node:v8';
import { expect, test } from 'vitest';
import { batchFromRows, rowsOf } from '../../analyze/cql/batch.js';
import { History } from '../../knowledge/history/history.js';
import { SqlLog } from '../../knowledge/log/sql-log.js';
import { inputStreams, serviceStream } from '../../knowledge/model/streams.js';
import { siteSource } from '../../knowledge/site/source.js';
import { FINDING_TOPIC } from '../../knowledge/store/findings.js';
import { readOutbox } from '../../knowledge/store/outbox.js';
import { readSnapshot } from '../../knowledge/store/snapshots.js';
import { emptyStore } from '../../testing/store.js';
import { Follower } from './follower.js';
import { recordCrash } from './strikes.js';

const START = Date.parse('2027-01-01T00:00:00Z');
const source = siteSource('/site', { 'site.yaml': 'services: { shop: { interval: 1s } }' });

/** Sums the CPU it has seen, and holds a finding open while the latest is above 90. */
function summing({ isCheckpointUsable = true } = {}) {
  const create = (_site, outputs, { checkpoint, open }) => {
    if (checkpoint && !isCheckpointUsable) throw new Error('another version wrote it');
    const state = checkpoint ? deserialize(checkpoint) : { sum: 0, waiting: [] };
    let [finding] = open;
    const see = ({ time, cpu }) => {
      if (cpu === 666) throw new Error('poison');
      state.sum += cpu;
      if (self.quiet) return;
      outputs.rows('services', batchFromRows(serviceStream.columns, [{ time, service: 'shop', cpu: state.sum }]));
      if (cpu > 90 === Boolean(finding)) return;
      const next = finding
        ? { ...finding, state: 'closed', time }
        : { id: `hot-${time - START}`, kind: 'spike', state: 'open', time };
      outputs.finding({ change: finding ? 'closed' : 'opened', finding: next });
      finding = finding ? undefined : next;
    };
    const self = {
      resumed: [],
      setSite() {},
      setServerStates() {},
      resume: (time) => self.resumed.push(time - START),
      push: (_stream, batch) => rowsOf(batch).forEach((row) => (row.cpu === 666 ? see(row) : state.waiting.push(row))),
      advance(time) {
        state.waiting.filter((row) => row.time <= time).forEach(see);
        state.waiting = state.waiting.filter((row) => row.time > time);
      },
      checkpoint: () => serialize(state),
    };
    return self;
  };
  return { name: 'analysis', storesSamples: true, narrow: (site) => site, create, snapshots: () => ({}) };
}

async function openLog() {
  const { db } = await emptyStore();
  const log = new SqlLog(db);
  let now = START;
  const append = (entry, afterMs = 1000) => log.append([{ entry }], (now += afterMs));
  const rows = (kind, list) =>
    append({ kind, stream: 'samples', batch: batchFromRows(inputStreams.samples.columns, list) });
  await append({ kind: 'site', source });
  const self = {
    db,
    append,
    working: 0,
    now: () => now,
    backfill: (list) => rows('backfill', list),
    send: (cpu, skewMs = 0, server = 'web1') => rows('rows', [{ time: now + 1000 + skewMs, server, cpu }]),
    async wait(seconds) {
      for (let second = 0; second < seconds; second++) await append({ kind: 'tick' });
    },
    /** A new follower, as after a crash, that reads to the end and commits with no checkpoint unless one is due. */
    async follow(options = {}) {
      const logger = { warn() {} };
      const follower = new Follower(summing(options), {
        db,
        log,
        logger,
        partition: 0,
        working: (position) => (self.working = position),
      });
      await follower.restore();
      while (await follower.step());
      await follower.commit(options);
      return follower;
    },
    events: async () => (await readOutbox(db, FINDING_TOPIC)).map(({ body }) => `${body.change} ${body.finding.id}`),
    sums: async () =>
      rowsOf(await new History(db, log).readAll({ stream: 'services', from: 0, to: 2e12 })).map((row) => row.cpu),
    health: async () => (await readSnapshot(db, 'analysis-health/0')).value,
  };
  return self;
}

test('a replay after a crash stores no finding and no row twice', async () => {
  const log = await openLog();
  for (const cpu of [1, 95, 2, 96]) {
    await log.send(cpu);
    await log.wait(2);
    await log.follow({ closing: cpu === 95 });
    await log.follow();
  }
  expect(await log.events()).toEqual(['opened hot-5000', 'closed hot-5000', 'opened hot-11000']);
  expect(await log.sums()).toEqual([1, 96, 98, 194]);
});

test('without a usable checkpoint, state is rebuilt from history and an open finding is not announced again', async () => {
  const log = await openLog();
  await log.send(95);
  await log.wait(2);
  await log.follow({ closing: true });
  await log.send(96);
  await log.send(1);
  await log.wait(2);
  await log.follow({ isCheckpointUsable: false });
  expect(await log.events()).toEqual(['opened hot-2000', 'closed hot-2000']);
  expect(await log.sums()).toEqual([95, 191, 192]);
});

test('backfill is learned from and raises nothing', async () => {
  const log = await openLog();
  await log.backfill([{ time: START - 86_400_000, server: 'web1', cpu: 99 }]);
  await log.wait(9);
  await log.send(1);
  await log.wait(3);
  await log.follow();
  expect(await log.events()).toEqual([]);
  expect(await log.sums()).toEqual([100]);
});

test('a clock an hour fast or slow harms no other server, and is reported', async () => {
  const log = await openLog();
  await log.wait(1);
  await log.follow();
  await log.send(95, 3_600_000, 'fast');
  await log.send(95, -3_600_000, 'slow');
  await log.send(7);
  await log.wait(2);
  await log.follow();
  expect(await log.sums()).toEqual([7]);
  expect(await log.health()).toMatchObject({
    lateRows: 1,
    futureRows: 1,
    skewed: [
      { name: 'fast', offsetMs: 3_600_000 },
      { name: 'slow', offsetMs: -3_600_000 },
    ],
  });
});

test("a gap in the log is Headroom's own outage", async () => {
  const log = await openLog();
  await log.wait(2);
  await log.append({ kind: 'tick' }, 600_000);
  expect((await log.follow()).timeline.processor.resumed.at(-1)).toBe(603_000);
});

test("rows are analysed again at once after the machine's clock is set back", async () => {
  const log = await openLog();
  await log.wait(2);
  await log.append({ kind: 'tick' }, -3_600_000);
  await log.send(5);
  await log.wait(2);
  await log.follow();
  expect(await log.sums()).toEqual([5]);
});

test('a record that crashes the analysis three times is set aside and reported', async () => {
  const log = await openLog();
  for (const cpu of [1, 666, 2]) await log.send(cpu);
  await log.wait(2);
  for (const isThird of [false, false, true]) {
    await expect(log.follow()).rejects.toThrow('poison');
    expect(await recordCrash(log.db, 'analysis/0', log.working, 'poison')).toBe(isThird);
  }
  await log.follow();
  expect(await log.sums()).toEqual([1, 3]);
  expect((await log.health()).setAside).toMatchObject([{ position: 3, cause: 'poison' }]);
});
