import { DAY_MS } from '../../../knowledge/model/time.js';
import { record } from './record.js';

export const LONGEST_BURST_MS = 60_000;
/** After this many in a day, bursts are the server's habit, and only a much taller one is news. */
const HABIT = 3;

/** Finds short bursts that the usual noise, with its tails, does not explain. */
export class Bursts extends record(
  'began',
  'height',
  'surprises',
  'recent',
  'counted',
  'tallest',
  'lastBegan',
  'lastEnded',
  'lastHeight',
) {
  /** `excess` is over the expected value, and `isHigh` says that it is large enough to matter. */
  note(time: number, excess: number, isHigh: boolean, surprise: number): void {
    if (this.began === 0) {
      if (!isHigh) return;
      this.began = time;
      this.height = this.surprises = 0;
    }
    this.surprises += surprise;
    this.height = Math.max(this.height, excess);
    // A step that merely dips under the bar has not come back.
    if (isHigh || (excess > this.height / 2 && time - this.began <= LONGEST_BURST_MS)) return;
    // One shock that dies away is noise; a burst takes at least two.
    if (this.surprises >= 2 && time - this.began <= LONGEST_BURST_MS) this.count(time);
    this.began = 0;
  }

  private count(time: number): void {
    this.recent *= Math.exp((this.counted - time) / DAY_MS);
    this.counted = time;
    if (this.recent < HABIT - 0.5) this.tallest = 0;
    if (this.height > 1.5 * this.tallest) {
      this.lastBegan = this.began;
      this.lastEnded = time;
      this.lastHeight = this.height;
    }
    this.recent++;
    this.tallest = Math.max(this.tallest, this.height);
  }
}
