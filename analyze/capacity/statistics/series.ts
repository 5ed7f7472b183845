import { DAY_MS } from '../../../knowledge/model/time.js';
import { record } from './record.js';

const SLOTS = 16;
const LONGEST_SPAN_MS = 16 * DAY_MS;
const Fields = record('length', 'stride', 'pending');

export interface Trend {
  /** For each millisecond. */
  readonly slope: number;
  readonly error: number;
  readonly span: number;
}

/** A history of memory and load in sixteen points, which merge in pairs as it grows. */
export class Series extends Fields {
  static readonly size = Fields.width + 3 * SLOTS;

  time(index: number): number {
    return this.cells[this.slot(index)]!;
  }

  load(index: number): number {
    return this.cells[this.slot(index) + 2]!;
  }

  /** Memory with the cost of the load taken off. */
  level(index: number, cost: number): number {
    return this.cells[this.slot(index) + 1]! - cost * this.load(index);
  }

  clear(): void {
    this.length = this.pending = this.stride = 0;
  }

  /** True when this completes a point. */
  add(time: number, memory: number, load: number): boolean {
    if (this.length === SLOTS) this.makeRoom();
    const { cells } = this;
    const at = this.slot(this.length);
    const rate = 1 / ++this.pending;
    cells[at]! += rate * (time - cells[at]!);
    cells[at + 1]! += rate * (memory - cells[at + 1]!);
    cells[at + 2]! += rate * (load - cells[at + 2]!);
    if (this.pending < this.stride) return false;
    this.pending = 0;
    this.length++;
    return true;
  }

  /** Becomes the points of another series, from one of them on. */
  copy(source: Series, from: number): void {
    this.cells.copyWithin(this.slot(0), source.slot(from), source.slot(source.length));
    this.length = source.length - from;
    this.stride = source.stride;
    this.pending = 0;
  }

  /** The least-squares line through the levels of points `from` up to, but without, `to`. */
  trend(from: number, to: number, cost: number): Trend {
    const count = to - from;
    let [meanTime, meanLevel, times, products, levels] = [0, 0, 0, 0, 0];
    for (let i = from; i < to; i++) {
      meanTime += this.time(i) / count;
      meanLevel += this.level(i, cost) / count;
    }
    for (let i = from; i < to; i++) {
      const time = this.time(i) - meanTime;
      const level = this.level(i, cost) - meanLevel;
      times += time * time;
      products += time * level;
      levels += level * level;
    }
    const slope = products / times;
    const error = count > 2 ? Math.sqrt(Math.max(0, levels - slope * products) / (count - 2) / times) : Infinity;
    return { slope, error, span: this.time(to - 1) - this.time(from) };
  }

  private slot(index: number): number {
    return this.base + Fields.width + 3 * index;
  }

  private makeRoom(): void {
    const { cells } = this;
    const first = this.slot(0);
    if (this.time(SLOTS - 1) - this.time(0) > LONGEST_SPAN_MS) {
      cells.copyWithin(first, this.slot(1), this.slot(this.length--));
      return;
    }
    for (let i = 0; i < SLOTS / 2; i++) {
      for (let part = 0; part < 3; part++) {
        cells[first + 3 * i + part] = (cells[first + 6 * i + part]! + cells[first + 6 * i + 3 + part]!) / 2;
      }
    }
    this.length = SLOTS / 2;
    this.stride = 2 * Math.max(1, this.stride);
  }
}
