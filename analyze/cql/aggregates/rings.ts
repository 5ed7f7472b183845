import type { Pool } from '../runtime/records.js';
import { loadRecords, saveRecords, type Field, type SavedRecords } from '../runtime/rows.js';
import { markColumns, resized, type Store } from '../runtime/store.js';

/**
 * A fixed number of rows for each group. The rings of eight neighbouring groups are interleaved, so that
 * keys which report in turn share cache lines.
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
    if (this.data.length < length) this.data = resized(this.data, length);
    return this.data;
  }

  /** Code for where a row starts. */
  offset(slot: string, position: string): string {
    return `((${slot} & -8) * ${this.rows} + ${position} * 8 + (${slot} & 7)) * ${this.fields.length}`;
  }

  save(): SavedRecords {
    return saveRecords(this.fields, this.data.subarray(0, this.usedRows * this.fields.length));
  }

  load(saved: SavedRecords): void {
    this.data = loadRecords(this.fields, saved);
  }

  markTexts(live: Uint8Array): void {
    const isText = this.fields.map((field) => field.isText === true);
    markColumns(live, this.data, [0, this.usedRows], isText);
  }

  private get usedRows(): number {
    return 8 * Math.ceil(this.groups.end / 8) * this.rows;
  }
}
