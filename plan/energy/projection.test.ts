import { expect, test } from 'vitest';
import { exampleSite } from '../../testing/files.js';
import { siteFrom } from '../../testing/site.js';
import { loadSite } from '../../workflows/loop/site.js';
import { planPart } from '../site.js';
import { Bill } from './bill.js';
import { projectEnergy } from './projection.js';

const project = (site, from, to, loads = {}) =>
  projectEnergy(site, Date.parse(from), Date.parse(to), new Map(Object.entries(loads)));

const nightly = (watts, more = '') =>
  siteFrom(
    `${more}
services: { shop: { reserve: { servers: 0 }, design: { transactions_per_server: 100 } } }
servers: { "web[1-4]": { service: shop, boot: 30m, watts: ${watts} } }
operations:
  night:
    event: { every: day, at: 20:00 }
    conditions: { working: { service: shop, power: on } }
    actions: [{ turn-off: { from: working, keep: 1 } }]
  morning:
    event: { every: day, at: 06:00 }
    conditions: { resting: { service: shop, power: off } }
    actions: [{ turn-on: resting }]`,
    planPart,
  );

test('the green office saves what arithmetic gives, with a holiday and from the middle of a weekend', () => {
  const site = loadSite(exampleSite('green-office'));
  const holidayWeek = project(site, '2027-01-11T00:00+09:00', '2027-01-18T00:00+09:00');
  expect(holidayWeek.saved_kwh).toBeCloseTo((22 * (168 - 14 * 4) * 112 + (168 - 17 * 4) * 90) / 1000, 3);
  expect(holidayWeek.starts).toBe(4 * 23);
  expect(project(site, '2027-01-16T12:00+09:00', '2027-01-16T13:00+09:00').off_hours).toBe(23);
});

test('boot energy comes off the saving, and PUE, tariff and carbon apply to it', () => {
  const site = nightly(
    '{ off: 10, idle: 110, full: 300, boot: 210 }',
    'energy: { pue: 1.5, tariff: 0.2, carbon: 400 }',
  );
  const saved = (1.5 * 3 * (10 * 100 - 0.5 * 100)) / 1000;
  expect(project(site, '2027-03-01', '2027-03-02')).toMatchObject({
    saved_kwh: saved,
    saved_cost: 0.855,
    saved_co2_kg: 1.71,
    off_hours: 30,
  });
});

test('a stated load keeps the servers it needs, and costs more on the few that are left', () => {
  const result = project(nightly('{ curve: [100, 120, 300] }'), '2027-03-01T21:00Z', '2027-03-01T22:00Z', {
    shop: 200,
  });
  expect(result).toMatchObject({ off_hours: 2, always_on_kwh: 0.48, kwh: 0.6, saved_kwh: -0.12, cost: null });
  expect(result.notes.join()).toContain('need');
});

test('a span that runs backwards, and a load for an unknown service, are refused', () => {
  const site = nightly('{ idle: 1, full: 2 }');
  expect(() => project(site, '2027-03-02', '2027-03-01')).toThrow('is empty');
  expect(() => project(site, '2027-03-01', '2027-03-02', { shap: 1 })).toThrow('did you mean "shop"');
});

test('rates follow the local clock, through the night on which it changes', () => {
  const bill = new Bill(
    siteFrom(
      'calendars: { here: { timezone: Europe/Berlin } }\nenergy: { tariff: { 07:30: 1, 23:00: 0.1 } }',
      planPart,
    ),
  );
  bill.add(Date.parse('2027-03-28T00:00+01:00'), Date.parse('2027-03-29T00:00+02:00'), 1000);
  expect([bill.kwh, bill.cost]).toEqual([23, 15.5 + 0.75]);
});
