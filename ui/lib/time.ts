import { computed } from 'vue';
import { zone } from './preferences.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

type Instant = number | string;

function inChosenZone(options: Intl.DateTimeFormatOptions): (time: Instant) => string {
  const format = computed(
    () => new Intl.DateTimeFormat('en-GB', { ...options, timeZone: zone.value === 'utc' ? 'UTC' : undefined }),
  );
  return (time) => format.value.format(new Date(time));
}

const date = { day: 'numeric', month: 'short' } as const;
const minutes = { hour: '2-digit', minute: '2-digit' } as const;

export const dayOf = inChosenZone(date);
export const dateOf = inChosenZone({ ...date, year: 'numeric' });
export const monthOf = inChosenZone({ month: 'short', year: 'numeric' });
export const weekdayOf = inChosenZone({ ...date, weekday: 'short' });
export const minuteOf = inChosenZone(minutes);
export const secondOf = inChosenZone({ ...minutes, second: '2-digit' });
export const momentOf = inChosenZone({ ...date, ...minutes, second: '2-digit' });
export const fullTimeOf = inChosenZone({ dateStyle: 'medium', timeStyle: 'long' });

const spans = [
  ['d', DAY],
  ['h', HOUR],
  ['min', MINUTE],
  ['s', 1000],
] as const;

/** The largest unit, with the next one too while the count is small: "45 s", "2 h 10 min", "12 d". */
export function duration(ms: number): string {
  const index = spans.findIndex(([, size]) => ms >= size);
  if (index < 0) return '0 s';
  const [[unit, size], next] = [spans[index]!, spans[index + 1]];
  const rest = next && ms < 10 * size ? Math.floor((ms % size) / next[1]) : 0;
  return `${Math.floor(ms / size)} ${unit}${rest > 0 ? ` ${rest} ${next![0]}` : ''}`;
}

export function relative(time: Instant, now: number): string {
  const ahead = new Date(time).getTime() - now;
  if (Math.abs(ahead) < 2000) return 'just now';
  return ahead > 0 ? `in ${duration(ahead)}` : `${duration(-ahead).split(' ', 2).join(' ')} ago`;
}

const offsetAt = (time: number): number => (zone.value === 'utc' ? 0 : -new Date(time).getTimezoneOffset() * MINUTE);

/** To and from the value of a `datetime-local` field, in the chosen zone. */
export const toField = (time: number): string => new Date(time + offsetAt(time)).toISOString().slice(0, 16);
export const fromField = (text: string): number => Date.parse(zone.value === 'utc' ? `${text}Z` : text);

export const iso = (time: number): string => new Date(time).toISOString();

export const timeLeft = (until: Instant, now: number): string => duration(new Date(until).getTime() - now);
