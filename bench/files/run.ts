import { appendFileSync, createReadStream } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { parse } from 'csv-parse';
import { readBatches, streamColumns } from '../../monitor/files/read.js';
import { scratchFolder } from '../headroom-process.js';
import { healthySample, INTERVAL_MS, serverName } from '../healthy-fleet.js';

const { values } = parseArgs({ options: { rows: { type: 'string', default: '2000000' } } });
const SERVERS = 1000;
const rounds = Math.ceil(Number(values.rows) / SERVERS);

const folder = scratchFolder({ 'samples.csv': 'time,server,transactions,cpu,memory\n' });
const [csv, jsonLines] = [path.join(folder, 'samples.csv'), path.join(folder, 'samples.jsonl')];
for (let round = 0; round < rounds; round++) {
  const at = Date.UTC(2027, 0, 18) + round * INTERVAL_MS;
  const time = new Date(at).toISOString();
  const rows = Array.from({ length: SERVERS }, (_, index) => ({
    time,
    server: serverName(index),
    ...healthySample(at),
  }));
  appendFileSync(csv, rows.map((row) => `${Object.values(row).join()}\n`).join(''));
  appendFileSync(jsonLines, rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
}

async function measure(name: string, read: () => Promise<number>): Promise<void> {
  const before = process.cpuUsage();
  const rows = await read();
  const { user, system } = process.cpuUsage(before);
  console.log(
    `${name}: ${(rows / (user + system)).toFixed(2)} M rows per CPU-second, ${Math.round(process.memoryUsage.rss() / 1e6)} MB resident`,
  );
}

for (const file of [csv, jsonLines]) {
  await measure(`Headroom, ${path.basename(file)}`, async () => {
    let rows = 0;
    for await (const { length } of readBatches(file, streamColumns('samples'))) rows += length;
    return rows;
  });
}
await measure('csv-parse, splitting only', () => {
  const parser = createReadStream(csv).pipe(parse({ to: 500_000 }));
  return new Promise((resolve) => parser.on('end', () => resolve(parser.info.records)).resume());
});
