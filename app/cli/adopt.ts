import { sql } from 'kysely';
import { flushHistory } from '../../knowledge/history/writer.js';
import { SqlLog } from '../../knowledge/log/sql-log.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { recordAudit } from '../../knowledge/store/audit.js';
import { readerName } from '../../knowledge/store/cursors.js';
import { lockDataFolder } from '../../knowledge/store/data-folder.js';
import { exclusively, openDatabase, type Database } from '../../knowledge/store/database.js';
import { listFindings, markFinding } from '../../knowledge/store/findings.js';
import { migrate } from '../../knowledge/store/migrate.js';
import { ensurePartitions } from '../../knowledge/store/partitions.js';
import { readServerStates } from '../../knowledge/store/servers.js';
import { readSnapshots, saveSnapshot } from '../../knowledge/store/snapshots.js';
import { parseWholeSite } from '../../workflows/loop/site.js';
import { ANALYSIS, SITE_QUERIES } from '../analysis/health.js';
import { Layout } from '../cluster/layout.js';
import { refuseQueriesAcrossServices } from '../cluster/locality.js';
import { readSharedSource } from '../cluster/shared-site.js';
import { DEFAULT_PARTITIONS } from '../up/settings.js';
import { withTeardown } from '../up/teardown.js';
import { sharedStoreFrom } from './store-options.js';
import { openDataFolder } from './stored-history.js';

/** The log's rows move into history. The analysis is divided anew, and learns from that. */
const LEFT_BEHIND = /^(kysely_|log$|log_verdicts|cursors|checkpoints|snapshots|partitions|nodes|leases)/;
/** How far Prometheus has been read, and each feed's position and present rows. */
const KEPT_SNAPSHOTS = ['prometheus', 'results', 'holdings'];
const PAGE_ROWS = 200;

type AnyTables = Record<string, Record<string, unknown>>;

async function copyTable(from: Database, to: Database, table: string): Promise<number> {
  const columns = await sql<{
    name: string;
    pk: number;
  }>`select name, pk from pragma_table_info(${table}) order by pk`.execute(from);
  const key = columns.rows.filter(({ pk }) => pk > 0).map(({ name }) => name);
  const keyColumns = sql.join(key.map((name) => sql.ref(name)));
  let copied = 0;
  for (let last: Record<string, unknown> | undefined; ;) {
    const after = last ? sql`where (${keyColumns}) > (${sql.join(key.map((name) => last![name]))})` : sql``;
    const { rows } = await sql<
      Record<string, unknown>
    >`select * from ${sql.table(table)} ${after} order by ${keyColumns} limit ${PAGE_ROWS}`.execute(from);
    if (rows.length === 0) break;
    await to.$extendTables<AnyTables>().insertInto(table).values(rows).execute();
    copied += rows.length;
    last = rows.at(-1);
  }
  // Later ids must count on from the copied ones.
  const counter = await sql<{ seq: number }>`select seq from sqlite_sequence where name = ${table}`.execute(from);
  for (const { seq } of counter.rows)
    await sql`select setval(pg_get_serial_sequence(${table}, 'id'), ${Math.max(1, seq)})`.execute(to);
  return copied;
}

/** Each open finding passes to the partition that will see its fault, so that it is not announced again. */
async function handOverFindings(db: Database, layout: Layout): Promise<void> {
  for (const finding of await listFindings(db, { state: 'open' })) {
    const reader = finding.kind === 'query' ? SITE_QUERIES : ANALYSIS;
    await markFinding(db, finding.id, { owner: readerName(reader, layout.ofFinding(finding) ?? 0) });
  }
}

async function copyStore(from: Database, to: Database, folder: string, partitions: number): Promise<number> {
  if ((await sql`select 1 from audit limit 1`.execute(to)).rows.length > 0)
    throw new UserError('The database holds Headroom data already; give an empty one.', 'conflict');
  const source = await readSharedSource(from);
  if (!source) throw new UserError(`No site has run on ${folder}, so there is nothing to copy.`, 'missing');
  if (partitions > 1) refuseQueriesAcrossServices(source);
  const states = new Map((await readServerStates(from)).map((state) => [state.name, state]));
  const layout = new Layout(parseWholeSite(source), partitions, states);

  let rows = 0;
  for (const { name } of await from.introspection.getTables())
    if (!LEFT_BEHIND.test(name)) rows += await copyTable(from, to, name);
  for (const group of KEPT_SNAPSHOTS)
    for (const { name, value, time } of await readSnapshots(from, group)) await saveSnapshot(to, name, value, time);
  await handOverFindings(to, layout);
  await ensurePartitions(to, partitions);
  await recordAudit(to, { actor: 'headroom', action: 'store.adopted', subject: folder });
  return rows;
}

/** Copies a data folder into PostgreSQL, whole or not at all. */
export async function adopt(folder: string, partitions = DEFAULT_PARTITIONS): Promise<void> {
  const store = sharedStoreFrom(process.env);
  if (!store) throw new UserError('Set HEADROOM_STORE to the database, like postgres://user:password@host/headroom.');
  const done = await withTeardown(async (teardown) => {
    const from = await openDataFolder(folder);
    teardown.add(from.close);
    teardown.add(lockDataFolder(folder).release);
    await migrate(from.db);
    while (await flushHistory(from.db, new SqlLog(from.db), Date.now()));
    const to = await openDatabase(store);
    teardown.add(() => to.destroy());
    await migrate(to);
    return {
      rows: await exclusively(to, 'site', (transaction) => copyStore(from.db, transaction, folder, partitions)),
    };
  });
  await done.stop();
  console.error(
    `Copied ${done.rows} rows. Start the nodes with HEADROOM_STORE, and do not start Headroom on ${folder} again.`,
  );
}
