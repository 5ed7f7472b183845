import { beforeAll, expect, test } from 'vitest';
import { capacityQueries } from '../../analyze/capacity/queries.js';
import { batchFromRows } from '../../analyze/cql/batch.js';
import { History } from '../../knowledge/history/history.js';
import { addDerivedRows } from '../../knowledge/history/writer.js';
import { SqlLog } from '../../knowledge/log/sql-log.js';
import { inputStreams } from '../../knowledge/model/streams.js';
import { siteSource } from '../../knowledge/site/source.js';
import { emptyStore } from '../../testing/store.js';
import { parseWholeSite } from '../../workflows/loop/site.js';
import { previewQuery } from './query-preview.js';

const from = Date.parse('2027-01-18T09:00:00Z');
const yaml =
  'services:\n  shop: { design: { cpu: { idle: 2%, per_transaction: 0.4% } } }\nservers:\n  web1: { service: shop }\n';
const site = parseWholeSite(siteSource('.', { 'site.yaml': yaml }));
let context;
const preview = (cql) => previewQuery(context, { cql, capacity: capacityQueries(site), from, to: from + 300_000 });

beforeAll(async () => {
  const { db } = await emptyStore();
  const rows = Array.from({ length: 300 }, (_, second) => ({
    time: from + second * 1000,
    server: 'web1',
    transactions: 100,
    cpu: 52,
    users: second,
  }));
  await addDerivedRows(db, 'samples', [batchFromRows(inputStreams.samples.columns, rows)], from);
  context = {
    db,
    history: new History(db, new SqlLog(db)),
    source: site.source,
    site: async () => site,
  };
});

test('a relation over a generated query gives what it holds at the end', async () => {
  const { outputs, rowsRead } = await preview(
    'REGISTER QUERY dear SELECT service, AVG(cpu_cost) > MAX(cpu_design) AS over, COUNT(*) AS n FROM costs [RANGE 1 MINUTE] GROUP BY service;',
  );
  expect(outputs).toMatchObject([{ name: 'dear', rows: [['shop', true, 59]], total: 1 }]);
  expect(rowsRead).toBe(300);
});

test('a stream gives its latest rows, newest first, and counts them all', async () => {
  const [{ rows, total }] = (await preview('REGISTER QUERY each ISTREAM (SELECT users FROM samples [NOW]);')).outputs;
  expect([total, rows.length, rows[0]]).toEqual([300, 200, ['2027-01-18T09:04:59.000Z', 299]]);
});

test('a fault is placed, and an empty text reads nothing', async () => {
  expect((await preview('REGISTER QUERY q\n  SELECT cpu FROM sample;')).faults).toEqual([
    { line: 2, column: 19, message: expect.stringContaining('did you mean "samples"') },
  ]);
  expect(await preview('-- Nothing yet.')).toMatchObject({ faults: [], outputs: [], rowsRead: 0 });
});
