import type { WindowShape } from '../language/ast.js';
import { costOf, describeWindow, HASH_FIELDS } from '../planner/extent.js';
import type { Term } from '../planner/term.js';
import { Deadlines } from '../runtime/deadlines.js';
import { Keyed, namedFields, Pool, valueFields } from '../runtime/records.js';
import { FIRST_COLUMN } from '../runtime/rows.js';
import { copyValues } from '../runtime/store.js';
import type { MemoryPart } from '../types.js';
import { SimpleOperator, type Setting, type View } from './operator.js';

type RowShape = Extract<WindowShape, { kind: 'rows' }>;

/** A partition's rows form a list: those in the window, then those that wait for a slide. */
const OLDEST = 0;
const NEWEST = 1;
const FIRST_WAITING = 2;
const INSIDE = 3;
const WAITING = 4;
const IDLE_AT = 5;

/** Turns a stream into the changes of a window by count. The view's last terms are the partition's key. */
export class RowWindow extends SimpleOperator {
  private readonly partitions: Keyed;
  /** Each is the next row's slot, then the columns. */
  private readonly rows: Pool;
  private readonly deadlines = this.keep('deadlines', new Deadlines());
  private readonly partition: readonly Term[];

  constructor(
    setting: Setting,
    view: View,
    private readonly shape: RowShape,
    columnCount: number,
  ) {
    super(setting, [view], columnCount);
    this.partition = view.terms.slice(columnCount);
    const counters = namedFields('oldest', 'newest', 'first waiting', 'inside', 'waiting', 'idle at');
    this.partitions = this.keep(
      'partitions',
      new Keyed([...valueFields('key ', this.partition), ...counters], this.partition.length),
    );
    this.rows = this.keep(
      'rows',
      new Pool([{ name: 'next' }, ...valueFields('column ', view.terms.slice(0, columnCount))]),
    );
  }

  run(_from: number, until: number): void {
    const { data, width, length } = this.inputs[0]!.rows;
    for (let at = 0; at < length * width; at += width) {
      if (this.shape.idle !== undefined) this.dropIdle(data[at]!);
      this.admit(data, at);
    }
    this.dropIdle(until);
  }

  describe(): string {
    return `Window ${describeWindow(this.shape, this.partition)}`;
  }

  override memory(): MemoryPart[] {
    const { extent } = this.inputs[0]!;
    return [costOf(extent, this.rows.width), costOf({ ...extent, count: 1 }, this.partitions.width + HASH_FIELDS)];
  }

  private admit(input: Float64Array, at: number): void {
    const { partitions, rows, shape } = this;
    const time = input[at]!;
    const columnCount = rows.width - 1;
    const slot = partitions.slotOf(input, at + FIRST_COLUMN + columnCount);
    const state = partitions.data;
    const base = slot * partitions.width + partitions.keyCount;
    const row = rows.allocate();
    copyValues(input, at + FIRST_COLUMN, rows.data, row * rows.width + 1, columnCount);

    const isNew = state[base + INSIDE]! + state[base + WAITING]! === 0;
    if (isNew) state[base + OLDEST] = row;
    else rows.data[state[base + NEWEST]! * rows.width] = row;
    state[base + NEWEST] = row;
    if (state[base + WAITING]!++ === 0) state[base + FIRST_WAITING] = row;
    if (shape.idle !== undefined) {
      state[base + IDLE_AT] = time + shape.idle;
      if (isNew) this.deadlines.add(time + shape.idle, slot);
    }
    if (state[base + WAITING]! < shape.slide) return;

    for (let left = shape.slide, next = state[base + FIRST_WAITING]! | 0; left > 0; left--) {
      this.output.rows.add(time, 1, rows.data, next * rows.width + 1);
      next = rows.data[next * rows.width]! | 0;
    }
    state[base + WAITING] = 0;
    state[base + INSIDE]! += shape.slide;
    for (; state[base + INSIDE]! > shape.rows; state[base + INSIDE]!--) this.removeOldest(base, time, true);
  }

  private removeOldest(base: number, time: number, wasInside: boolean): void {
    const { rows } = this;
    const state = this.partitions.data;
    const oldest = state[base + OLDEST]! | 0;
    if (wasInside) this.output.rows.add(time, -1, rows.data, oldest * rows.width + 1);
    state[base + OLDEST] = rows.data[oldest * rows.width]!;
    rows.release(oldest);
  }

  private dropIdle(until: number): void {
    const { deadlines, partitions } = this;
    for (let time; (time = deadlines.next) <= until;) {
      const slot = deadlines.take();
      const state = partitions.data;
      const base = slot * partitions.width + partitions.keyCount;
      if (state[base + IDLE_AT]! > time) {
        deadlines.add(state[base + IDLE_AT]!, slot);
        continue;
      }
      const inside = state[base + INSIDE]!;
      for (let i = 0; i < inside + state[base + WAITING]!; i++) this.removeOldest(base, time, i < inside);
      partitions.release(slot);
    }
  }
}
