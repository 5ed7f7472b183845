import { calendarOf } from '../../knowledge/calendar/calendar.js';
import { formatTime } from '../../knowledge/model/format.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import type { FreezeWindow } from '../dsl/limits.js';
import type { PlanSite } from '../site.js';
import type { Situation } from '../situation.js';
import { isDay } from '../timers/occurrences.js';
import type { Direction, Refusal } from './refusal.js';

/** When the window ends, if it is open at `time`. One that ends at or before its start runs past midnight. */
function openUntil(site: PlanSite, window: FreezeWindow, time: number): number | undefined {
  const calendar = calendarOf(site, window.calendar);
  const today = calendar.dayOf(time);
  const spans =
    'every' in window
      ? [today - 1, today]
          .filter((day) => window.every.some((rule) => isDay(calendar, rule, day)))
          .map((day) => [day * DAY_MS + window.from, (day + Number(window.to <= window.from)) * DAY_MS + window.to])
          .map((span) => span.map((wallTime) => calendar.zone.instant(wallTime)))
      : [[calendar.instantOf(window.from), calendar.instantOf(window.to)]];
  return spans.find(([from, to]) => from! <= time && time < to!)?.[1];
}

export function closedWindow(
  site: PlanSite,
  service: string | undefined,
  direction: Direction,
  time: number,
): Refusal | undefined {
  for (const [name, window] of Object.entries(site.freeze_windows)) {
    if (window.stops === 'removals' && direction !== 'removal') continue;
    if (window.service && !window.service.includes(service!)) continue;
    const end = openUntil(site, window, time);
    if (end !== undefined)
      return { guard: 'freeze-window', reason: `The freeze window ${name} lasts until ${formatTime(end)}.` };
  }
  return undefined;
}

export const untilAndWhy = ({ until, reason }: { until?: number; reason?: string }): string =>
  `${until === undefined ? '' : ` until ${formatTime(until)}`}${reason ? ` (${reason})` : ''}`;

/** What stops every change of this direction in a service now. */
export function closedGate(
  situation: Situation,
  service: string | undefined,
  direction: Direction,
): Refusal | undefined {
  const { site, controls, now } = situation;
  const applies = (control: { service?: string; until?: number; allowGrowth?: boolean }): boolean =>
    (control.service ?? service) === service &&
    now < (control.until ?? Infinity) &&
    !(control.allowGrowth && direction === 'growth');

  const freeze = controls.freezes.find(applies);
  if (freeze) {
    return {
      guard: 'freeze',
      reason: `${freeze.by} has frozen ${freeze.service ?? 'every service'}${untilAndWhy(freeze)}.`,
    };
  }
  const breaker = controls.breakers.find(applies);
  if (breaker) {
    const reason = `Headroom has stopped acting on ${service}${untilAndWhy({ until: breaker.until })}: ${breaker.reason}`;
    return { guard: breaker.cause === 'contested' ? 'contested' : 'breaker', reason };
  }
  return closedWindow(site, service, direction, now);
}

/** Two autoscalers that set one size would undo each other for ever. */
export function rivalAutoscaler({ site, pools }: Situation, service: string): Refusal | undefined {
  const rival = pools?.get(service)?.scaledBy;
  if (rival === undefined || site.services.get(service)?.pool?.manage === 'floor') return undefined;
  const reason = `The size of ${service} is set by ${rival}, which would reverse any change. Give its pool "manage: floor".`;
  return { guard: 'contested', reason, lasting: true };
}
