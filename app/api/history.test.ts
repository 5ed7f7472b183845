import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startHeadroom } from '../../testing/headroom.js';
import { waitFor } from '../../testing/wait.js';

const HOUR = 3_600_000;
const site = `
services: { shop: { interval: 1s, slack: 3s } }
servers: { "web[1-3]": { service: shop } }
`;
const queries = `
CREATE TABLE notes (source VARCHAR, text VARCHAR);
INSERT INTO notes SELECT source, text FROM messages WHERE id = 'NOTE';
REGISTER QUERY tally SELECT source, COUNT(*) AS n FROM notes GROUP BY source;
REGISTER QUERY feed SELECT text FROM messages WHERE id = 'NOTE';
PUBLISH tally;
PUBLISH feed TO vendor;`;

let headroom;
beforeAll(async () => (headroom = await startHeadroom({ 'site.yaml': site, 'notes.cql': queries })));
afterAll(() => headroom?.stop());

const write = (file, text) => writeFileSync(path.join(headroom.site, file), text);
const read = (name, query = '') => headroom.get(`/api/v1/subscriptions/${name}?${query}`);
const untilRows = (name, isDone, query) =>
  waitFor(`the rows of ${name}`, async () => {
    const page = await read(name, query);
    return page.items && isDone(page.items.map(({ row }) => row)) && page;
  });
/** Stamped almost a slack ahead, so that a slow machine does not make them late. */
const note = (...texts) =>
  headroom.send(
    'messages',
    texts.map((text) => ({ time: Date.now() + 2900, source: 'web1', id: 'NOTE', text })),
  );
const backfill = (rows) =>
  headroom.call('POST', '/api/v1/streams/samples?backfill=true', rows.map((row) => JSON.stringify(row)).join('\n'), {
    'content-type': 'application/x-ndjson',
  });
const openFindings = async (kind) => (await headroom.get(`/api/v1/findings?state=open&kind=${kind}`)).items;

test('rows are stored and published once across a crash and an edit, and raise no finding', async () => {
  await note('a', 'b');
  const before = await untilRows('feed', (rows) => rows.length === 2);
  await note('c');
  await headroom.crashAndRestart();
  await note('d');
  const after = await untilRows('feed', (rows) => rows.length >= 2, `after=${before.next}`);
  expect(after.items).toMatchObject([
    { position: 3, sign: '+', row: { text: 'c' } },
    { position: 4, sign: '+', row: { text: 'd' } },
  ]);
  const { stdout } = await headroom.cli(['subscribe', 'notes', '--once', '--format', 'csv']);
  expect(stdout.split(/\r?\n/).map((line) => line.split(',').at(-1))).toEqual(['text', 'a', 'b', 'c', 'd']);
  expect((await read('tally')).items).toMatchObject([{ row: { source: 'web1', n: 4 } }]);

  // The edited file's queries start afresh, and find the table as it was.
  write('notes.cql', queries.replace('AS n', 'AS total'));
  await untilRows('tally', ([row]) => row?.total === 4);
  const changes = (await read('tally', 'after=0')).items;
  const net = (isIt) => changes.filter(({ row }) => isIt(row)).reduce((sum, { sign }) => sum + Number(`${sign}1`), 0);
  expect([net((row) => 'n' in row), net((row) => row.total === 4)]).toEqual([0, 1]);
  expect(await openFindings('query')).toEqual([]);
});

test('a subscriber reads only what names it, from when it did, and no longer than its token lasts', async () => {
  const bearer = async (name) => {
    const { json } = await headroom.call('POST', '/api/v1/tokens', { name, roles: ['subscriber'] });
    return { authorization: `Bearer ${json.token}` };
  };
  const [vendor, tenant] = [await bearer('vendor'), await bearer('tenant')];
  const call = (route, headers) => headroom.call('GET', `/api/v1/${route}`, undefined, headers);
  expect((await call('subscriptions', vendor)).json.items).toEqual([{ name: 'feed', position: 4 }]);
  for (const route of ['subscriptions/tally', 'subscriptions/notes'])
    expect((await call(route, vendor)).status).toBe(404);
  for (const route of ['streams/messages', 'findings', 'queries']) expect((await call(route, vendor)).status).toBe(403);
  expect((await call('subscriptions/feed', tenant)).status).toBe(404);
  expect((await call('subscriptions/feed?after=99', vendor)).status).toBe(409);

  write('notes.cql', queries.replace('TO vendor', 'TO vendor, tenant'));
  await untilRows('tally', ([row]) => row?.n === 4);
  const stream = await fetch(`${headroom.url}/api/v1/subscriptions/feed`, {
    headers: { ...vendor, accept: 'text/event-stream', 'last-event-id': '3' },
  });
  const waiting = call('subscriptions/feed?wait=50s', tenant);
  await note('e');
  expect((await waiting).json).toMatchObject({ items: [{ position: 5, row: { text: 'e' } }], next: '5' });
  let text = '';
  const untilCut = async () => {
    for await (const piece of stream.body.pipeThrough(new TextDecoderStream()))
      if ((text += piece).includes('id: 5')) await headroom.call('DELETE', '/api/v1/tokens/vendor');
  };
  await expect(untilCut()).rejects.toThrow();
  expect(text).toMatch(/^id: 4\ndata: \{"position":4,.*"d"\}\}\n\nid: 5\ndata: .*"e"\}\}\n\n$/);
});

test('DROP TABLE deletes the rows, and a subscriber who has missed them is told', async () => {
  write('notes.cql', 'DROP TABLE notes; REGISTER QUERY marker SELECT COUNT(*) AS n FROM deploys; PUBLISH marker;');
  await untilRows('marker', (rows) => rows.length === 1);
  write('notes.cql', queries);
  expect((await untilRows('notes', () => true)).items).toEqual([]);
  expect((await read('notes', 'after=2')).detail).toContain('positions 3 to 5 of "notes" are no longer kept');
});

test('OFFSET and AT read stored history', async () => {
  const hourAgo = Math.floor((Date.now() - HOUR) / 1000) * 1000;
  await backfill(
    Array.from({ length: 200 }, (_, n) => ({ time: hourAgo + 1000 * (n - 10), server: 'web3', users: n })),
  );
  write(
    'past.cql',
    `REGISTER QUERY fixed SELECT ARRAY(users) AS curve FROM samples [RANGE 3 SECONDS AT '${new Date(hourAgo).toISOString()}'];
     REGISTER QUERY moving ISTREAM (SELECT time, users FROM samples [NOW OFFSET 1 HOUR]);
     PUBLISH fixed; PUBLISH moving;`,
  );
  await untilRows('fixed', ([row]) => row?.curve === '[8,9,10]');
  const { items } = await untilRows('moving', (rows) => rows.length >= 2);
  expect(items[1].row.users).toBe(items[0].row.users + 1);
  for (const { at, row } of items) expect(Date.parse(at) - Date.parse(row.time)).toBe(HOUR);

  const next = Date.now() - HOUR;
  await backfill(Array.from({ length: 100 }, (_, n) => ({ time: next + 1000 * n, server: 'web2', users: 1000 })));
  await untilRows('moving', (rows) => rows.some(({ users }) => users === 1000));
});

test('a query that would store faster than the store writes is refused, with both figures', async () => {
  write(
    'past.cql',
    `CREATE TABLE copies (cpu DOUBLE);\nMASTER CLOCK(10 MS) INSERT INTO copies SELECT cpu FROM samples [RANGE 1 DAY];`,
  );
  await waitFor('the refusal', () =>
    /past.cql:2:1: .*estimated 25920000 rows a second.*the store writes a measured \d+/.test(headroom.output()),
  );
  expect((await headroom.call('GET', '/api/v1/subscriptions/copies')).status).toBe(404);
});

test('a marked incident gives a finding, with both curves, when another server repeats its lead-up', async () => {
  const leak = (server, end, seconds, rise) =>
    Array.from({ length: seconds }, (_, back) => ({
      time: end - 1000 * back,
      server,
      transactions: 50,
      cpu: 20,
      memory: 1e9 * (1 + rise * Math.max(0, 1 - back / 200)),
    }));
  const then = Date.now() - 3 * HOUR;
  const mark = (...more) =>
    headroom.cli([
      'incidents',
      'mark',
      'Cache leak',
      '--server',
      'web1',
      '--lead',
      '200s',
      '--format',
      'json',
      ...more,
    ]);
  await backfill([
    ...leak('web1', then, 900, 1),
    ...leak('web2', Date.now(), 200, 0.9),
    ...leak('web1', Date.now(), 200, 0),
  ]);
  const refusal = async (time) =>
    (await headroom.call('POST', '/api/v1/incidents', { title: 'x', server: 'web1', lead: '200s', time: `${time}` }))
      .json.detail;
  expect(await refusal(then - 300_000)).toContain('Nothing moved on web1');
  expect(await refusal(then - HOUR)).toContain('too few');
  const incident = JSON.parse((await mark('--at', new Date(then).toISOString())).stdout);
  expect(incident).toMatchObject({ service: 'shop', moved: ['memory'], plan: null });

  const finding = await waitFor('the finding', async () => {
    await headroom.send('samples', [...leak('web2', Date.now(), 1, 0.9), ...leak('web1', Date.now(), 1, 0)]);
    return (await openFindings('resemblance'))[0];
  });
  expect(finding).toMatchObject({ affected: ['web2'], evidence: { incident: 'Cache leak' } });
  expect((await headroom.cli(['incidents', 'compare', finding.id])).stdout).toMatch(
    /memory +then .*█.*\nmemory +now .*[▇█]/,
  );
  expect((await headroom.cli(['incidents', 'forget', incident.id.slice(0, 6)])).stderr).toContain(incident.id);
  await waitFor('the finding to close', async () => (await openFindings('resemblance')).length === 0);
});
