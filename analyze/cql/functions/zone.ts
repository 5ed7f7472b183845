import { remembering } from './scalar.js';

const DAY_MS = 86_400_000;
/** As far from 1970 as a date can be, less the days that are looked at around one. */
const FARTHEST_MS = 8.64e15 - 3 * DAY_MS;

/** A time zone. A "wall time" is what its clocks show, counted in milliseconds as if that were UTC. */
export class Zone {
  /** Null for a name that the runtime does not know. */
  static readonly named = remembering((name: string): Zone | null => {
    try {
      return new Zone(name === 'UTC' ? name : new Temporal.ZonedDateTime(0n, name).timeZoneId);
    } catch {
      return null;
    }
  }, 1000);

  readonly #midnightOffset = remembering((day: number) => this.#offset(day * DAY_MS));

  private constructor(readonly name: string) {}

  wallTime(time: number): number {
    if (this.name === 'UTC') return time;
    // Asking the runtime is slow, and the offset changes on few days.
    const day = Math.floor(time / DAY_MS);
    const offset = this.#midnightOffset(day);
    return time + (offset === this.#midnightOffset(day + 1) ? offset : this.#offset(time));
  }

  /** The first and the last instant that a wall time may mean, by the offsets a day before and after it. */
  readings(wallTime: number): [early: number, late: number] {
    const by = (near: number): number => wallTime - (this.wallTime(near) - near);
    const [before, after] = [by(wallTime - DAY_MS), by(wallTime + DAY_MS)];
    if (before === after || this.wallTime(after) !== wallTime) return [before, before];
    return this.wallTime(before) === wallTime ? [before, after] : [after, after];
  }

  /** A wall time that occurs twice gives the first; one that the clock skips gives the first instant after the gap. */
  instant(wallTime: number): number {
    const [first] = this.readings(wallTime);
    if (!(this.wallTime(first) > wallTime)) return first;
    return this.#at(first + 1).getTimeZoneTransition('previous')!.epochMilliseconds;
  }

  #at(time: number): Temporal.ZonedDateTime {
    return Temporal.Instant.fromEpochMilliseconds(Math.floor(time)).toZonedDateTimeISO(this.name);
  }

  #offset(time: number): number {
    return Math.abs(time) <= FARTHEST_MS ? this.#at(time).offsetNanoseconds / 1e6 : NaN;
  }
}
