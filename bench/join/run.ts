// The exactly-once join on PostgreSQL, with its claims in batches and one at a time; and on SQLite and in memory.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { sql } from 'kysely';
import { Engine, SharedJoins, type IdRegistry } from '../../analyze/cql/index.js';
import { printRows } from '../../app/cli/output.js';
import { freePort } from '../../execute/free-port.js';
import { atomically, isSqlite, openDatabase, storeIn, type Database } from '../../knowledge/store/database.js';
import { JoinIds } from '../../knowledge/store/join-ids.js';
import { migrate } from '../../knowledge/store/migrate.js';
import { ensurePartitions, takePartition } from '../../knowledge/store/partitions.js';
import { startPostgres } from '../backends.js';
import { scratchFolder, usageOf } from '../headroom-process.js';

const { values } = parseArgs({
  options: {
    transactions: { type: 'string', default: '200000' },
    singly: { type: 'string', default: '10000' },
    rate: { type: 'string', default: '2000' },
  },
});
const perSecond = Number(values.rate);
const SLACK_SECONDS = 2;
const MOST_DELAY_SECONDS = 30;

const CQL = `REGISTER STREAM starts (t TIMESTAMP, txn VARCHAR, server VARCHAR);
  REGISTER STREAM ends (t TIMESTAMP, txn VARCHAR, cost DOUBLE);
  REGISTER QUERY costs SELECT * FROM JOIN_ONCE(starts, ends, id => txn, within => 1 MINUTE);`;

type Second = Record<'starts' | 'ends', object[]>;

/** What comes in each second. A tenth of the rows are up to 30 s late, and a twentieth of the pairs come twice. */
function arrivals(transactions: number): Second[] {
  const length = Math.ceil(transactions / perSecond) + MOST_DELAY_SECONDS + SLACK_SECONDS + 3;
  const seconds = Array.from({ length }, (): Second => ({ starts: [], ends: [] }));
  let seed = 1;
  const random = (): number => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  for (let index = 0; index < transactions; index++) {
    const [t, txn] = [Math.floor((1000 * index) / perSecond), `txn-${index}`];
    const secondOf = (isLate: boolean): Second =>
      seconds[Math.floor(t / 1000 + (isLate ? random() * MOST_DELAY_SECONDS : 0))]!;
    for (const isRepeat of random() < 0.05 ? [false, true] : [false]) {
      secondOf(isRepeat || random() < 0.1).starts.push({ t, txn, server: `web${index % 100}` });
      secondOf(isRepeat || random() < 0.1).ends.push({ t: t + 200, txn, cost: index });
    }
  }
  return seconds;
}

/** As a running Headroom does: one look-up for a step's claims, and one transaction. */
function batched(db: Database): IdRegistry {
  const ids = new JoinIds(db, 0);
  return {
    async claim(claims) {
      const verdicts = await ids.claim(claims);
      await atomically(db, (transaction) => ids.write(transaction, claims[0]!.at));
      ids.clear();
      return verdicts;
    },
  };
}

/** The least that a claim can cost alone: one statement, with no look-up, transaction or fence around it. */
const singly = (db: Database): IdRegistry => ({
  async claim(claims) {
    const verdicts: boolean[] = [];
    for (const { id, at, expires } of claims) {
      const insert = sql`insert into join_ids values (${id}, 0, ${at}, ${expires}) on conflict do nothing`;
      verdicts.push((await insert.execute(db)).numAffectedRows === 1n);
    }
    return verdicts;
  },
});

async function backendSeconds(db: Database | undefined): Promise<number> {
  if (!db || isSqlite(db)) return 0;
  const { rows } = await sql<{ pid: number }>`select pg_backend_pid() as pid`.execute(db);
  return usageOf(rows[0]!.pid).cpuSeconds;
}

async function measure(claims: string, transactions: number, db?: Database, registry?: IdRegistry): Promise<object> {
  const joins = new SharedJoins();
  const engine = new Engine({ start: 0, streamFunctions: registry && joins.functions });
  engine.register(CQL);
  const copies = new Uint8Array(transactions);
  engine.subscribe<{ cost: number }>('costs', ({ row }) => copies[row.cost]!++);
  const seconds = arrivals(transactions);

  const [backendBefore, cpuBefore, began] = [await backendSeconds(db), process.cpuUsage(), performance.now()];
  for (const [second, { starts, ends }] of seconds.entries()) {
    engine.push('starts', starts);
    engine.push('ends', ends);
    engine.advance(1000 * (second - SLACK_SECONDS));
    await (registry ? joins.settle(registry) : nextTurn());
  }
  const [tookMs, { user, system }] = [performance.now() - began, process.cpuUsage(cpuBefore)];
  const backendUs = 1e6 * ((await backendSeconds(db)) - backendBefore);
  await db?.destroy();
  if (copies.some((count) => count !== 1)) throw new Error(`${claims}: a transaction was lost or joined twice.`);
  return {
    claims,
    transactions,
    'joined a second': Math.round((1000 * transactions) / tookMs),
    'CPU µs each': Number(((user + system) / transactions).toFixed(1)),
    "PostgreSQL's µs each": Number((backendUs / transactions).toFixed(1)),
  };
}

const postgres = await startPostgres(scratchFolder(), await freePort());

async function fencedPostgres(): Promise<Database> {
  const location = { url: await postgres.newDatabase() };
  const db = await openDatabase(location);
  await migrate(db);
  await ensurePartitions(db, 1);
  const tenure = await takePartition(db, 0, 'bench');
  await db.destroy();
  return openDatabase(location, { tenure });
}

const [many, few] = [Number(values.transactions), Number(values.singly)];
const results = [await measure('in memory', many)];
for (const [claims, transactions, registryOn] of [
  ['PostgreSQL, one at a time', few, singly],
  ['PostgreSQL, batched', few, batched],
  ['PostgreSQL, batched', many, batched],
] as const) {
  const db = await fencedPostgres();
  results.push(await measure(claims, transactions, db, registryOn(db)));
}
await postgres.stop();
const sqlite = await openDatabase(storeIn(scratchFolder()));
await migrate(sqlite);
results.push(await measure('SQLite, batched', many, sqlite, batched(sqlite)));
printRows(results, 'table');
