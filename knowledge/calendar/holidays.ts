import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import type Holidays from 'date-holidays';
import type ICAL from 'ical.js';
import { formatNames } from '../model/format.js';
import { DAY_MS } from '../model/time.js';
import { messageOf, UserError } from '../model/user-error.js';
import type { SiteSource } from '../site/source.js';
import { suggest } from '../site/suggest.js';
import { parseDay } from './local-time.js';
import type { Zone } from '../../analyze/cql/functions/zone.js';

/** The holidays that begin in a year, by local day. */
export type HolidaySource = (year: number) => Iterable<number>;

// Both libraries are slow to load, and most commands need neither.
const require = createRequire(import.meta.url);

function* daysFrom(first: number, count: number): Generator<number> {
  for (let day = first; day < first + count; day++) yield day;
}

interface Region {
  readonly states?: Readonly<Record<string, Region>>;
  readonly regions?: Readonly<Record<string, Region>>;
}

/** A country's code, then its state's and its region's. The library's data are enough for that, and load much faster. */
function codesOf(region: string): string[] {
  const data = path.join(path.dirname(require.resolve('date-holidays/package.json')), 'data');
  if (/^[A-Z]{2}$/.test(region) && existsSync(path.join(data, 'countries', `${region}.yaml`))) return [region];
  let choices: Region['states'] = require(path.join(data, 'holidays.json')).holidays;
  const codes: string[] = [];
  for (const code of region.toUpperCase().split('-')) {
    const known = Object.keys(choices ?? {});
    const key = known.find((candidate) => candidate.toUpperCase() === code);
    if (key === undefined) {
      const advice =
        codes.length > 0
          ? `the choices are ${formatNames(known, 60)}`
          : 'write a code like JP or DE-BY, or name an .ics file';
      throw new UserError(`no holidays are known for "${[...codes, code].join('-')}"; ${advice}`);
    }
    codes.push(key);
    choices = choices![key]!.states ?? choices![key]!.regions;
  }
  return codes;
}

function publicHolidays(region: string): HolidaySource {
  const codes = codesOf(region);
  let library: Holidays | undefined;
  const open = (Library: typeof Holidays): Holidays =>
    new Library(codes[0]!, codes[1]!, codes[2]!, { types: ['public'] });
  return (year) =>
    (library ??= open(require('date-holidays'))).getHolidays(year).flatMap(({ date, start, end }) => {
      // A holiday that begins in the afternoon leaves a working morning.
      const length = Math.floor((end.getTime() - start.getTime()) / DAY_MS + 0.1);
      return [...daysFrom(parseDay(date.slice(0, 10))!, length)];
    });
}

const MAX_OCCURRENCES = 20_000;

function* eventDays(event: ICAL.Event, year: number, zone: Zone): Generator<number> {
  const wallTimeOf = (time: ICAL.Time): number => {
    const written = Date.UTC(time.year, time.month - 1, time.day, time.hour, time.minute);
    return time.isDate || time.zone.tzid === 'floating' ? written : zone.wallTime(time.toUnixTime() * 1000);
  };
  const occurrences = event.iterator();
  for (let seen = 0, next = occurrences.next(); next && next.year <= year; next = occurrences.next()) {
    if (++seen > MAX_OCCURRENCES) throw new Error(`"${event.summary}" recurs more than ${MAX_OCCURRENCES} times`);
    if (next.year < year) continue;
    const { startDate, endDate, item } = event.getOccurrenceDetails(next);
    if (item.component.getFirstPropertyValue('status') === 'CANCELLED') continue;
    const first = Math.floor(wallTimeOf(startDate) / DAY_MS);
    yield* daysFrom(first, Math.max(1, Math.ceil(wallTimeOf(endDate) / DAY_MS) - first));
  }
}

/** The library would read 30 February as 2 March. */
function hasImpossibleDate(line: string): boolean {
  if (!/^DT(START|END)[;:]/i.test(line)) return false;
  const [, year, month, day] = /:(\d{4})(\d\d)(\d\d)(T\d{6}Z?)?$/.exec(line) ?? [];
  return parseDay(`${year}-${month}-${day}`) === undefined;
}

function fileHolidays(file: string, source: SiteSource, zone: Zone): HolidaySource {
  const text = source.files[path.normalize(file)];
  if (text === undefined) {
    const present = Object.keys(source.files).filter((name) => /\.ics$/i.test(name));
    const advice = present.length > 0 ? suggest(file, present) : "put it in the site's folder";
    throw new UserError(`the site has no file "${file}"; ${advice}`);
  }
  const ical: typeof ICAL = require('ical.js');
  try {
    const lines = text.split(/\r\n?|\n/).map((line) => line.trimEnd());
    const badDate = lines.find(hasImpossibleDate);
    if (badDate) throw new Error(`"${badDate}" has no valid date`);
    // Many calendars leave out VALUE=DATE.
    ical.design.strict = false;
    const parsed = ical.parse(lines.filter(Boolean).join('\n'));
    const calendars = (typeof parsed[0] === 'string' ? [parsed] : parsed) as unknown[][];
    const events = calendars
      .flatMap((calendar) => new ical.Component(calendar).getAllSubcomponents('vevent'))
      .filter((component) => !component.hasProperty('recurrence-id'))
      .map((component) => new ical.Event(component, { strictExceptions: true, exceptions: exceptionsOf(component) }));
    if (events.length === 0) throw new Error('it holds no event');
    const undated = events.find((event) => !event.startDate);
    if (undated) throw new Error(`"${undated.summary}" has no DTSTART`);
    const days: HolidaySource = (year) => events.flatMap((event) => [...eventDays(event, year, zone)]);
    // A bad date or rule shows only when it is expanded.
    days(events.reduce((latest, event) => Math.max(latest, event.startDate.year), 0) + 1);
    return days;
  } catch (error) {
    throw new UserError(
      `${file} is not a calendar that can be read: ${messageOf(error)}; export it again as iCalendar`,
    );
  }
}

const exceptionsOf = (component: ICAL.Component): ICAL.Component[] =>
  component.hasProperty('rrule')
    ? component.parent
        .getAllSubcomponents('vevent')
        .filter((other) => other.hasProperty('recurrence-id'))
        .filter((other) => other.getFirstPropertyValue('uid') === component.getFirstPropertyValue('uid'))
    : [];

/** Throws a `UserError` for an unknown region or an unreadable file. */
export const holidaySource = (name: string, source: SiteSource, zone: Zone): HolidaySource =>
  /\.ics$/i.test(name) ? fileHolidays(name, source, zone) : publicHolidays(name);
