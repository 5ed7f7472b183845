import { Keyed, namedFields, valueFields } from './records.js';
import type { Rows } from './rows.js';

/** How many copies of a row a result holds, given how many its two inputs hold. */
export type Multiplicity = (left: number, right: number) => number;

export const asLeft: Multiplicity = (left) => left;

const LEFT = 0;
const RIGHT = 1;
const SHOWN = 2;
const TOUCHED = 3;

/** Distinct rows, each with its count on two sides and the count last shown to readers. */
export class Bag extends Keyed {
  private forgetAt = 0;

  constructor(
    columns: readonly { readonly type: string }[],
    private readonly multiplicity: Multiplicity = asLeft,
  ) {
    super([...valueFields('column ', columns), ...namedFields('left', 'right', 'shown', 'touched')], columns.length);
  }

  /** Changes a row's count on one side, and returns the new count. */
  count(from: Float64Array, at: number, side: number, change: number): number {
    const counts = this.touch(this.slotOf(from, at));
    return (this.data[counts + side]! += change);
  }

  /** Removes all copies of the chosen rows from the left side. */
  removeWhere(isChosen: (data: Float64Array, at: number) => boolean): void {
    for (let slot = 0; slot < this.end; slot++)
      if (this.hashes[slot] !== 0 && isChosen(this.data, slot * this.width)) this.data[this.touch(slot) + LEFT] = 0;
  }

  /** Brings what is shown up to date, and writes the net changes, removals first. */
  settle(time: number, changes?: Rows): void {
    const { data, width, keyCount, touched, touchedCount } = this;
    for (let i = 0; changes && i < touchedCount; i++) {
      const at = touched[i]! * width + keyCount;
      const copies = this.multiplicity(data[at + LEFT]!, data[at + RIGHT]!);
      for (let shown = data[at + SHOWN]!; shown > copies; shown--) changes.add(time, -1, data, at - keyCount);
    }
    for (let i = 0; i < touchedCount; i++) {
      const at = touched[i]! * width + keyCount;
      const copies = this.multiplicity(data[at + LEFT]!, data[at + RIGHT]!);
      for (let shown = data[at + SHOWN]!; changes && shown < copies; shown++) changes.add(time, 1, data, at - keyCount);
      data[at + SHOWN] = copies;
      data[at + TOUCHED] = 0;
      if (data[at + LEFT] === 0 && data[at + RIGHT] === 0) this.release(touched[i]!);
    }
    this.touchedCount = 0;
  }

  /** Frees the rows that came and went since the last `settle`, once they could be many. */
  forgetTransient(): void {
    const { data, width, keyCount, touched, touchedCount } = this;
    if (touchedCount < this.forgetAt) return;
    let kept = 0;
    for (let i = 0; i < touchedCount; i++) {
      const at = touched[i]! * width + keyCount;
      if (data[at + LEFT] === 0 && data[at + RIGHT] === 0 && data[at + SHOWN] === 0) this.release(touched[i]!);
      else touched[kept++] = touched[i]!;
    }
    this.touchedCount = kept;
    this.forgetAt = 2 * kept;
  }

  writeShown(time: number, rows: Rows): void {
    const { data, width, keyCount } = this;
    for (let at = 0; at < this.end * width; at += width)
      for (let copies = data[at + keyCount + SHOWN]!; copies > 0; copies--) rows.add(time, 1, data, at);
  }

  /** Returns the offset of the slot's counts. */
  private touch(slot: number): number {
    const at = slot * this.width + this.keyCount;
    if (this.data[at + TOUCHED] === 0) {
      this.data[at + TOUCHED] = 1;
      this.touched[this.touchedCount++] = slot;
    }
    return at;
  }
}
