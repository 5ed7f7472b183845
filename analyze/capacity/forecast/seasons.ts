import type { Calendar } from '../../../knowledge/calendar/calendar.js';
import { MINUTE_MS } from '../../../knowledge/model/time.js';
import { addToCycle, cycleAt, newCycle, type Cycle } from './cycle.js';

const DAY = 1440;
const WEEK = 7 * DAY;
// Holidays are an eighth day, so that a holiday Monday neither learns from nor teaches the other Mondays.
const HOLIDAY_START = WEEK;

/** Where a time falls in the service's calendar. */
export interface Phase {
  /** Local minutes into the week. */
  readonly minute: number;
  readonly isBusinessDay: boolean;
}

export function phaseOf(calendar: Calendar, time: number): Phase {
  const minutes = Math.floor(calendar.wallTime(time) / MINUTE_MS);
  const day = Math.floor(minutes / DAY);
  const kind = calendar.kindOf(day);
  const minute = kind === 'holiday' ? HOLIDAY_START + minutes - day * DAY : minutes - Math.floor(day / 7) * WEEK;
  return { minute, isBusinessDay: kind === 'business' };
}

/** How the load usually moves on its way to each moment, and how unusually hard that moment is to forecast. */
export interface Seasons {
  readonly rise: Record<'hour' | 'dayByMinute' | 'day' | 'businessDay' | 'restDay' | 'week', Cycle>;
  readonly surprise: Record<'hour' | 'dayByMinute' | 'day', Cycle>;
}

export const newSeasons = (): Seasons => ({
  rise: {
    hour: newCycle(60, 1, 0.03, 2),
    dayByMinute: newCycle(DAY, 1, 0.15, 0.25),
    day: newCycle(DAY, 10, 0.15, 0.5),
    businessDay: newCycle(DAY, 5, 0.15, 2),
    restDay: newCycle(DAY, 5, 0.15, 2),
    week: newCycle(WEEK + DAY, 10, 0.3, 2),
  },
  surprise: {
    hour: newCycle(60, 1, 0.015, 5),
    dayByMinute: newCycle(DAY, 2, 0.1, 2),
    day: newCycle(DAY, 12, 0.1, 5),
  },
});

const kindOfDay = ({ rise }: Seasons, phase: Phase): Cycle => (phase.isBusinessDay ? rise.businessDay : rise.restDay);

export function learnRise(seasons: Seasons, phase: Phase, share: number): void {
  const { hour, dayByMinute, day, week } = seasons.rise;
  for (const cycle of [hour, dayByMinute, day, kindOfDay(seasons, phase), week]) addToCycle(cycle, phase.minute, share);
}

export function learnSurprise({ surprise }: Seasons, { minute }: Phase, excess: number): void {
  for (const cycle of [surprise.hour, surprise.dayByMinute, surprise.day]) addToCycle(cycle, minute, excess);
}

export const RISE_FEATURES = 8;
export const SURPRISE_FEATURES = 3;

/** The usual rise to `then`, and the usual rise to `now`, which the recent trend already shows. */
export function addUsualRises(features: number[], seasons: Seasons, now: Phase, then: Phase, scale: number): void {
  const { hour, dayByMinute, day, week } = seasons.rise;
  const daily = cycleAt(day, then.minute);
  const lately = Math.max(0, now.minute - 3);
  features.push(
    scale * daily,
    scale * (cycleAt(dayByMinute, then.minute) - daily),
    scale * cycleAt(kindOfDay(seasons, then), then.minute),
    scale * cycleAt(week, then.minute),
    scale * cycleAt(hour, then.minute),
    scale * cycleAt(kindOfDay(seasons, now), lately),
    scale * cycleAt(week, lately),
    scale * cycleAt(hour, now.minute),
  );
}

export function addUsualSurprises(features: number[], { surprise }: Seasons, { minute }: Phase): void {
  features.push(
    Math.log(1.1 + cycleAt(surprise.hour, minute)),
    Math.log(1.1 + cycleAt(surprise.dayByMinute, minute)),
    Math.log(1.1 + cycleAt(surprise.day, minute)),
  );
}
