// The bytes that history spends on a value, for recorded series: storage FILE… [--column NAME=HEADER]…
// Each file is one server. It arrives an hour at a time, as it would from an agent.
import path from 'node:path';
import { parseArgs } from 'node:util';
import { isText } from '../../analyze/cql/batch.js';
import { Upkeep } from '../../app/analysis/upkeep.js';
import { printRows } from '../../app/cli/output.js';
import { splitBy, timesOf } from '../../knowledge/history/arrange.js';
import { historyTables } from '../../knowledge/history/chunks.js';
import { SqlLog } from '../../knowledge/log/sql-log.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import { openDatabase } from '../../knowledge/store/database.js';
import { migrate } from '../../knowledge/store/migrate.js';
import { readAll, streamColumns } from '../../monitor/files/read.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { column: { type: 'string', multiple: true, default: [] } },
});

async function measure(file: string): Promise<object> {
  const mappings = [...values.column, `server:=${path.parse(file).name}`];
  const all = await readAll(file, streamColumns('samples'), { mappings });
  const measures = Object.entries(all.columns).flatMap(([name, column]) =>
    name === 'time' || !column || isText(column) ? [] : [column],
  );
  const valueCount = measures.reduce((sum, column) => sum + column.filter((value) => !Number.isNaN(value)).length, 0);

  const db = await openDatabase({ file: ':memory:' });
  await migrate(db);
  const log = new SqlLog(db);
  const upkeep = new Upkeep(db, log);
  let now = 0;
  for (const [hour, batch] of splitBy(all, (row) => Math.floor(timesOf(all)[row]! / HOUR_MS))) {
    await log.append([{ entry: { kind: 'rows', stream: 'samples', batch } }], (now = (hour + 1) * HOUR_MS));
    while (await upkeep.step(now, 0, undefined));
  }
  while (await upkeep.step(now + 2 * HOUR_MS, 0, undefined));

  const chunks = await historyTables(db).selectFrom('chunks').select(['tier', 'data']).execute();
  await db.destroy();
  const bytesAValue = (tier: string): number =>
    Number(
      (chunks.reduce((sum, chunk) => sum + (chunk.tier === tier ? chunk.data.length : 0), 0) / valueCount).toFixed(2),
    );
  return {
    file: path.basename(file),
    values: valueCount,
    bytes_a_value: bytesAValue('raw'),
    five_minute_rollups: bytesAValue('fine'),
    hourly_rollups: bytesAValue('hourly'),
  };
}

const results = [];
for (const file of positionals) results.push(await measure(file));
printRows(results, 'table', { empty: 'Name the CSV files to measure.' });
