import { readdirSync, renameSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { parcelOf, Spool } from './spool.js';

const drain = (spool) =>
  Array.from({ length: spool.length }, () => {
    const { name, body } = spool.newest();
    spool.remove(name);
    return JSON.parse(body).n;
  });

test('a full buffer gives up its oldest, and a restart sends the newest first', () => {
  const folder = scratchFolder();
  const spool = new Spool(folder, 3 * 4096);
  for (let n = 1; n <= 5; n++) spool.add(parcelOf('samples', [{ n }]));
  expect(spool.dropped).toBe(2);
  expect(drain(new Spool(folder, 1e6))).toEqual([5, 4, 3]);
  expect(readdirSync(folder)).toEqual([]);
});

test('after a crash, lines are kept exactly when the position after them was', () => {
  const folder = scratchFolder();
  const positions = { 'a.log': { places: [], checkedAt: 1 } };
  const [committed, uncommitted] = [1, 2].map((n) => parcelOf('messages', [{ n }]));
  new Spool(folder, 1e6).add(committed, positions);
  renameSync(path.join(folder, committed.name), path.join(folder, `${committed.name}.new`));
  writeFileSync(path.join(folder, `${uncommitted.name}.new`), uncommitted.body);
  const reopened = new Spool(folder, 1e6);
  expect(reopened.positions).toEqual(positions);
  expect(drain(reopened)).toEqual([1]);
});
