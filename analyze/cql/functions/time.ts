import { suggestName } from '../error.js';
import type { ScalarFunction, ScalarFunctions } from './scalar.js';
import { Zone } from './zone.js';

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;

export const zoneFault = (zone: string): [string, string] | undefined =>
  Zone.named(zone) ? undefined : [`"${zone}" is not a time zone`, "use a name such as 'Asia/Tokyo' or 'UTC'"];

/** The first instant after `time` at which a new day's clock has reached the given minute. */
export function nextDaily(time: number, minuteOfDay: number, name: string): number {
  const zone = Zone.named(name)!;
  for (let day = Math.floor(zone.wallTime(time) / DAY_MS); ; day++) {
    const instant = zone.instant(day * DAY_MS + minuteOfDay * MINUTE_MS);
    if (!(instant <= time)) return instant;
  }
}

const part = (read: (local: Date) => number): ScalarFunction => ({
  parameters: ['timestamp', 'text'],
  arity: [1, 2],
  returns: 'integer',
  apply(time: number, name: string = 'UTC') {
    const zone = Zone.named(name);
    return zone && read(new Date(zone.wallTime(time)));
  },
  check: (index, zone: string) => (index === 1 ? zoneFault(zone) : undefined),
});

const dayOfWeek = part((local) => local.getUTCDay());

type Truncation = (time: number, zone: Zone) => number;

const floorTo = (time: number, step: number): number => Math.floor(time / step) * step;

const ofClock =
  (step: number): Truncation =>
  (time, zone) =>
    time - (zone.wallTime(time) - floorTo(zone.wallTime(time), step));

/** `moveBack` takes a midnight to that of its period's first day. */
const ofCalendar =
  (moveBack: (day: Date) => number): Truncation =>
  (time, zone) =>
    zone.instant(moveBack(new Date(floorTo(zone.wallTime(time), DAY_MS))));

const truncations = new Map<string, Truncation>(
  Object.entries({
    second: ofClock(1000),
    minute: ofClock(MINUTE_MS),
    hour: ofClock(HOUR_MS),
    day: ofCalendar((day) => day.getTime()),
    week: ofCalendar((day) => day.getTime() - ((day.getUTCDay() + 6) % 7) * DAY_MS),
    month: ofCalendar((day) => day.setUTCDate(1)),
    quarter: ofCalendar((day) => day.setUTCMonth(floorTo(day.getUTCMonth(), 3), 1)),
    year: ofCalendar((day) => day.setUTCMonth(0, 1)),
  }),
);
const UNITS = [...truncations.keys()];

export const timeFunctions: ScalarFunctions = {
  year: part((local) => local.getUTCFullYear()),
  month: part((local) => local.getUTCMonth() + 1),
  day: part((local) => local.getUTCDate()),
  hour: part((local) => local.getUTCHours()),
  minute: part((local) => local.getUTCMinutes()),
  second: part((local) => local.getUTCSeconds()),
  millisecond: part((local) => local.getUTCMilliseconds()),
  day_of_week: dayOfWeek,
  dow: dayOfWeek,
  isodow: part((local) => ((local.getUTCDay() + 6) % 7) + 1),
  epoch: { parameters: ['timestamp'], returns: 'double', apply: (time: number) => time / 1000 },
  epoch_ms: { parameters: ['timestamp'], returns: 'double', apply: (time: number) => time },
  to_timestamp: {
    parameters: ['number'],
    returns: 'timestamp',
    apply: (seconds: number) => Math.round(seconds * 1000),
  },
  to_iso8601: { parameters: ['timestamp'], returns: 'text', apply: (time: number) => new Date(time).toJSON() },
  time_bucket: {
    parameters: ['number', 'timestamp'],
    returns: 'timestamp',
    apply: (width: number, time: number) => (width > 0 ? Math.floor(time / width) * width : null),
  },
  date_trunc: {
    parameters: ['text', 'timestamp', 'text'],
    arity: [2, 3],
    returns: 'timestamp',
    apply(unit: string, time: number, name: string = 'UTC') {
      const [truncate, zone] = [truncations.get(unit.toLowerCase()), Zone.named(name)];
      return truncate && zone ? truncate(time, zone) : null;
    },
    check(index, text: string) {
      if (index === 2) return zoneFault(text);
      const isWrong = index === 0 && !UNITS.includes(text.toLowerCase());
      return isWrong ? [`"${text}" is not a unit of time`, suggestName(text, UNITS)] : undefined;
    },
  },
};
