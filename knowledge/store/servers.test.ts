import { expect, test } from 'vitest';
import { emptyStore } from '../../testing/store.js';
import {
  forgetGoneServers,
  forgetServerEntriesBefore,
  readServerHistory,
  saveServerStates,
  serverStatesSince,
} from './servers.js';

const state = (name, power) => ({
  name,
  service: 'shop',
  power,
  traffic: 'joined',
  ready: true,
  maintenance: false,
  since: 0,
});
const history = async (db, range) =>
  (await readServerHistory(db, range)).map(({ time, server, power }) => `${time} ${server} ${power}`);

async function storeWithHistory() {
  const { db } = await emptyStore();
  await saveServerStates(db, [state('web1', 'on'), state('pod1', 'on')], [], { time: 10 });
  await saveServerStates(db, [state('web1', 'stopping')], [state('pod1', 'on')], { time: 20, plan: 'shrink' });
  await saveServerStates(db, [state('web1', 'off')], [], { time: 30, plan: 'shrink' });
  return db;
}

test('a reader gets only what changed since its revision, removals included', async () => {
  const db = await storeWithHistory();
  expect(await serverStatesSince(db, 1)).toEqual({ changed: [state('web1', 'off')], removed: ['pod1'], revision: 3 });
  expect(await serverStatesSince(db, 3)).toEqual({ changed: [], removed: [], revision: 3 });
});

test("history begins with each server's state at the start of the range", async () => {
  const db = await storeWithHistory();
  expect(await history(db, { from: 15, to: 30 })).toEqual([
    '10 web1 on',
    '10 pod1 on',
    '20 web1 stopping',
    '20 pod1 gone',
  ]);
  expect(await history(db, { from: 25, to: 31, server: 'web1' })).toEqual(['20 web1 stopping', '30 web1 off']);
});

test('tidying keeps the last word on each server that exists, and nothing of those that have gone', async () => {
  const db = await storeWithHistory();
  await forgetServerEntriesBefore(db, 'server_history', 100);
  await forgetGoneServers(db, 3);
  expect(await history(db, { from: 0, to: 100 })).toEqual(['30 web1 off']);
  expect(await serverStatesSince(db, 0)).toMatchObject({ removed: [], revision: 3 });
});
