import { describe, expect, test } from 'vitest';
import { siteFrom } from '../../testing/site.js';
import { calendarOf } from './calendar.js';
import { formatDay, parseDay } from './local-time.js';

function holidays(settings, from, to, files = {}) {
  const calendar = calendarOf(siteFrom({ 'site.yaml': `calendars: { here: { ${settings} } }`, ...files }));
  const days = Array.from({ length: parseDay(to) - parseDay(from) + 1 }, (_, index) => parseDay(from) + index);
  return days.filter((day) => calendar.kindOf(day) === 'holiday').map((day) => formatDay(day).slice(5));
}

test("a region has its own holidays beside its country's", () => {
  expect(holidays('holidays: DE', '2027-01-01', '2027-01-31')).toEqual(['01-01']);
  expect(holidays('holidays: de-by', '2027-01-01', '2027-01-31')).toEqual(['01-01', '01-06']);
});

test('a holiday on a weekend moves to the day on which it is kept, across the new year too', () => {
  expect(holidays('holidays: US', '2027-12-20', '2028-01-03')).toEqual(['12-24', '12-25', '12-31', '01-01']);
});

test('closed days are holidays, and open days win over everything', () => {
  expect(
    holidays('holidays: DE, closed: 2027-12-24..2027-12-28, open: [2027-12-26]', '2027-12-20', '2027-12-31'),
  ).toEqual(['12-24', '12-25', '12-27', '12-28']);
});

test('a business day is judged by the local date', () => {
  const calendar = calendarOf(siteFrom('calendars: { here: { timezone: Asia/Tokyo } }'));
  expect(['2027-01-17T14:59Z', '2027-01-17T15:00Z'].map((time) => calendar.isBusinessDay(Date.parse(time)))).toEqual([
    false,
    true,
  ]);
});

describe('an .ics file', () => {
  const ics = (...events) =>
    [
      'BEGIN:VCALENDAR',
      'VERSION:2.0',
      ...events.flatMap((lines) => ['BEGIN:VEVENT', ...lines.split(' '), 'END:VEVENT']),
      'END:VCALENDAR',
      '',
    ].join('\r\n');
  const read = (text, from = '2027-01-01', to = '2027-12-31') =>
    holidays('timezone: Asia/Tokyo, holidays: ./days.ics', from, to, { 'days.ics': text });

  test.each([
    ['one day', ['DTSTART;VALUE=DATE:20270503'], ['05-03']],
    ['a date that does not say it is one', ['DTSTART:20270503 DTEND:20270504'], ['05-03']],
    ['several days, less the end', ['DTSTART;VALUE=DATE:20261230 DTEND;VALUE=DATE:20270103'], ['01-01', '01-02']],
    ['a long closure from the year before', ['DTSTART;VALUE=DATE:20260601 DTEND;VALUE=DATE:20270102'], ['01-01']],
    ['a yearly rule', ['DTSTART;VALUE=DATE:20001123 RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH'], ['11-25']],
    ['an excepted year', ['DTSTART;VALUE=DATE:20200601 RRULE:FREQ=YEARLY EXDATE;VALUE=DATE:20270601'], []],
    [
      'a moved year',
      [
        'UID:a DTSTART;VALUE=DATE:20200601 RRULE:FREQ=YEARLY',
        'UID:a RECURRENCE-ID;VALUE=DATE:20270601 DTSTART;VALUE=DATE:20270604',
      ],
      ['06-04'],
    ],
    ['a cancelled event', ['DTSTART;VALUE=DATE:20270503 STATUS:CANCELLED'], []],
    ['a day written in UTC', ['DTSTART:20270502T150000Z DTEND:20270503T150000Z'], ['05-03']],
  ])('%s', (_, events, expected) => {
    expect(read(ics(...events))).toEqual(expected);
  });

  test.each([
    ['other line ends', (text) => text.replaceAll('\r\n', '\n')],
    ['blank lines and trailing spaces', (text) => `\n${text.replaceAll('\r\n', ' \r\n\r\n')}`],
    ['two calendars', (text) => text + text],
  ])('reads the same with %s', (_, resave) => {
    expect(read(resave(ics('DTSTART;VALUE=DATE:20270503')))).toEqual(['05-03']);
  });

  test.each([
    '<html>Sign in</html>',
    ics(),
    ics('SUMMARY:Undated'),
    ics('DTSTART;VALUE=DATE:20270230'),
    ics('DTSTART;VALUE=DATE:2027-05-03'),
    ics('DTSTART:20270101T000000 RRULE:FREQ=SECONDLY'),
    ics('DTSTART;VALUE=DATE:20270503').slice(0, -20),
  ])('%j is refused by name', (text) => {
    expect(() => read(text)).toThrow(/days\.ics is not a calendar that can be read/);
  });
});
