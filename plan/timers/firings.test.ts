import { describe, expect, test } from 'vitest';
import { plan, shop, siteOf, situationOf, timer } from '../situation.fixture.js';
import { askAheadMs, firings, lastFiring, nextFiring, overtakenBy } from './firings.js';

const at = (text) => Date.parse(text.length === 10 ? text : `${text}Z`);
const siteWith = (calendar, event) =>
  siteOf(
    `calendars: { here: { ${calendar} } }\noperations: { tell: { event: { ${event} }, actions: [{ notify: { text: Now. } }] } }`,
  );
const times = (site, from, to) =>
  firings(site, at(from), at(to)).map(({ time }) => new Date(time).toISOString().slice(5, 16));

describe('firings', () => {
  const berlin = 'timezone: Europe/Berlin';

  test.each(['every: day, at: 02:30', "cron: '30 2 * * *'"])('%s fires once on each day of a clock change', (event) => {
    const site = siteWith(berlin, event);
    expect(times(site, '2027-03-27', '2027-03-30')).toEqual(['03-27T01:30', '03-28T01:00', '03-29T00:30']);
    expect(times(site, '2027-10-30', '2027-11-02')).toEqual(['10-30T00:30', '10-31T00:30', '11-01T01:30']);
    expect(times(site, '2027-03-28T01:00', '2027-03-28T01:01')).toEqual(['03-28T01:00']);
    expect(times(site, '2027-10-31T00:31', '2027-10-31T23:00')).toEqual([]);
  });

  test.each([
    [
      berlin,
      "cron: '*/30 * * * *'",
      '2027-03-28T00:00',
      '2027-03-28T02:00',
      ['03-28T00:00', '03-28T00:30', '03-28T01:00', '03-28T01:30'],
    ],
    ['timezone: America/New_York', 'every: sunday, at: 01:30', '2027-11-06', '2027-11-09', ['11-07T05:30']],
    [
      'timezone: America/Santiago',
      'every: day, at: 00:00',
      '2027-09-04',
      '2027-09-07',
      ['09-04T04:00', '09-05T04:00', '09-06T03:00'],
    ],
    ['timezone: Australia/Lord_Howe', 'every: day, at: 02:15', '2027-10-02', '2027-10-03', ['10-02T15:30']],
    [
      'timezone: Asia/Kathmandu',
      'every: [monday, friday], at: [18:00, 6:00]',
      '2027-01-18',
      '2027-01-22T06:00',
      ['01-18T00:15', '01-18T12:15', '01-22T00:15'],
    ],
    [
      'timezone: Pacific/Kiritimati',
      'every: monday, at: 00:00',
      '2027-01-17T10:00',
      '2027-01-24T10:00',
      ['01-17T10:00'],
    ],
    [
      'timezone: Asia/Tokyo, holidays: JP',
      'every: business day, at: 23:00',
      '2027-03-19',
      '2027-03-24',
      ['03-19T14:00', '03-23T14:00'],
    ],
    [
      'timezone: Asia/Tokyo, holidays: JP',
      'every: holiday, at: 12:00',
      '2027-03-01',
      '2027-04-01',
      ['03-21T03:00', '03-22T03:00'],
    ],
    [
      'weekend: [friday, saturday]',
      'every: non-business day, at: 12:00',
      '2027-01-18',
      '2027-01-25',
      ['01-22T12:00', '01-23T12:00'],
    ],
    ['timezone: Asia/Tokyo', 'at: 2027-02-06 02:00', '2027-01-01', '2029-01-01', ['02-05T17:00']],
    ['timezone: Asia/Tokyo', 'at: "2027-02-06T02:00-05:00"', '2027-01-01', '2029-01-01', ['02-06T07:00']],
  ])('{ %s } with { %s }', (calendar, event, from, to, expected) => {
    expect(times(siteWith(calendar, event), from, to)).toEqual(expected);
  });

  test('the next and the last firing are found however far off they are', () => {
    const site = siteWith('', "cron: '0 0 29 2 *'");
    expect(nextFiring(site, 'tell', at('2028-02-29'))).toBe(at('2032-02-29'));
    expect(lastFiring(site, 'tell', at('2032-02-28'))).toBe(at('2028-02-29'));
    expect(nextFiring(siteWith('', 'at: 2027-02-06 02:00'), 'tell', at('2027-02-06T02:00'))).toBeUndefined();
  });

  test('a span of centuries is refused', () => {
    expect(() => times(siteWith('', 'every: day, at: 12:00'), '2027-01-01', '9027-01-01')).toThrow(/shorter time/);
  });
});

describe('a late timer', () => {
  const operation = (name, time, action, more = '') =>
    `${name}: { event: { every: day, at: "${time}" }, actions: [${action}], ${more} }`;
  const site = siteOf(
    shop({
      operations: [
        operation('night', '22:00', '{ turn-off: "web[3-6]" }', 'approval: { ask: 2h }'),
        operation('early', '05:00', '{ turn-on: "web[3-4]" }', 'approval: auto'),
        operation('morning', '08:10', '{ turn-on: "web[5-6]" }'),
        operation('backup', '08:15', '{ restart: { service: shop } }'),
      ].join('\n  '),
    }),
  );
  const night = at('2027-01-17T22:00');

  test('runs on return, unless later timers have decided about all its servers', () => {
    expect(overtakenBy(site, 'morning', at('2027-01-18T08:10'), at('2027-01-18T08:20'))).toBeUndefined();
    expect(overtakenBy(site, 'night', night, at('2027-01-18T08:09'))).toBeUndefined();
    expect(overtakenBy(site, 'night', night, at('2027-01-18T12:00'))).toEqual({
      operation: 'morning',
      time: at('2027-01-18T08:10'),
    });
  });

  test('leaves alone the servers that a later timer has decided about', () => {
    const situation = situationOf(site, { needed: 1, now: at('2027-01-18T06:00') });
    expect(plan(situation, 'night', timer(night)).outline).toEqual(['drain web5 web6', 'turn-off web5 web6']);
  });

  test('is overtaken by its own next firing', () => {
    const daily = siteWith('', 'every: day, at: 22:00');
    expect(overtakenBy(daily, 'tell', night, at('2027-01-18T22:00'))?.operation).toBe('tell');
  });

  test('asks ahead only where someone must approve', () => {
    expect(['night', 'morning', 'early'].map((name) => askAheadMs(site, name) / 3_600_000)).toEqual([2, 1, 0]);
  });
});
