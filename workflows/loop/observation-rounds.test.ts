import { expect, test } from 'vitest';
import { forgetMeterDaysBefore, readMeterDays } from '../../knowledge/store/meters.js';
import { emptyStore } from '../../testing/store.js';
import { HOUR, START } from './loop.fixture.js';
import { ObservationRounds } from './observation-rounds.js';

/** One server, as the CMS believes it to be and as it is. */
async function meter() {
  const { db } = await emptyStore();
  const server = { name: 'web1', driven: true };
  let truth;
  const drivers = { watts: async () => truth.watts, powerState: async () => truth.power };
  const loop = {
    ports: { drivers: () => drivers, now: () => START },
    transact: (work) => work({ fleet: { all: () => [server] } }),
  };
  const rounds = new ObservationRounds(loop, new AbortController().signal);
  return {
    db,
    days: () => readMeterDays(db, 0, START + HOUR),
    read(believed, power, watts) {
      [server.state, truth] = [
        { power: believed, ready: believed === 'on' },
        { power, watts },
      ];
      return rounds.readMeters(db);
    },
  };
}

test('a standby reading is never taken for the idle draw', async () => {
  const { read, days } = await meter();
  await read('on', 'on', 120);
  await read('on', 'off', 8);
  expect(await days()).toMatchObject([{ power: 'on', readings: 1, lowest: 120 }]);
});

test('a meter that gives nothing while its server is off is read once it is on', async () => {
  const { read, days } = await meter();
  await read('off', 'off', undefined);
  await read('on', 'on', 120);
  expect(await days()).toMatchObject([{ power: 'on', lowest: 120 }]);
});

test('readings are forgotten by whole days', async () => {
  const { read, days, db } = await meter();
  await read('on', 'on', 120);
  await forgetMeterDaysBefore(db, START + HOUR);
  expect(await days()).toHaveLength(1);
  await forgetMeterDaysBefore(db, START + 24 * HOUR);
  expect(await days()).toEqual([]);
});
