import { readdirSync, statSync } from 'node:fs';
import path from 'node:path';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { lockDataFolder } from './data-folder.js';
import { openDatabase } from './database.js';
import { isSqliteFault, SqliteConnection } from './sqlite-connection.js';

test.each([false, true])('a full store is known as such (own thread: %s)', async (ownThread) => {
  const db = await openDatabase({ file: path.join(scratchFolder(), 'store') }, { ownThread });
  onTestFinished(() => db.destroy());
  await sql`create table blobs (data blob)`.execute(db);
  await sql`pragma max_page_count = 5`.execute(db);
  const error = await sql`insert into blobs values (${new Uint8Array(100_000)})`.execute(db).catch((each) => each);
  expect(isSqliteFault(error, 'full')).toBe(true);
});

test('locking a data folder takes no room on its disk', () => {
  const folder = scratchFolder();
  onTestFinished(lockDataFolder(folder).release);
  expect(readdirSync(folder).map((name) => statSync(path.join(folder, name)).size)).toEqual([0]);
});

test('a prepared statement lets go of its blobs, and has run once', () => {
  const connection = new SqliteConnection(':memory:');
  onTestFinished(() => connection.close());
  const run = (text, ...parameters) => connection.run({ sql: text, parameters }).rows;
  const insert = 'insert into blobs values (?)';
  run('create table blobs (data blob)');
  run(insert, Uint8Array.of(7));
  expect(connection['prepared'].get(insert).statement.expandedSQL).toBe('insert into blobs values (NULL)');
  expect(run('select data from blobs')).toEqual([{ data: Uint8Array.of(7) }]);
});
