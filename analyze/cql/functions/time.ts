import type { DateTime, DateTimeUnit } from 'luxon';
import { suggestName } from '../error.js';
import { luxon } from './libraries.js';
import { remembering, type ScalarFunction, type ScalarFunctions } from './scalar.js';

const MINUTE_MS = 60_000;
/** Every zone's hours begin on a quarter of an hour. */
const QUARTER_MS = 15 * MINUTE_MS;
const DAY_MS = 1440 * MINUTE_MS;
const UNITS = ['second', 'minute', 'hour', 'day', 'week', 'month', 'quarter', 'year'];

const isZone = remembering((zone: string) => zone === 'UTC' || luxon().IANAZone.isValidZone(zone));

export const zoneFault = (zone: string): [string, string] | undefined =>
  isZone(zone) ? undefined : [`"${zone}" is not a time zone`, "use a name such as 'Asia/Tokyo' or 'UTC'"];

const inZone = (time: number, zone: string): DateTime => luxon().DateTime.fromMillis(time, { zone });

// Asking for a zone's offset is slow, and offsets change only on a whole minute.
const offsets = remembering(
  (zone: string) => remembering((minute: number) => inZone(minute * MINUTE_MS, zone).offset * MINUTE_MS),
  64,
);

function offsetAt(time: number, zone: string): number {
  if (zone === 'UTC') return 0;
  const [ofMinute, day] = [offsets(zone), Math.floor(time / DAY_MS)];
  const atMidnight = ofMinute(1440 * day);
  return atMidnight === ofMinute(1440 * (day + 1)) ? atMidnight : ofMinute(Math.floor(time / MINUTE_MS));
}

/** The first instant after `time` at which a new day's clock has reached the given minute. */
export function nextDaily(time: number, minuteOfDay: number, zone: string): number {
  for (let day = Math.floor((time + offsetAt(time, zone)) / DAY_MS); ; day++) {
    const local = day * DAY_MS + minuteOfDay * MINUTE_MS;
    // Of a repeated local time this finds the first; of a skipped one, the end of the gap.
    let instant = local - Math.max(offsetAt(local - DAY_MS, zone), offsetAt(local + DAY_MS, zone));
    while (instant + offsetAt(instant, zone) < local) instant += MINUTE_MS;
    if (!(instant <= time)) return instant;
  }
}

const part = (read: (local: Date) => number): ScalarFunction => ({
  parameters: ['timestamp', 'text'],
  arity: [1, 2],
  returns: 'integer',
  apply: (time: number, zone: string = 'UTC') => (isZone(zone) ? read(new Date(time + offsetAt(time, zone))) : null),
  check: (index, zone: string) => (index === 1 ? zoneFault(zone) : undefined),
});

const dayOfWeek = part((local) => local.getUTCDay());

const truncations = remembering(
  (unitAndZone: string) =>
    remembering((quarter: number) => {
      const [unit, zone] = unitAndZone.split(' ');
      return inZone(quarter * QUARTER_MS, zone!)
        .startOf(unit as DateTimeUnit)
        .toMillis();
    }),
  64,
);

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
    apply(given: string, time: number, zone: string = 'UTC') {
      const unit = given.toLowerCase();
      if (!UNITS.includes(unit) || !isZone(zone)) return null;
      if (unit === 'second') return Math.floor(time / 1000) * 1000;
      if (unit === 'minute') return Math.floor(time / MINUTE_MS) * MINUTE_MS;
      return truncations(`${unit} ${zone}`)(Math.floor(time / QUARTER_MS));
    },
    check(index, text: string) {
      if (index === 2) return zoneFault(text);
      const isWrong = index === 0 && !UNITS.includes(text.toLowerCase());
      return isWrong ? [`"${text}" is not a unit of time`, suggestName(text, UNITS)] : undefined;
    },
  },
};
