import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { stringify } from 'csv-stringify/sync';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { rowsOf } from '../../analyze/cql/batch.js';
import { scratchFolder } from '../../testing/files.js';
import { demandColumns, readAll, readBatches, streamColumns } from './read.js';

const T = Date.UTC(2027, 0, 18, 9);
const ISO = '2027-01-18T09:00:00Z';
const read = async (text, mappings = [], columns = streamColumns('samples')) =>
  rowsOf(await readAll(Buffer.from(text), columns, { mappings, name: 'f' }));
const oneTime = async (written, ...mappings) =>
  (await read(`time;transactions\n${written};1`, mappings, demandColumns))[0].time;

describe('a file as people save it', () => {
  const expected = [
    { time: T, server: 'web01', cpu: 41.5, memory: 1_500_000 },
    { time: T, server: 'web02', cpu: null, memory: 2_000_000 },
  ];
  const clean = `time,server,cpu,memory\n${ISO},web01,41.5,1500000\n${ISO},web02,,2000000\n`;
  test.each(
    Object.entries({
      clean,
      'a byte order mark and CRLF': `\uFEFF${clean.replaceAll('\n', '\r\n')}`,
      'CR alone': clean.replaceAll('\n', '\r'),
      tabs: clean.replaceAll(',', '\t'),
      'a semicolon and a tab': clean.replaceAll(',', ';\t'),
      'quotes and spaces': clean.replace(/[^,\n]+/g, ' "$&" '),
      'titles, blank rows and a total': `sep=,\nCapacity, weekly\n\n${clean},,,\n,,-,--\n  \nTotal,,41.5,3500000\n`,
      'two files joined': clean.replace(`${ISO},web02`, 'time,server,cpu,memory\n$&'),
      'other headers, in another order': `Memory,Notes,HOST,Timestamp,CPU \n1500000,x,web01,${ISO},41.5\n2e6,,web02,${ISO},n/a`,
      'decimal commas and thousands points': `time;server;cpu;memory\n${ISO};web01;41,5;1.500.000\n${ISO};web02;;2 000 000`,
      'units in the header': `time,server,CPU usage [%],memory_mb\n${ISO},web01,41.5,1.5\n${ISO},web02,,2`,
      'a row of units': `time,server,cpu,memory\n,,(%),(kB)\n${ISO},web01,41.5,1500\n${ISO},web02,,2000`,
      'units in the cells': `time,server,cpu,memory\n${ISO},web01,41.5%,1.50 MB\n${ISO},web02,-,2000 kB`,
    }),
  )('reads with %s', async (_, text) => {
    expect(await read(text)).toEqual(expected);
  });

  test('reads JSON Lines, whose rows may differ in keys, spacing and escapes', async () => {
    const lines = [
      `{"time": "${ISO}", "server": "web01", "cpu": 41.5, "memory": 1.5e6}`,
      '',
      `{ "Memory":2000000, "tags":{"a":[1]}, "server":"web\\u00302", "time":${T}, "cpu":null }`,
    ];
    expect(await read(lines.join('\r\n'))).toMatchObject(expected);
  });

  test('reads JSON Lines whose first row has no measure', async () => {
    const text = '{"time":1,"server":"a","rack":"7"}\n{"time":2,"server":"a","cpu":5}';
    expect((await read(text)).map(({ cpu }) => cpu)).toEqual([null, 5]);
  });

  test('reads a packed file', async () => {
    const folder = scratchFolder({ 'a.csv.gz': gzipSync(clean) });
    expect(rowsOf(await readAll(path.join(folder, 'a.csv.gz'), streamColumns('samples')))).toEqual(expected);
  });

  test('does not take a percentage of memory for bytes', async () => {
    expect(await read(`time,server,cpu,Memory %\n${ISO},a,1,50`)).toEqual([{ time: T, server: 'a', cpu: 1 }]);
  });
});

test.each([
  ['2027-01-18 09:00'],
  ['2027-01-18T14:30:00.000+05:30'],
  ['2027-01-18T04:00:00-0500'],
  ['2027-01-18 09:00:00 UTC'],
  ['2027/1/18 9:00'],
  ['18.01.2027 09:00:00'],
  ['18/01/2027 09:00'],
  ['1/18/27 9:00:00 AM'],
  ['Jan 18, 2027, 9:00 am'],
  ['Mon, 18 Jan 2027 09:00:00 GMT'],
  ['18/Jan/2027:10:00:00 +0100'],
  ['20270118090000'],
  ['202701180900'],
  [T / 1000],
  [T],
  [`${T}000`],
  [`${T}000000`],
  ['46405.375', 'time=:excel'],
  ['46405.75', 'time=:excel:Asia/Tokyo'],
  ['2027-01-18 18:00:00', 'time=:Asia/Tokyo'],
])('reads the time %s', async (...written) => {
  expect(await oneTime(...written)).toBe(T);
});

test.each([
  ['Europe/Berlin', '2026-10-24T23:00Z'],
  ['America/New_York', '2026-11-01T04:00Z'],
])('the hour that occurs twice in %s is told by the rows around it', async (timeZone, start) => {
  const clock = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  const every = (minutes) => Array.from({ length: 240 / minutes }, (_, n) => Date.parse(start) + n * minutes * 60_000);
  for (const times of [every(5), every(30), every(5).reverse(), [...every(10), ...every(10)]]) {
    const text = `time,transactions\n${times.map((time) => `${clock.format(time)},1`).join('\n')}`;
    expect((await read(text, [`time=:${timeZone}`], demandColumns)).map(({ time }) => time)).toEqual(times);
  }
});

test.each(['Time (ms),value\n1500,1', '{"time_ms":1500,"value":1}'])(
  "a time is in its header's unit: %j",
  async (text) => {
    expect(await read(text, [], demandColumns)).toEqual([{ time: 1500, transactions: 1 }]);
  },
);

test('the least latency is not a latency in minutes', async () => {
  const text = `time,server,cpu,latency_min,latency_max\n${ISO},a,1,0.1,0.9`;
  expect(await read(text)).toEqual([{ time: T, server: 'a', cpu: 1 }]);
  expect((await read(text, ['latency=latency_min']))[0].latency).toBe(0.1);
});

test('a later row, or --column, settles whether the day comes first', async () => {
  const rows = await read('time,transactions\n02/01/2027,1\n13/01/2027,2', [], demandColumns);
  expect(rows[0].time).toBe(Date.UTC(2027, 0, 2));
  expect(await oneTime('02/01/2027', 'time=:month-first')).toBe(Date.UTC(2027, 1, 1));
  await expect(oneTime('02/01/2027')).rejects.toThrow(/f:2: .*day or the month may come first.*time=:day-first/);
});

test.each([
  [`${ISO},a,12x`, /f:3: cpu is "12x", which is not a number/],
  [`${ISO},a,0x10`, /f:3: cpu is "0x10"/],
  [`${ISO},a,1,5`, /f:3: the row has 4 fields and the header has 3/],
  [`${ISO},a`, /f:3: the row has 2 fields/],
  [`${ISO},,1`, /f:3: server is empty/],
  [`${ISO},a,"1,5"`, /f:3: cpu is "1,5", but the decimal mark elsewhere is "."/],
  ['2027-02-30T09:00:00Z,a,1', /f:3: time is "2027-02-30T09:00:00Z", which is not a time/],
  ['2027-01-18 09:00:00 CET,a,1', /f:3: time is/],
  ['1.80026E+12,a,1', /f:3: time is/],
  [`${ISO},"a\nb",1\n${ISO},"c,1`, /f:5: a quote is never closed/],
])('reports the bad row %j with its line', async (row, message) => {
  await expect(read(`time,server,cpu\n${ISO},a,1.5\n${row}\n`)).rejects.toThrow(message);
});

test.each([
  ['', /the file is empty/],
  ['when,server,cpu\n1,a,1', /no column "time" among "when", "server" and "cpu"; name it with --column time=HEADER/],
  [`time,server,load\n${ISO},a,1`, /no column "transactions"/],
  [`{"time":1,"server":"a","load":1}\n`, /f:1: there is no column "transactions" among "time", "server" and "load"/],
  [`time,server,cpu,cpu\n${ISO},a,1,2`, /both "cpu" and "cpu" could be cpu/],
  [`time;server;cpu\n${ISO};a;1.200`, /f:2: .*thousands or decimals/],
  [Buffer.from(`time,server,cpu\n${ISO},caf\xe9,1`, 'latin1'), /f:2: the text is not UTF-8/],
  [`{"time":1,"server":"a"}\n{"time":2,"server":"a"`, /f:2: the line is not valid JSON/],
  [`{"time":1,"server":"a","cpu":[1]}`, /f:1: cpu is a list or an object/],
  [`time,server,cpu\n1,"${'x'.repeat(2 ** 21)}`, /f:2: /],
])('refuses a file and names the cause (%#)', async (text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});

test('of 5, 5, NaN, +Inf and 5, two values are refused and counted', async () => {
  const text = `time,server,cpu\n${[5, 5, 'NaN', '+Inf', 5].map((cpu) => `${ISO},a,${cpu}`).join('\n')}`;
  const progress = [];
  const batch = await readAll(Buffer.from(text), streamColumns('samples'), { onProgress: (p) => progress.push(p) });
  expect(rowsOf(batch).map(({ cpu }) => cpu)).toEqual([5, 5, null, null, 5]);
  expect(progress.at(-1)).toMatchObject({ rows: 5, refused: 2 });
});

test('--column maps names, units and constants', async () => {
  const mappings = [
    'time=At',
    'server:=db1',
    'cpu=busy:ratio',
    'memory=rss:KiB',
    'latency=p50:ms',
    'transactions=n:x0.1',
  ];
  expect(await read(`At,busy,rss,p50,n\n${ISO},0.5,2,250,30`, mappings)).toEqual([
    { time: T, server: 'db1', cpu: 50, memory: 2048, latency: 0.25, transactions: 3 },
  ]);
  await expect(read('time\n', ['cpus=x'])).rejects.toThrow(/did you mean "cpu"/);
  await expect(read('time\n', ['time=:Europe/Berln'])).rejects.toThrow(/"Europe\/Berln" is not a time zone/);
  await expect(read('time\n', ['cpu=:MB'])).rejects.toThrow(/"MB" is not a unit of cpu/);
});

test("reads Grafana's exports, with series as columns or as rows", async () => {
  const expected = [
    { time: T, server: 'a', cpu: 1.5 },
    { time: T, server: 'b', cpu: null },
  ];
  expect(await read(`Time;a;b\n${ISO};1.5;null`, ['cpu=*'])).toEqual(expected);
  expect(await read(`Series;Time;Value\na;${ISO};1.5\nb;${ISO};undefined`, ['cpu=Value'])).toEqual(expected);
});

test("joins sadf's sections, and leaves out single CPUs and devices", async () => {
  const at = 'h1;600;2027-01-18 09:00:00 UTC';
  const text = [
    '# hostname;interval;timestamp;CPU;%user;%idle',
    `${at};-1;20.00;75.50`,
    `${at};0;90.00;10.00`,
    '# hostname;interval;timestamp;tps;rtps',
    `${at};9.00;1.00`,
    '# hostname;interval;timestamp;kbmemfree;kbmemused',
    `${at};10;2000`,
    '# hostname;interval;timestamp;active/s;passive/s',
    `${at};1.00;42.00`,
  ].join('\n');
  expect(await read(text)).toEqual([{ time: T, server: 'h1', cpu: 24.5, memory: 2_048_000 }]);
  expect((await read(text, ['transactions=passive/s']))[0].transactions).toBe(42);
});

test('any text and number written as CSV or JSON is read back exactly', async () => {
  const columns = [
    { name: 'n', type: 'number' },
    { name: 'text', type: 'text' },
    { name: 'ok', type: 'boolean' },
  ];
  const row = fc.record({
    n: fc
      .oneof(
        fc.double({ noNaN: true, noDefaultInfinity: true }),
        fc.integer().map((n) => n / 100),
      )
      .map((n) => n + 0),
    text: fc.string({ unit: fc.constantFrom(...'a,;"\n\r é\\{'), minLength: 1 }),
    ok: fc.boolean(),
  });
  await fc.assert(
    fc.property(fc.array(row, { minLength: 1 }), async (rows) => {
      const expected = rows.map((one) => ({ ...one, ok: Number(one.ok) }));
      const csv = stringify(expected, { header: true, quoted_string: true });
      expect(await read(csv, [], columns)).toEqual(expected);
      expect(await read(rows.map((one) => JSON.stringify(one)).join('\n'), [], columns)).toEqual(expected);
    }),
    { seed: 1 },
  );
});

test('rows and line numbers survive being cut anywhere between chunks', async () => {
  const row = `${T},"a""\r\nb",12.5\r\n`;
  const bytes = Buffer.from(`time,server,cpu\r\n${row.repeat(12_000)}${T},a,x\r\n`);
  for (let cut = 2 ** 18; cut < 2 ** 18 + row.length; cut++) {
    const chunks = (async function* () {
      yield* [bytes.subarray(0, cut), bytes.subarray(cut)];
    })();
    const reading = async () => {
      for await (const { columns } of readBatches(chunks, streamColumns('samples'))) {
        expect(columns.server.dictionary).toEqual(['a"\r\nb']);
        expect(columns.cpu.every((cpu) => cpu === 12.5)).toBe(true);
      }
    };
    await expect(reading()).rejects.toThrow('input:24002: cpu is "x"');
  }
});
