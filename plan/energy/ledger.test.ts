import { expect, test } from 'vitest';
import { readMeterDays, saveMeterReadings } from '../../knowledge/store/meters.js';
import { siteFrom } from '../../testing/site.js';
import { emptyStore } from '../../testing/store.js';
import { planPart } from '../site.js';
import { energyLedger } from './ledger.js';

const START = Date.parse('2027-03-01T00:00:00Z');
const at = (hours) => START + hours * 3_600_000;
const site = siteFrom(
  `energy: { tariff: 0.5 }
services: { shop: {} }
servers: { "web[1-2]": { service: shop, watts: { off: 10, boot: 210, curve: [110, 150, 310] } } }`,
  planPart,
);

const entry = (hours, power, more = {}) => {
  const isOn = power === 'on';
  return {
    time: at(hours),
    server: 'web2',
    service: 'shop',
    power,
    ready: isOn,
    traffic: isOn ? 'joined' : 'drained',
    maintenance: false,
    ...more,
  };
};
const ours = { plan: 'a-plan' };
const ledger = (history, { from = 0, to = 48, load = 0, meters = [] } = {}) =>
  energyLedger(site, at(from), at(to), { history, meters, loadAt: () => load });

test('the saving is confirmed off time, less the boot and the load moved to the others', () => {
  const history = [entry(19, 'stopping', ours), entry(20, 'off'), entry(30, 'starting', ours), entry(30.5, 'on', ours)];
  const result = ledger(history, { load: 1 });
  expect(result).toMatchObject({
    off_hours: 10,
    off_kwh: 1,
    boot_kwh: 0.05,
    moved_kwh: 1.26,
    saved_kwh: -0.31,
    metered: null,
  });
  expect(ledger(history)).toMatchObject({ moved_kwh: 0, saved_kwh: 0.95, saved_cost: 0.475 });
  expect(ledger(history).days.map(({ day, off_hours }) => [day, off_hours])).toEqual([
    ['2027-03-01', 4],
    ['2027-03-02', 6],
  ]);
});

test.each([
  ['a shutdown that is never confirmed', [entry(1, 'stopping', ours), entry(2, 'on')]],
  ['a server that someone else turned off', [entry(1, 'off')]],
  [
    'one that was turned off again after Headroom woke it',
    [entry(-9, 'off', ours), entry(-5, 'on', ours), entry(1, 'off')],
  ],
  ['a server in maintenance', [entry(1, 'off', { ...ours, maintenance: true })]],
])('%s saves nothing', (_, history) => {
  expect(ledger(history)).toMatchObject({ off_hours: 0, saved_kwh: 0 });
});

test('a rest that began earlier counts from the start, and not while its driver is silent', () => {
  expect(ledger([entry(-5, 'off', ours), entry(2, 'unknown'), entry(7, 'off')], { to: 10 }).off_hours).toBe(5);
});

test('meter readings are kept apart from the model', async () => {
  const { db } = await emptyStore();
  for (const [hours, power, watts] of [
    [1, 'on', 140],
    [2, 'on', 90],
    [3, 'on', 200],
    [5, 'off', 14],
    [6, 'off', 16],
  ]) {
    await saveMeterReadings(db, at(hours), [{ server: 'web2', power, watts }]);
  }
  const result = ledger([entry(4, 'off', ours)], { to: 14, meters: await readMeterDays(db, at(0), at(14)) });
  await db.destroy();
  expect(result.metered).toEqual({ servers: 1, off_hours: 10, metered_off_kwh: 0.75, modelled_off_kwh: 1 });
  expect(result.saved_kwh).toBe(1);
});
