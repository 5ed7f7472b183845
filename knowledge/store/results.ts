import { formatTime } from '../model/format.js';
import { hashId } from '../model/hash.js';
import type { Feed, ResultChange, ResultEvent } from '../model/results.js';
import { exclusively, inSlices, type Database } from './database.js';
import { readSnapshot, readSnapshots, removeSnapshot, saveSnapshot } from './snapshots.js';

/** Changes at the positions `first` to `last`, a line of JSON each. A feed's positions count up from 1. */
interface ResultTable {
  name: string;
  first: number;
  last: number;
  partition: number;
  expires: number | null;
  readers: string;
  changes: string;
}

export interface ResultChunk {
  readonly first: number;
  readonly last: number;
  /** Those who were named when it was written. */
  readonly readers: readonly string[];
  readonly lines: readonly string[];
}

/** What one partition's relation holds, by the changes stored so far. */
interface Holding {
  at: number;
  readonly readers: readonly string[];
  readonly copies: Map<string, number>;
}

const CHUNK_ROWS = 1000;
const CHUNKS_A_READ = 50;
const LOCK = 'results';

const tables = (db: Database) => db.$extendTables<{ results: ResultTable }>();
const headName = (name: string): string => `results/${hashId(name)}`;
const holdingsName = (name: string): string => `holdings/${hashId(name)}`;

export function linesOf(changes: readonly ResultChange[]): string[] {
  let stamp = '';
  return changes.map(({ at, sign, row }, index) => {
    if (at !== changes[index - 1]?.at) stamp = formatTime(at);
    return `{"at":"${stamp}","sign":"${sign}","row":${row}}`;
  });
}

export async function lastPosition(db: Database, name: string): Promise<number> {
  return (await readSnapshot<number>(db, headName(name)))?.value ?? 0;
}

async function append(db: Database, feed: Feed, partition: number, changes: readonly ResultChange[]): Promise<void> {
  if (changes.length === 0) return;
  const { name, keepMs } = feed;
  let last = await lastPosition(db, name);
  for (const slice of inSlices(changes, CHUNK_ROWS)) {
    await tables(db)
      .insertInto('results')
      .values({
        name,
        first: last + 1,
        last: (last += slice.length),
        partition,
        expires: keepMs === Infinity ? null : slice.at(-1)!.at + keepMs,
        readers: JSON.stringify(feed.readers),
        changes: linesOf(slice).join('\n'),
      })
      .execute();
  }
  await saveSnapshot(db, headName(name), last);
}

function count(copies: Map<string, number>, row: string, change: number): void {
  const total = (copies.get(row) ?? 0) + change;
  if (total === 0) copies.delete(row);
  else copies.set(row, total);
}

const changesOf = (copies: ReadonlyMap<string, number>, at: number): ResultChange[] =>
  [...copies]
    .sort(([, a], [, b]) => a - b)
    .flatMap(([row, times]) => Array<ResultChange>(Math.abs(times)).fill({ at, sign: times > 0 ? '+' : '-', row }));

async function record(db: Database, event: ResultEvent, partition: number): Promise<void> {
  if (event.kind === 'dropped') {
    await tables(db).deleteFrom('results').where('name', '=', event.name).where('partition', '=', partition).execute();
    return;
  }
  const { feed } = event;
  const key = `${holdingsName(feed.name)}/${partition}`;
  const held = (await readSnapshot<Holding>(db, key))?.value;
  if (event.kind === 'changes') {
    await append(db, feed, partition, event.changes);
    if (!held) return;
    for (const { sign, row } of event.changes) count(held.copies, row, sign === '+' ? 1 : -1);
    return saveSnapshot(db, key, { ...held, at: event.changes.at(-1)!.at });
  }
  const copies = new Map<string, number>();
  for (const row of event.rows ?? []) count(copies, row, 1);
  const difference = new Map(copies);
  for (const [row, times] of held?.copies ?? []) count(difference, row, -times);
  // Someone who is named only now must not see the rows of the query as it was.
  const readers = feed.readers.filter((reader) => !held || held.readers.includes(reader));
  await append(db, { ...feed, readers }, partition, changesOf(difference, event.at));
  if (event.rows) await saveSnapshot(db, key, { at: event.at, readers: feed.readers, copies } satisfies Holding);
  else if (held) await removeSnapshot(db, key);
}

/** Joins each feed's changes, as far as no other kind of event lies between them. */
function joined(events: readonly ResultEvent[]): ResultEvent[] {
  const open = new Map<Feed, ResultChange[]>();
  return events.flatMap((event): ResultEvent[] => {
    if (event.kind !== 'changes') return (open.clear(), [event]);
    const isFirst = !open.has(event.feed);
    const changes = open.get(event.feed) ?? [];
    open.set(event.feed, changes);
    for (const change of event.changes) changes.push(change);
    return isFirst ? [{ ...event, changes }] : [];
  });
}

/** The lock lasts until the caller's transaction ends, so positions become visible in order on every node. */
export async function recordResults(db: Database, events: readonly ResultEvent[], partition: number): Promise<void> {
  if (events.length === 0) return;
  await exclusively(db, LOCK, async (transaction) => {
    for (const event of joined(events)) await record(transaction, event, partition);
  });
}

/** The next few chunks that reach past a position. */
export async function readResults(
  db: Database,
  name: string,
  after: number,
  partition?: number,
): Promise<ResultChunk[]> {
  const rows = await tables(db)
    .selectFrom('results')
    .select(['first', 'last', 'readers', 'changes'])
    .where('name', '=', name)
    .where('last', '>', after)
    .$if(partition !== undefined, (query) => query.where('partition', '=', partition!))
    .orderBy('last')
    .limit(CHUNKS_A_READ)
    .execute();
  return rows.map(({ first, last, readers, changes }) => ({
    first,
    last,
    readers: JSON.parse(readers),
    get lines() {
      return changes.split('\n');
    },
  }));
}

export async function countResults(db: Database, name: string, partition?: number): Promise<number> {
  const { rows } = await tables(db)
    .selectFrom('results')
    .select((is) => is.fn.sum<number | null>(is(is('last', '-', is.ref('first')), '+', 1)).as('rows'))
    .where('name', '=', name)
    .$if(partition !== undefined, (query) => query.where('partition', '=', partition!))
    .executeTakeFirstOrThrow();
  return rows ?? 0;
}

/** What a published relation holds, and the position that this is true of. No parts means that it is no relation. */
export function readHoldings(
  db: Database,
  name: string,
): Promise<{ position: number; parts: Pick<ResultChunk, 'readers' | 'lines'>[] }> {
  return exclusively(db, LOCK, async (transaction) => ({
    position: await lastPosition(transaction, name),
    parts: (await readSnapshots<Holding>(transaction, holdingsName(name))).map(({ value }) => ({
      readers: value.readers,
      lines: linesOf(changesOf(value.copies, value.at)),
    })),
  }));
}

export async function expireResults(db: Database, now: number): Promise<void> {
  await tables(db).deleteFrom('results').where('expires', '<', now).execute();
}
