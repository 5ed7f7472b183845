import { calendarOf } from '../knowledge/calendar/calendar.js';
import { formatClock } from '../knowledge/calendar/local-time.js';
import { formatTime } from '../knowledge/model/format.js';
import type { OperationEvent } from './dsl/events.js';
import type { PlanSite } from './site.js';

/** What a calendar's clocks show, like `2027-02-06 02:00 Asia/Tokyo`. */
export function describeLocalTime(site: PlanSite, calendarName: string | undefined, time: number): string {
  const calendar = calendarOf(site, calendarName);
  const wallTime = calendar.wallTime(time);
  return `${formatTime(wallTime).slice(0, 10)} ${formatClock(wallTime)} ${calendar.timezone}`;
}

/** An event in words. */
export function describeEvent(site: PlanSite, event: OperationEvent): string {
  const where = 'service' in event && event.service ? ` in ${event.service.join(' or ')}` : '';
  switch (event.kind) {
    case 'every':
      return `every ${event.every.join(', ')} at ${event.at.map(formatClock).join(' and ')} ${calendarOf(site, event.calendar).timezone}`;
    case 'cron':
      return `cron ${event.cron} ${calendarOf(site, event.calendar).timezone}`;
    case 'at':
      return `once, at ${describeLocalTime(site, event.calendar, calendarOf(site, event.calendar).instantOf(event.at))}`;
    case 'finding':
      return `on ${event.finding.join(' or ')}${event.resource ? ` of ${event.resource.join(' or ')}` : ''}${where}${event.cause ? `, caused by ${event.cause.join(' or ')}` : ''}`;
    case 'rule':
      return `on the rule ${event.rule.join(' or ')}${where}`;
    case 'query':
      return `on the query ${event.query.join(' or ')}${where}`;
    case 'manual':
      return 'when a person runs it';
    default:
      return event satisfies never;
  }
}
