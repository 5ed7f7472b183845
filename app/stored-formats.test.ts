import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { sql } from 'kysely';
import { beforeAll, expect, test } from 'vitest';
import { openDatabase, storeIn } from '../knowledge/store/database.js';
import { migrate } from '../knowledge/store/migrate.js';
import { headroom as cli } from '../testing/cli.js';
import { scratchFolder } from '../testing/files.js';
import { startHeadroom } from '../testing/headroom.js';
import { emptyStore } from '../testing/store.js';
import { waitFor } from '../testing/wait.js';

const versions = readdirSync(new URL('../knowledge/store/migrations', import.meta.url)).filter((name) =>
  /^v\d+$/.test(name),
);
const latest = `v${versions.length}`;
const fixture = (name) => path.join(import.meta.dirname, 'fixtures', name);

// History must outlive the fixture's age.
const site = {
  'site.yaml': `mode: live
history: { raw: 100y, five_minutes: 100y, long_term: 100y }
services: { shop: { interval: 1s, metrics: none } }
servers: { "web[1-2]": { service: shop } }
rules: { stuck: { match: { id: STUCK }, within: 1s } }
operations:
  tell: { event: manual, actions: [{ notify: { to: operators, text: Hello } }] }`,
};
const PAST = Date.parse('2027-01-01T00:00:00Z');

/** What a user can read of the stored data. */
async function contents(headroom) {
  const rows = async (query) => {
    const { text } = await headroom.call('GET', `/api/v1/streams/${query}&from=${PAST}&to=${PAST + 86_400_000}`);
    return text
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  };
  const items = async (list, ...fields) =>
    (await headroom.get(`/api/v1/${list}`)).items.map((item) => fields.map((field) => item[field]));
  return {
    samples: await rows('samples?key=web1'),
    hourly: (await rows('samples?step=1h')).map(({ time, rows, cpu_max }) => [time, rows, cpu_max]),
    findings: await items('findings?kind=message', 'id', 'state', 'summary', 'opened'),
    plans: await items('plans', 'id', 'digest', 'state', 'operation'),
    audit: await items('audit?action=token.created&subject=kept', 'time', 'actor'),
    tokens: await items('tokens', 'name', 'roles'),
  };
}

async function writeFixture() {
  const headroom = await startHeadroom(site);
  const samples = Array.from({ length: 30 }, (_, index) => ({
    time: PAST + index * 300_000,
    server: 'web1',
    transactions: index,
    cpu: index / 3,
    memory: 4096 * index,
  }));
  await headroom.send('samples?backfill=true', samples.slice(0, 20));
  await headroom.crashAndRestart();
  await headroom.send('messages', [{ time: Date.now(), source: 'web1', id: 'STUCK' }]);
  await headroom.call('POST', '/api/v1/tokens', { name: 'kept', roles: ['viewer'] });
  await headroom.call('POST', '/api/v1/operations/tell/run', {});
  await waitFor('a closed finding and a finished plan', async () => {
    const { findings, plans } = await contents(headroom);
    return findings[0][1] === 'closed' && plans[0][2] === 'succeeded';
  });
  // These stay in the log, while the first are in chunks.
  await headroom.send('samples?backfill=true', samples.slice(20));
  writeFileSync(fixture(`${latest}.json`), `${JSON.stringify(await contents(headroom), null, 2)}\n`);
  await headroom.stop();
  const backup = path.join(scratchFolder(), 'backup');
  await cli(['backup', backup, '--data', headroom.data]);
  writeFileSync(fixture(`${latest}.db.gz`), gzipSync(readFileSync(backup)));
}

beforeAll(() => process.env.HEADROOM_WRITE_FIXTURE && writeFixture());

const folderOf = (version) => scratchFolder({ 'headroom.db': gunzipSync(readFileSync(fixture(`${version}.db.gz`))) });

async function schemaOf(db) {
  const { rows } = await sql`select sql from sqlite_master order by name`.execute(db);
  await db.destroy();
  return rows;
}

test.each(versions)('data stored in format %s open whole', async (version) => {
  const headroom = await startHeadroom(site, { data: folderOf(version) });
  try {
    expect(await contents(headroom)).toEqual(JSON.parse(readFileSync(fixture(`${version}.json`), 'utf8')));
  } finally {
    await headroom.stop();
  }
});

test.each(versions)('format %s migrates to exactly the tables of a new store', async (version) => {
  const db = await openDatabase(storeIn(folderOf(version)));
  await migrate(db);
  expect(await schemaOf(db)).toEqual(await schemaOf((await emptyStore()).db));
});

test('data from a later version are refused', async () => {
  const { db } = await emptyStore();
  await sql`insert into kysely_migration values ('9999', '2099-01-01')`.execute(db);
  await expect(migrate(db)).rejects.toThrow('written by a later version');
});
