import { calendarOf } from '../../knowledge/calendar/calendar.js';
import { holidaySource } from '../../knowledge/calendar/holidays.js';
import { Zone } from '../../analyze/cql/functions/zone.js';
import { formatNames } from '../../knowledge/model/format.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import type { SiteFault, SitePath } from '../../knowledge/site/schema.js';
import { suggest } from '../../knowledge/site/suggest.js';
import type { TimerEvent } from '../dsl/events.js';
import type { PlanSite } from '../site.js';
import { cronOf } from '../timers/occurrences.js';

export const noSuch = (what: string, given: string, choices: Iterable<string>): string =>
  `there is no ${what} "${given}"; ${suggest(given, [...choices])}`;

/** The message of the `UserError` that `read` throws, if it does. */
export function complaintOf(read: () => unknown): string | undefined {
  try {
    return void read();
  } catch (error) {
    if (error instanceof UserError) return error.message;
    throw error;
  }
}

/** Among several calendars, a guess would put a timer in the wrong time zone. */
function* choiceFaults({ calendars }: PlanSite, name: string | undefined, path: SitePath): Generator<SiteFault> {
  const names = Object.keys(calendars);
  if (name !== undefined && !names.includes(name))
    yield { path: [...path, 'calendar'], message: noSuch('calendar', name, names) };
  if (name === undefined && names.length > 1) {
    yield { path, message: `the site has several calendars; add "calendar" with one of ${formatNames(names, 25)}` };
  }
}

export function* timerFaults(site: PlanSite, event: TimerEvent, path: SitePath): Generator<SiteFault> {
  if (event.kind !== 'at' || event.at.offsetMs === undefined || event.calendar !== undefined)
    yield* choiceFaults(site, event.calendar, path);
  if (event.kind === 'every' && event.every.includes('holiday')) {
    const { holidays = [], closed = [] } = site.calendars[event.calendar ?? Object.keys(site.calendars)[0] ?? ''] ?? {};
    if (holidays.length + closed.length === 0)
      yield {
        path: [...path, 'every'],
        message: 'its calendar has no holidays; give the calendar "holidays" or "closed"',
      };
  }
  if (event.kind !== 'cron') return;
  const refuse = (what: string): SiteFault => ({
    path: [...path, 'cron'],
    message: `${what}; write it like '30 2 * * 1-5'`,
  });
  try {
    if (event.cron.includes(':')) yield refuse(`"${event.cron}" is not a cron pattern`);
    else if (!cronOf(event).nextRun(new Date(Date.UTC(2000, 0)))) yield refuse(`"${event.cron}" never fires`);
  } catch (error) {
    yield refuse(`"${event.cron}" is not a cron pattern (${messageOf(error).replace(/^Cron\w*: |\.$/g, '')})`);
  }
}

export function* calendarFaults(site: PlanSite): Generator<SiteFault> {
  let areZonesKnown = true;
  for (const [name, { timezone, holidays }] of Object.entries(site.calendars)) {
    const zone = Zone.named(timezone);
    if (!zone) {
      areZonesKnown = false;
      const advice = suggest(timezone, Intl.supportedValuesOf('timeZone'));
      const message = `there is no time zone "${timezone}"; ${advice.startsWith('did') ? advice : 'write it like Europe/Berlin'}`;
      yield { path: ['calendars', name, 'timezone'], message };
    }
    for (const [index, source] of holidays.entries()) {
      const message = complaintOf(() => holidaySource(source, site.source, zone ?? Zone.named('UTC')!));
      if (message) yield { path: ['calendars', name, 'holidays', index], message };
    }
  }
  if (site.energy.calendar !== undefined) yield* choiceFaults(site, site.energy.calendar, ['energy']);

  for (const [name, window] of Object.entries(site.freeze_windows)) {
    const path = ['freeze_windows', name];
    yield* choiceFaults(site, window.calendar, path);
    for (const service of window.service ?? []) {
      if (!site.services.has(service))
        yield { path: [...path, 'service'], message: noSuch('service', service, site.services.keys()) };
    }
    const calendar = areZonesKnown ? calendarOf(site, window.calendar) : undefined;
    if (calendar && !('every' in window) && calendar.instantOf(window.to) <= calendar.instantOf(window.from)) {
      yield { path: [...path, 'to'], message: 'the window ends before it begins; put "to" after "from"' };
    }
  }
}
