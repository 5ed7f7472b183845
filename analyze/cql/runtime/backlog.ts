import { Queue, Rows, type Field, type SavedQueue } from './rows.js';
import { sortByTime } from './sort-rows.js';
import type { Store } from './store.js';

/** The first row of a sorted run that is later than `time`. */
function firstAfter(run: Queue, time: number): number {
  let [low, high] = [run.head, run.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (run.timeAt(middle) <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The rows of a stream that time has not reached. They are kept as a few sorted runs of falling size, so that
 * rows in order cost nothing, and a long slack does not mean sorting everything at each step.
 */
export class Backlog implements Store<SavedQueue[]> {
  private runs: Queue[];
  /** How many rows at the end of the last run are not yet in order. */
  private unsorted = 0;
  private readonly scratch: Rows;
  private readonly merged: Rows;
  private readonly view: Rows;

  constructor(private readonly fields: readonly Field[]) {
    this.runs = [new Queue(fields)];
    [this.scratch, this.merged, this.view] = [
      new Rows(fields.length),
      new Rows(fields.length),
      new Rows(fields.length),
    ];
  }

  get size(): number {
    return this.runs.reduce((sum, run) => sum + run.size, 0);
  }

  get bytes(): number {
    return this.runs.reduce((sum, run) => sum + run.bytes, 0);
  }

  /** Where to write up to `count` rows, from its `length` on. They count only once committed. */
  open(count: number): Rows {
    const last = this.runs.at(-1)!;
    last.reserve(count);
    return last;
  }

  commit(count: number, areInOrder: boolean): void {
    const last = this.runs.at(-1)!;
    const end = last.length;
    last.length += count;
    const follows = end === last.head || last.timeAt(end - 1) <= last.timeAt(end);
    if (this.unsorted > 0 || !areInOrder || !follows) this.unsorted += count;
  }

  /** An instant by which about `count` rows are due; Infinity if fewer wait. */
  timeOfRow(count: number): number {
    this.settle();
    let time = Infinity;
    for (const run of this.runs) time = Math.min(time, run.timeAt(run.head + count));
    return time;
  }

  /** Removes the rows up to `until`. They stay readable until the next call of any method. */
  take(until: number): Rows {
    this.settle();
    if (this.runs.length > 1) this.runs = this.runs.filter((run) => run.size > 0 || run === this.runs.at(-1));
    const { view, merged, runs } = this;
    if (runs.length === 1) {
      const run = runs[0]!;
      const end = firstAfter(run, until);
      view.length = end - run.head;
      if (view.length > 0) view.data = run.head === 0 ? run.data : run.data.subarray(run.head * run.width);
      run.head = end;
      return view;
    }
    merged.clear();
    for (const run of runs) {
      const before = merged.length;
      merged.addAll(run, run.head, (run.head = firstAfter(run, until)));
      if (before > 0) sortByTime(merged, 0, before, this.scratch);
    }
    return merged;
  }

  /** Replaces a field in every waiting row. */
  update(field: number, change: (value: number) => number): void {
    for (const { data, width, head, length } of this.runs)
      for (let at = head * width + field; at < length * width; at += width) data[at] = change(data[at]!);
  }

  save(): SavedQueue[] {
    this.settle();
    return this.runs.map((run) => run.save());
  }

  load(saved: SavedQueue[]): void {
    this.runs = saved.map(() => new Queue(this.fields));
    this.runs.forEach((run, index) => run.load(saved[index]!));
  }

  markTexts(live: Uint8Array): void {
    for (const run of this.runs) run.markTexts(live);
  }

  private settle(): void {
    if (this.unsorted === 0) return;
    const { runs } = this;
    let last = runs.at(-1)!;
    const isSmallBeside = (size: number, larger: number): boolean => larger > 4 * size + 16;
    if (isSmallBeside(this.unsorted, last.size - this.unsorted)) {
      const tail = new Queue(this.fields);
      tail.addAll(last, last.length - this.unsorted);
      last.length -= this.unsorted;
      runs.push((last = tail));
    }
    sortByTime(last, last.head, last.length - this.unsorted, this.scratch);
    while (runs.length > 1 && !isSmallBeside(last.size, runs.at(-2)!.size)) {
      const added = runs.pop()!;
      last = runs.at(-1)!;
      last.addAll(added, added.head);
      sortByTime(last, last.head, last.length - added.size, this.scratch);
    }
    this.unsorted = 0;
  }
}
