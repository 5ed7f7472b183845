import { DAY_MS } from '../model/time.js';
import { calendarSettings, type CalendarSettings, type DayRange } from '../site/calendars.js';
import type { Site } from '../site/schema.js';
import type { SiteSource } from '../site/source.js';
import { holidaySource, type HolidaySource } from './holidays.js';
import { weekdayOf, yearOf, type WrittenTime } from './local-time.js';
import { Zone } from '../../analyze/cql/functions/zone.js';

export type DayKind = 'business' | 'weekend' | 'holiday';

const within = (ranges: readonly DayRange[], day: number): boolean =>
  ranges.some(({ first, last }) => first <= day && day <= last);

/** A time zone and its business days. Times are epoch milliseconds; a "day" is a local date, counted from 1970. */
export class Calendar {
  readonly zone: Zone;
  #sources: readonly HolidaySource[] | undefined;
  readonly #holidays = new Set<number>();
  readonly #yearsRead = new Set<number>();
  readonly #kinds = new Map<number, DayKind>();

  constructor(
    private readonly settings: CalendarSettings,
    private readonly source: SiteSource,
  ) {
    const zone = Zone.named(settings.timezone);
    if (!zone) throw new RangeError(`There is no time zone "${settings.timezone}".`);
    this.zone = zone;
  }

  get timezone(): string {
    return this.zone.name;
  }

  /** What the local clock shows, as milliseconds since 1970 on that clock. */
  wallTime(time: number): number {
    return this.zone.wallTime(time);
  }

  instantOf({ wallTime, offsetMs }: WrittenTime): number {
    return offsetMs === undefined ? this.zone.instant(wallTime) : wallTime - offsetMs;
  }

  dayOf(time: number): number {
    return Math.floor(this.wallTime(time) / DAY_MS);
  }

  isBusinessDay(time: number): boolean {
    return this.kindOf(this.dayOf(time)) === 'business';
  }

  isWeekend(day: number): boolean {
    return this.settings.weekend.includes(weekdayOf(day)) && !within(this.settings.open, day);
  }

  /** A holiday that falls on a weekend is a holiday. */
  kindOf(day: number): DayKind {
    let kind = this.#kinds.get(day);
    if (!kind) this.#kinds.set(day, (kind = this.#classify(day)));
    return kind;
  }

  #classify(day: number): DayKind {
    if (within(this.settings.open, day)) return 'business';
    if (within(this.settings.closed, day) || this.#isHoliday(day)) return 'holiday';
    return this.isWeekend(day) ? 'weekend' : 'business';
  }

  #isHoliday(day: number): boolean {
    this.#sources ??= this.settings.holidays.map((name) => holidaySource(name, this.source, this.zone));
    // A closure may have begun the year before, and 1 January may be kept a day early.
    for (let year = yearOf(day) - 1; year <= yearOf(day + 1); year++) {
      if (this.#yearsRead.has(year)) continue;
      this.#yearsRead.add(year);
      for (const source of this.#sources) for (const holiday of source(year)) this.#holidays.add(holiday);
    }
    return this.#holidays.has(day);
  }
}

const plainSettings = calendarSettings.parse({});
const calendars = new WeakMap<CalendarSettings, Calendar>();

/** The named calendar. With no name it is the site's only calendar, or else UTC with a Saturday and Sunday weekend. */
export function calendarOf(site: Pick<Site, 'calendars' | 'source'>, name?: string): Calendar {
  const all = Object.values(site.calendars);
  const settings = (name === undefined ? all.length === 1 && all[0] : site.calendars[name]) || plainSettings;
  return calendars.getOrInsertComputed(settings, () => new Calendar(settings, site.source));
}
