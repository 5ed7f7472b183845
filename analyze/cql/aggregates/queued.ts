import { arrayText } from '../functions/arrays.js';
import { addExactly, rounded, type Expansion } from '../functions/exact.js';
import type { Dictionary } from '../runtime/dictionary.js';
import { Held, type ValueHolder } from './held.js';

interface Line {
  values: number[];
  head: number;
}

function dropFirst(line: Line): void {
  if (++line.head < 16 || 2 * line.head < line.values.length) return;
  line.values = line.values.slice(line.head);
  line.head = 0;
}

/** FIRST, for rows that leave in the order in which they came. */
export class Oldest extends Held<Line> implements ValueHolder {
  constructor(private readonly isText: boolean) {
    super();
  }

  add(slot: number, value: number): void {
    this.stateOf(slot).values.push(value);
  }

  remove(slot: number, _value: number): void {
    dropFirst(this.states[slot]!);
  }

  result(slot: number): number {
    const { values, head } = this.stateOf(slot);
    return head < values.length ? values[head]! : NaN;
  }

  protected create(): Line {
    return { values: [], head: 0 };
  }

  protected sizeOf({ values }: Line): number {
    return values.length;
  }

  protected override textsOf({ values, head }: Line): Iterable<number> {
    return this.isText ? values.slice(head) : [];
  }
}

/** MIN (`direction` 1) or MAX (-1) of numbers. A value that a later one beats can never be the result, and is dropped. */
export class SlidingExtreme extends Oldest {
  constructor(private readonly direction: number) {
    super(false);
  }

  override add(slot: number, value: number): void {
    const { values, head } = this.stateOf(slot);
    while (values.length > head && this.direction * values[values.length - 1]! > this.direction * value) values.pop();
    values.push(value);
  }

  override remove(slot: number, value: number): void {
    const line = this.states[slot]!;
    if (line.values[line.head] === value) dropFirst(line);
  }
}

/** ARRAY, for rows that leave in the order in which they came. */
export class Listed extends Oldest {
  constructor(private readonly dictionary: Dictionary) {
    super(false);
  }

  override result(slot: number): number {
    const { values, head } = this.stateOf(slot);
    return head < values.length ? this.dictionary.code(arrayText(values.slice(head))) : NaN;
  }
}

interface Counter extends Line {
  /** What the counter had reached before each reset. */
  readonly lost: Expansion;
}

/** A counter's increase. A fall is a reset to zero. */
export class Increase extends Held<Counter> implements ValueHolder {
  constructor(private readonly losesRows: boolean) {
    super();
  }

  add(slot: number, value: number): void {
    if (!Number.isFinite(value)) return;
    const { values, head, lost } = this.stateOf(slot);
    if (values.length > head && value < values.at(-1)!) addExactly(lost, values.at(-1)!);
    if (this.losesRows || values.length < 2) values.push(value);
    else values[1] = value;
  }

  remove(slot: number, value: number): void {
    if (!Number.isFinite(value)) return;
    const counter = this.states[slot]!;
    if (counter.values[counter.head + 1]! < value) addExactly(counter.lost, -value);
    dropFirst(counter);
  }

  result(slot: number): number {
    const { values, head, lost } = this.stateOf(slot);
    return values.length - head < 2 ? NaN : values.at(-1)! - values[head]! + rounded(lost);
  }

  protected create(): Counter {
    return { values: [], head: 0, lost: [] };
  }

  protected sizeOf({ values }: Counter): number {
    return values.length;
  }
}
