import { namedFields, type Keyed, type Pool } from './records.js';
import type { Field } from './rows.js';

/**
 * A hash index: for each key, a list of records in the order in which they joined it. Links are a slot plus one.
 * Several `Chains` may share one table of keys; a key goes when all its lists are empty.
 */
export class Chains {
  /** In a member: the next, the previous, and the slot of its key. */
  readonly nextAt: number;
  /** In a key: the first member, then the last. */
  readonly headAt: number;
  private readonly sizeAt: number;

  static memberFields = (name: string): Field[] => namedFields(`${name} next`, `${name} previous`, `${name} key`);

  static keyFields = (...names: string[]): Field[] =>
    namedFields('size', ...names.flatMap((name) => [`${name} head`, `${name} tail`]));

  constructor(
    name: string,
    readonly members: Pool,
    readonly keys: Keyed,
  ) {
    this.nextAt = members.fields.findIndex((field) => field.name === `${name} next`);
    this.headAt = keys.fields.findIndex((field) => field.name === `${name} head`);
    this.sizeAt = keys.keyCount;
  }

  link(slot: number, key: number): void {
    const { data, width } = this.members;
    const keyData = this.keys.data;
    const base = key * this.keys.width;
    const at = slot * width + this.nextAt;
    const tail = keyData[base + this.headAt + 1]! | 0;
    data[at] = 0;
    data[at + 1] = tail;
    data[at + 2] = key;
    if (tail === 0) keyData[base + this.headAt] = slot + 1;
    else data[(tail - 1) * width + this.nextAt] = slot + 1;
    keyData[base + this.headAt + 1] = slot + 1;
    keyData[base + this.sizeAt]!++;
  }

  unlink(slot: number): void {
    const { data, width } = this.members;
    const keyData = this.keys.data;
    const at = slot * width + this.nextAt;
    const next = data[at]! | 0;
    const previous = data[at + 1]! | 0;
    const key = data[at + 2]! | 0;
    const base = key * this.keys.width;
    if (previous === 0) keyData[base + this.headAt] = next;
    else data[(previous - 1) * width + this.nextAt] = next;
    if (next === 0) keyData[base + this.headAt + 1] = previous;
    else data[(next - 1) * width + this.nextAt + 1] = previous;
    if (--keyData[base + this.sizeAt]! === 0) this.keys.release(key);
  }
}
