import { formatTime } from '../../knowledge/model/format.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { suggest } from '../../knowledge/site/suggest.js';
import { describeLocalTime } from '../../plan/describe.js';
import { isTimer } from '../../plan/dsl/events.js';
import { firings, timerOperations } from '../../plan/timers/firings.js';
import { loadSite } from '../../workflows/loop/site.js';
import type { Format } from './options.js';
import { printRows } from './output.js';

interface ScheduleOptions {
  readonly from: number;
  readonly to: number;
  readonly operation?: string[];
  readonly format: Format;
}

export function schedule(folder: string, { from, to, operation: chosen, format }: ScheduleOptions): void {
  const site = loadSite(folder);
  const timers = timerOperations(site);
  const unknown = chosen?.find((name) => !timers.includes(name));
  if (unknown !== undefined)
    throw new UserError(`No operation with a timer is called "${unknown}"; ${suggest(unknown, timers)}`);
  const rows = firings(
    site,
    from,
    to,
    timers.filter((name) => chosen?.includes(name) ?? true),
  ).map(({ time, operation }) => {
    const { event, pattern } = site.operations[operation]!;
    const row = { time: formatTime(time), operation };
    return format === 'table' && isTimer(event)
      ? { ...row, local: describeLocalTime(site, event.calendar, time), pattern }
      : row;
  });
  printRows(rows, format, {
    columns: format === 'table' ? undefined : ['time', 'operation'],
    empty: 'No timer fires in that time.',
  });
}
