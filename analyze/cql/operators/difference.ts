import { Bag } from '../runtime/bag.js';
import { sameValues } from '../runtime/records.js';
import { FIRST_COLUMN, SIGN, type Rows } from '../runtime/rows.js';
import { SimpleOperator, type Setting, type View } from './operator.js';

/** Comparing all pairs beats hashing up to this many changes. */
const FEW = 12;

/** ISTREAM (`sign` 1) or DSTREAM (-1): at each instant, the changes of that sign which no opposite one cancels. */
export class Difference extends SimpleOperator {
  private readonly opposites: Bag;

  constructor(
    setting: Setting,
    view: View,
    private readonly sign: number,
  ) {
    super(setting, [view], view.terms.length);
    this.opposites = new Bag(view.terms);
  }

  run(): void {
    const { rows } = this.inputs[0]!;
    const { data, width, length } = rows;
    for (let first = 0, end = 0; first < length; first = end) {
      let wanted = 0;
      for (; end < length && data[end * width] === data[first * width]; end++)
        if (data[end * width + SIGN] === this.sign) wanted++;
      if (wanted === 0) continue;
      if (wanted === end - first) for (let row = first; row < end; row++) this.pass(data, row * width);
      else if (end - first <= FEW) this.cancelPairs(rows, first, end);
      else this.cancelByHash(rows, first, end);
    }
  }

  describe(): string {
    return this.sign > 0 ? 'Net insertions' : 'Net deletions';
  }

  private pass(data: Float64Array, at: number): void {
    this.output.rows.add(data[at]!, 1, data, at + FIRST_COLUMN);
  }

  private cancelPairs({ data, width }: Rows, first: number, end: number): void {
    let used = 0;
    rows: for (let at = first * width; at < end * width; at += width) {
      if (data[at + SIGN] !== this.sign) continue;
      for (let other = first * width, bit = 1; other < end * width; other += width, bit <<= 1) {
        if (data[other + SIGN] === this.sign || used & bit) continue;
        if (!sameValues(data, at + FIRST_COLUMN, data, other + FIRST_COLUMN, width - FIRST_COLUMN)) continue;
        used |= bit;
        continue rows;
      }
      this.pass(data, at);
    }
  }

  private cancelByHash({ data, width }: Rows, first: number, end: number): void {
    const { opposites } = this;
    for (let at = first * width; at < end * width; at += width)
      if (data[at + SIGN] !== this.sign) opposites.count(data, at + FIRST_COLUMN, 0, 1);
    for (let at = first * width; at < end * width; at += width)
      if (data[at + SIGN] === this.sign && opposites.count(data, at + FIRST_COLUMN, 0, -1) < 0) this.pass(data, at);
    opposites.releaseTouched(opposites.touchedCount);
    opposites.touchedCount = 0;
  }
}
