import { expect, test } from 'vitest';
import { batchFromRows, rowsOf } from '../../analyze/cql/batch.js';
import { History } from '../../knowledge/history/history.js';
import { expireHistory, sealShard, shardsToSeal } from '../../knowledge/history/seal.js';
import { flushHistory } from '../../knowledge/history/writer.js';
import { SqlLog } from '../../knowledge/log/sql-log.js';
import { siteSource } from '../../knowledge/site/source.js';
import { readResults } from '../../knowledge/store/results.js';
import { emptyStore } from '../../testing/store.js';
import { Follower } from '../analysis/follower.js';
import { siteQueries } from '../analysis/site-queries.js';

const START = Date.parse('2027-01-01T00:00:00Z');
const DAY = 86_400_000;
const CQL = `REGISTER STREAM starts (t TIMESTAMP, txn VARCHAR); REGISTER STREAM ends (t TIMESTAMP, txn VARCHAR);
  REGISTER QUERY joined SELECT txn FROM JOIN_ONCE(starts, ends, id => txn, within => 10 SECONDS);
  REGISTER QUERY orphans SELECT txn FROM UNMATCHED(starts, ends, id => txn, within => 10 SECONDS);
  REGISTER QUERY tally RSTREAM (SELECT COUNT(*) AS n FROM joined [ROWS 100]);
  PUBLISH joined; PUBLISH orphans; PUBLISH tally;`;

async function liveLoop() {
  const { db } = await emptyStore();
  const log = new SqlLog(db);
  let [now, follower] = [START, undefined];
  const append = (entry, afterMs = 0) => log.append([{ entry }], (now += afterMs));
  const self = {
    db,
    log,
    append,
    edit: (cql) =>
      append({
        kind: 'site',
        source: siteSource('/site', { 'site.yaml': 'services: { shop: { interval: 1s } }', 'own.cql': cql }),
      }),
    send(stream, txns, { ageMs = 0, kind = 'rows' } = {}) {
      const rows = [...txns].map((txn) => ({ time: now - ageMs, 'txn text': txn }));
      return append({
        kind,
        stream: `site/${stream}`,
        batch: batchFromRows({ time: 'number', 'txn text': 'text' }, rows),
      });
    },
    /** As after a crash. */
    async restart(suspensions = new Map()) {
      const kind = siteQueries({ suspensions, running() {} });
      follower = new Follower(kind, { db, log, partition: 0, logger: console, working() {} });
      await follower.restore();
    },
    async pass(seconds, { commits = true, closing = false } = {}) {
      for (let second = 0; second < seconds; second++) await append({ kind: 'tick' }, 1000);
      while (await follower.step());
      follower.due.commit = 0;
      if (commits) await follower.commit({ closing });
    },
    async given(name) {
      const lines = (await readResults(db, name, 0)).flatMap((chunk) => chunk.lines);
      return lines.map((line) => Object.values(JSON.parse(line).row)[0]);
    },
  };
  await self.edit(CQL);
  await self.restart();
  await self.pass(1);
  return self;
}

test('each row is given once, wherever crashes fall among commits and checkpoints', async () => {
  const loop = await liveLoop();
  const steps = [
    ['starts', 'abz', { commits: false }],
    ['ends', 'ac', { commits: false }],
    ['starts', 'ac', {}],
    ['ends', 'ab', { closing: true }],
    ['starts', 'bdz', {}],
    ['ends', 'abd', {}],
  ];
  for (const [index, [stream, txns, ending]] of steps.entries()) {
    await loop.send(stream, txns, { ageMs: [0, 60_000, -60_000][index % 3] });
    await loop.pass(2, ending);
    await loop.restart();
  }
  await loop.pass(20);
  await loop.restart();
  await loop.send('starts', 'aez');
  await loop.send('ends', 'ae');
  await loop.pass(20);
  expect([await loop.given('joined'), await loop.given('orphans')]).toEqual([[...'acbde'], ['z']]);
  // A replay gives the rows again to the queries that read the join.
  expect((await loop.given('tally')).at(-1)).toBe(5);
});

test('a pair that only a replay meets is given after the replay', async () => {
  const loop = await liveLoop();
  // The marks are asked for in the order of the statements, of which the third is the join.
  let asked = 0;
  await loop.restart({ get: () => ++asked === 3 && 'it was slow' });
  await loop.send('starts', 'a');
  await loop.send('ends', 'a');
  await loop.pass(5);
  expect(await loop.given('joined')).toEqual([]);
  await loop.restart();
  await loop.pass(5);
  expect(await loop.given('joined')).toEqual(['a']);
});

test.each([
  ['an edit of the file', (loop) => loop.edit(CQL.replaceAll('txn VARCHAR', 'zone INT, txn VARCHAR'))],
  ['a rebuild from history', (loop) => loop.send('starts', 'q', { ageMs: DAY / 2, kind: 'backfill' })],
  ['an outage', (loop) => loop.append({ kind: 'started' }, 600_000)],
])('ids, waiting rows and rows within the slack outlast %s', async (_, disturb) => {
  const loop = await liveLoop();
  await loop.send('starts', 'ab');
  await loop.send('ends', 'a');
  await loop.pass(4);
  await loop.send('starts', 'c');
  await disturb(loop);
  await loop.pass(4);
  await loop.send('starts', 'ad');
  await loop.send('ends', 'abc');
  await loop.pass(7);
  await loop.send('ends', 'd');
  await loop.pass(15);
  expect([await loop.given('joined'), await loop.given('orphans')]).toEqual([[...'abcd'], []]);
});

test("history seals and expires a site's streams", async () => {
  const { db, log, send } = await liveLoop();
  const stored = async () =>
    rowsOf(await new History(db, log).readAll({ stream: 'site/ends', from: 0, to: START + DAY }));
  await send('ends', 'a');
  await send('ends', 'b', { ageMs: 5 });
  await flushHistory(db, log, START);
  for (const shard of await shardsToSeal(db, START + DAY)) await sealShard(db, shard, START + DAY);
  expect((await stored()).map((row) => row['txn text'])).toEqual(['b', 'a']);
  await expireHistory(db, { raw: DAY, five_minutes: DAY, long_term: DAY }, START + 2 * DAY);
  expect(await stored()).toEqual([]);
});
