import type { Store } from './store.js';

type Saved = readonly [number[], number[]];

/** A heap of slots by time. */
export class Deadlines implements Store<Saved> {
  private times: number[] = [];
  private slots: number[] = [];

  get next(): number {
    return this.times.length > 0 ? this.times[0]! : Infinity;
  }

  get bytes(): number {
    return 16 * this.times.length;
  }

  add(time: number, slot: number): void {
    const { times, slots } = this;
    let at = times.length;
    for (let parent; at > 0 && times[(parent = (at - 1) >> 1)]! > time; at = parent) {
      times[at] = times[parent]!;
      slots[at] = slots[parent]!;
    }
    times[at] = time;
    slots[at] = slot;
  }

  /** Removes the earliest, and returns its slot. */
  take(): number {
    const { times, slots } = this;
    const first = slots[0]!;
    const time = times.pop()!;
    const slot = slots.pop()!;
    if (times.length === 0) return first;
    let at = 0;
    for (let child = 1; child < times.length; at = child, child = 2 * child + 1) {
      if (child + 1 < times.length && times[child + 1]! < times[child]!) child++;
      if (times[child]! >= time) break;
      times[at] = times[child]!;
      slots[at] = slots[child]!;
    }
    times[at] = time;
    slots[at] = slot;
    return first;
  }

  save(): Saved {
    return [this.times, this.slots];
  }

  load(saved: Saved): void {
    [this.times, this.slots] = saved;
  }

  markTexts(): void {}
}
