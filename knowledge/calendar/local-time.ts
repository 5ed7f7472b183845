import { DAY_MS } from '../model/time.js';

export const weekdays = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'] as const;
export type Weekday = (typeof weekdays)[number];

/** A "day" is a local date, counted from 1970-01-01. */
export const weekdayOf = (day: number): Weekday => weekdays[(((day + 4) % 7) + 7) % 7]!;
export const formatDay = (day: number): string => new Date(day * DAY_MS).toISOString().slice(0, 10);
export const yearOf = (day: number): number => new Date(day * DAY_MS).getUTCFullYear();

export function parseDay(text: string): number | undefined {
  const day = /^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) / DAY_MS : NaN;
  // Date.parse would read 30 February as 2 March.
  return !Number.isNaN(day) && formatDay(day) === text ? day : undefined;
}

/** Milliseconds after midnight. */
export function parseClock(text: string): number | undefined {
  const [, hours, minutes, seconds = 0] = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/.exec(text) ?? [];
  return hours === undefined ? undefined : (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * 1000;
}

export const formatClock = (ms: number): string => new Date(ms).toISOString().slice(11, ms % 60_000 === 0 ? 16 : 19);

/** A date and time as written: a wall time, and its offset from UTC if it gave one. */
export interface WrittenTime {
  readonly wallTime: number;
  readonly offsetMs?: number;
}

export function parseWrittenTime(text: string): WrittenTime | undefined {
  const [, date = '', clock = '00:00', offset] = /^([\d-]{10})(?:[T ]([\d:]+) ?(Z|[+-]\d\d:\d\d)?)?$/.exec(text) ?? [];
  const wallTime = (parseDay(date) ?? NaN) * DAY_MS + (parseClock(clock) ?? NaN);
  const offsetMs = offset === undefined ? undefined : 0 - Date.parse(`1970-01-01T00:00${offset}`);
  return Number.isNaN(wallTime + (offsetMs ?? 0)) ? undefined : { wallTime, offsetMs };
}
