// Recall and precision of incident resemblance, and how queries over history and their storing grow with the stream.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { printRows } from '../../app/cli/output.js';
import { deliver } from '../../app/api/subscription.js';
import { measureWriteRate } from '../../app/up/write-rate.js';
import { openDatabase, storeIn } from '../../knowledge/store/database.js';
import { migrate } from '../../knowledge/store/migrate.js';
import { recordResults } from '../../knowledge/store/results.js';
import { cpuSeconds } from '../cpu.js';
import { accuracy, falseAlarms } from './accuracy.js';
import { tunedFaults, untunedFaults } from './faults.js';
import { growth } from './growth.js';

const COMMIT_ROWS = 5000;

async function timed(rows: number, work: () => Promise<void>): Promise<number> {
  const began = cpuSeconds();
  await work();
  return Number(((1e6 * (cpuSeconds() - began)) / rows).toFixed(2));
}

async function storing(rows: number): Promise<object> {
  const folder = mkdtempSync(path.join(tmpdir(), 'headroom-history-'));
  const db = await openDatabase(storeIn(folder));
  try {
    await migrate(db);
    const feed = { name: 'feed', readers: [], keepMs: Infinity };
    const changes = Array.from({ length: COMMIT_ROWS }, (_, row) => ({
      at: Date.now(),
      sign: '+' as const,
      row: JSON.stringify({ server: `web${row}`, cpu: Math.sqrt(row) }),
    }));
    const write = await timed(rows, async () => {
      for (let done = 0; done < rows; done += COMMIT_ROWS)
        await recordResults(db, [{ kind: 'changes', feed, changes }], 0);
    });
    const read = await timed(rows, async () => {
      for (let after = 0; after < rows;)
        after = (await deliver(db, { name: '', roles: ['viewer'] }, feed, after, 1000)).next;
    });
    return {
      rows,
      write_us_a_row: write,
      read_us_a_row: read,
      measured_write_rate: Math.round(await measureWriteRate(db)),
    };
  } finally {
    await db.destroy();
    rmSync(folder, { recursive: true });
  }
}

const { values } = parseArgs({ options: { only: { type: 'string' }, seed: { type: 'string', default: '1' } } });
const [tuned, untuned] = [Object.entries(tunedFaults), Object.entries(untunedFaults)];
const parts: Record<string, () => Promise<object[]> | object[]> = {
  tuned: () => accuracy(tuned, 12, Number(values.seed)),
  untuned: () => accuracy(untuned, 12, 1000 + Number(values.seed)),
  healthy: () => falseAlarms([...tuned, ...untuned], 100, 2000 + Number(values.seed)),
  growth,
  storing: async () => [await storing(100_000), await storing(1_000_000)],
};
for (const [name, run] of Object.entries(parts)) {
  if (values.only && !values.only.split(',').includes(name)) continue;
  console.log(`\n${name}`);
  printRows(await run(), 'table');
}
