import { DAY_MS } from '../model/time.js';

/** A time zone. A "wall time" is what its clocks show, counted in milliseconds as if that were UTC. */
export class Zone {
  static readonly #known = new Map<string, Zone>();
  readonly #format: Intl.DateTimeFormat | undefined;
  readonly #midnightOffsets = new Map<number, number>();

  /** Throws a RangeError for a name that the runtime does not know. */
  static named(name: string): Zone {
    if (!Zone.#known.has(name)) Zone.#known.set(name, new Zone(name));
    return Zone.#known.get(name)!;
  }

  private constructor(readonly name: string) {
    this.#format =
      name === 'UTC' ? undefined : new Intl.DateTimeFormat('en', { timeZone: name, timeZoneName: 'longOffset' });
  }

  wallTime(time: number): number {
    // Asking the runtime is slow, and the offset changes on few days.
    const day = Math.floor(time / DAY_MS);
    const offset = this.#midnightOffset(day);
    return time + (offset === this.#midnightOffset(day + 1) ? offset : this.#offset(time));
  }

  /** A wall time that occurs twice gives the first; one that the clock skips gives the first instant after the gap. */
  instant(wallTime: number): number {
    const candidates = [wallTime - DAY_MS, wallTime + DAY_MS].map((near) => wallTime - (this.wallTime(near) - near));
    let [early, late] = [Math.min(...candidates), Math.max(...candidates)];
    if (this.wallTime(early) === wallTime) return early;
    while (late - early > 1) {
      const middle = Math.floor((early + late) / 2);
      if (this.wallTime(middle) >= wallTime) late = middle;
      else early = middle;
    }
    return late;
  }

  #midnightOffset(day: number): number {
    if (!this.#midnightOffsets.has(day)) this.#midnightOffsets.set(day, this.#offset(day * DAY_MS));
    return this.#midnightOffsets.get(day)!;
  }

  #offset(time: number): number {
    const [, sign, hours, minutes] = /GMT([+-])(\d\d):(\d\d)/.exec(this.#format?.format(time) ?? '') ?? [];
    return sign === undefined ? 0 : Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  }
}
