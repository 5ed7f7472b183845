import type { Calendar } from '../../../knowledge/calendar/calendar.js';
import type { ForecastService } from './site.js';

export interface AnnouncedEvent {
  readonly name: string;
  readonly start: number;
  readonly end: number;
  readonly transactions?: number;
  readonly factor?: number;
}

export const eventsOf = (service: ForecastService, calendar: Calendar): AnnouncedEvent[] =>
  Object.entries(service.events ?? {}).map(([name, { at, for: length, transactions, factor }]) => {
    const start = calendar.instantOf(at);
    return { name, start, end: start + length, transactions, factor };
  });

/** The largest load that the events under way, or due within `leadMs`, call for. */
export function announcedLoad(
  events: readonly AnnouncedEvent[],
  time: number,
  leadMs: number,
  usualLoad: number,
): { name: string; load: number } | undefined {
  let largest: { name: string; load: number } | undefined;
  for (const { name, start, end, transactions, factor } of events) {
    if (time < start - leadMs || time >= end) continue;
    const load = transactions ?? factor! * usualLoad;
    if (!largest || load > largest.load) largest = { name, load };
  }
  return largest;
}

export const isDuringEvent = (events: readonly AnnouncedEvent[], time: number): boolean =>
  events.some(({ start, end }) => start <= time && time < end);
