import { expect, test } from 'vitest';
import { headroom } from '../../testing/cli.js';
import { scratchFolder } from '../../testing/files.js';

const cwd = scratchFolder({
  'costly.cql': `\ufeffREGISTER STREAM readings (t TIMESTAMP, server VARCHAR, cost DOUBLE);
    REGISTER TABLE designs (server VARCHAR, cost DOUBLE);
    REGISTER QUERY recent SELECT server, MAX(t) AS at FROM readings [RANGE 1 MINUTE] GROUP BY server;
    REGISTER QUERY costly ISTREAM (SELECT server, r.cost FROM readings [NOW] r JOIN designs d USING (server) WHERE r.cost > d.cost);`,
  'broken.cql': 'REGISTER STREAM s (t TIMESTAMP);\nREGISTER QUERY q SELECT tt FROM s',
  'readings.csv': 't,server,Price\n2027-01-01T00:00:20Z,=web,3\n2027-01-01T00:00:10Z,db,\n',
  'designs.jsonl': '{"server": "=web", "cost": 2}\n',
});
const query = (...args) => headroom(['query', ...args], { cwd });
const inputs = [
  '--input',
  'readings=readings.csv',
  '--input',
  'designs=designs.jsonl',
  '--column',
  'readings.cost=Price',
];

test.concurrent('prints the last query', async () => {
  const { stdout } = await query('costly.cql', ...inputs, '--format', 'json');
  expect(JSON.parse(stdout)).toEqual([{ at: '2027-01-01T00:00:20.000Z', sign: '+', row: { server: '=web', cost: 3 } }]);
});

test.concurrent("prints a relation's changes until a given time, safely for spreadsheets", async () => {
  const { stdout } = await query(
    'costly.cql',
    ...inputs,
    '--output',
    'recent',
    '--until',
    '2027-01-01T00:01:10Z',
    '--format',
    'csv',
  );
  expect(stdout.split('\n')).toEqual([
    '_at,sign,server,at',
    '2027-01-01T00:00:10.000Z,1,db,2027-01-01T00:00:10.000Z',
    "2027-01-01T00:00:20.000Z,1,'=web,2027-01-01T00:00:20.000Z",
    '2027-01-01T00:01:10.000Z,-1,db,2027-01-01T00:00:10.000Z',
  ]);
});

test.concurrent('explains', async () => {
  const { stdout } = await query('costly.cql', '--explain');
  expect(stdout).toMatch(/Lookup inner join on left.server = right.server[^]*Memory: .*\d+ B for each row of designs/);
});

test.concurrent.each([
  [['broken.cql'], 1, /broken\.cql:2:25: there is no column "tt"; did you mean "t"\?\n.*\n {24}\^\^$/],
  [['costly.cql', '--input', 'reading=readings.csv'], 2, /did you mean "readings"/],
  [['costly.cql', '--input', 'readings=readings.csv'], 1, /readings\.csv.*cost/],
])('refuses %j', async (args, code, message) => {
  expect(await query(...args)).toMatchObject({ exitCode: code, stderr: expect.stringMatching(message), stdout: '' });
});
