import type { Kernel } from '../compiler/kernel.js';
import type { Pool } from '../runtime/records.js';
import { loadRecords, saveRecords, type Field, type SavedRecords } from '../runtime/rows.js';
import { markColumns, type Store } from '../runtime/store.js';

/**
 * A fixed number of rows for each group. The first rows of all groups lie together, then the second, and so on,
 * so that keys which report in turn walk through memory in order.
 */
export class Rings implements Store<SavedRecords> {
  private data: Float64Array = new Float64Array(0);

  constructor(
    private readonly fields: readonly Field[],
    private readonly rows: number,
    private readonly groups: Pool,
  ) {}

  get bytes(): number {
    return this.data.byteLength;
  }

  /** The array, with room for every slot of the groups. */
  fitted(): Float64Array {
    const length = this.groups.capacity * this.rows * this.fields.length;
    if (this.data.length !== length) this.data = this.relaid(this.groups.capacity);
    return this.data;
  }

  /** Declares the array as `rings`, for `offset`. */
  open(kernel: Kernel): void {
    kernel.line(`const rings = ${kernel.slot(this)}.fitted(), capacity = ${kernel.slot(this.groups)}.capacity | 0;`);
  }

  /** Code for where a row starts. */
  offset(slot: string, position: string): string {
    return `Math.imul(Math.imul(${position}, capacity) + ${slot} | 0, ${this.fields.length})`;
  }

  /** A ring fills from its start, so the rows in use come before any others. */
  visit(slot: number, visit: (data: Float64Array, at: number) => boolean): void {
    let at = slot * this.fields.length;
    while (visit(this.data, at)) at += this.data.length / this.rows;
  }

  save(): SavedRecords {
    return saveRecords(this.fields, this.relaid(this.groups.end));
  }

  load(saved: SavedRecords): void {
    this.data = loadRecords(this.fields, saved);
  }

  markTexts(live: Uint8Array): void {
    const isText = this.fields.map((field) => field.isText === true);
    markColumns(live, this.data, [0, this.data.length / isText.length], isText);
  }

  private relaid(slots: number): Float64Array {
    const [from, to] = [this.data.length / this.rows, slots * this.fields.length];
    const data = new Float64Array(to * this.rows);
    for (let row = 0; row < this.rows; row++)
      data.set(this.data.subarray(row * from, row * from + Math.min(from, to)), row * to);
    return data;
  }
}
