import { createRequire } from 'node:module';
import type { Cron } from 'croner';
import { calendarOf, type Calendar } from '../../knowledge/calendar/calendar.js';
import { weekdayOf } from '../../knowledge/calendar/local-time.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import type { Site } from '../../knowledge/site/schema.js';
import type { DayRule, TimerEvent } from '../dsl/events.js';

export function isDay(calendar: Calendar, rule: DayRule, day: number): boolean {
  switch (rule) {
    case 'day':
      return true;
    case 'business day':
      return calendar.kindOf(day) === 'business';
    case 'non-business day':
      return calendar.kindOf(day) !== 'business';
    case 'holiday':
      return calendar.kindOf(day) === 'holiday';
    case 'weekend':
      return calendar.isWeekend(day);
    default:
      return weekdayOf(day) === rule;
  }
}

const crons = new WeakMap<TimerEvent, Cron>();

/** The pattern is matched against wall times, so that clock changes follow our rule and not the library's. */
export function cronOf(event: TimerEvent & { kind: 'cron' }): Cron {
  if (!crons.has(event)) {
    // Loaded late, so that a site with no cron pattern is checked sooner.
    const library: { Cron: typeof Cron } = createRequire(import.meta.url)('croner');
    crons.set(event, new library.Cron(event.cron, { utcOffset: 0 }));
  }
  return crons.get(event)!;
}

/** In order, from the first after `after`, at least as far as `until`. */
function* wallTimes(
  event: Exclude<TimerEvent, { kind: 'at' }>,
  calendar: Calendar,
  after: number,
  until: number,
): Generator<number> {
  if (event.kind === 'cron') {
    const cron = cronOf(event);
    for (let next = cron.nextRun(new Date(after)); next; next = cron.nextRun(next)) yield next.getTime();
    return;
  }
  const clocks = [...event.at].sort((a, b) => a - b);
  for (let day = Math.floor(after / DAY_MS); day * DAY_MS <= until; day++) {
    if (event.every.some((rule) => isDay(calendar, rule, day))) yield* clocks.map((clock) => day * DAY_MS + clock);
  }
}

/** The instants at which a timer fires in [from, to), in order. */
export function* occurrences(site: Site, event: TimerEvent, from: number, to: number): Generator<number> {
  const calendar = calendarOf(site, event.calendar);
  if (event.kind === 'at') {
    const time = calendar.instantOf(event.at);
    if (from <= time && time < to) yield time;
    return;
  }
  let earliest = from;
  for (const wallTime of wallTimes(event, calendar, calendar.wallTime(from - 1), to + DAY_MS)) {
    const time = calendar.zone.instant(wallTime);
    if (time >= to) return;
    if (time < earliest) continue;
    // Several wall times in a skipped hour are one instant.
    earliest = time + 1;
    yield time;
  }
}
