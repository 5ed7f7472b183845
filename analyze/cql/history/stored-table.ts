import { Edits, TableSource } from '../engine/table-source.js';
import { encodeValue, propertyFor } from '../engine/values.js';
import type { Setting } from '../operators/operator.js';
import type { ColumnInfo } from '../types.js';
import type { HistoryPort } from './port.js';

/** A `CREATE TABLE`: queries insert into it, and its rows leave once they are `keepMs` old. */
export class StoredTable extends TableSource {
  override readonly variables = { isLoaded: 0 };
  private readonly expiries: Edits;

  constructor(
    setting: Setting,
    name: string,
    columns: readonly ColumnInfo[],
    private readonly keepMs: number,
    private readonly history: HistoryPort | undefined,
  ) {
    super(setting, name, columns);
    this.expiries = this.keep('expiries', new Edits(columns.map(({ type }) => type === 'text')));
  }

  get mustLoad(): boolean {
    return this.history?.table !== undefined && this.output.isRead && !this.variables.isLoaded;
  }

  /** Call it before the round that holds `at`. */
  append(at: number, values: Float64Array): void {
    if (this.history?.table && !this.output.isRead) return;
    this.edits.waiting.push({ kind: 'insert', at, values, named: [] });
    if (this.keepMs < Infinity) this.expiries.waiting.push({ kind: 'expire', at: at + this.keepMs, values, named: [] });
  }

  unload(): void {
    if (this.history?.table) this.variables.isLoaded = 0;
  }

  override run(from: number, until: number): void {
    const { edits, expiries, variables } = this;
    const { mustLoad } = this;
    if (mustLoad || (variables.isLoaded && !this.output.isRead)) {
      edits.waiting.unshift({ kind: 'replace', at: -Infinity, values: new Float64Array(), named: [] });
      expiries.waiting = expiries.waiting.filter(({ at }) => at >= from + this.keepMs);
      variables.isLoaded = Number(mustLoad);
      if (mustLoad) this.recall(from);
    }
    // Expiries are out of order only when several queries, or the store, gave rows in this round.
    if (edits.waiting.length > 0) expiries.waiting.sort((a, b) => a.at - b.at);
    const kept = expiries.waiting.findIndex(({ at }) => at > until);
    for (const expiry of expiries.waiting.splice(0, kept < 0 ? Infinity : kept)) edits.waiting.push(expiry);
    edits.waiting.sort((a, b) => a.at - b.at || 0);
    super.run(from, until);
  }

  /** A stored value that no longer fits its column's type is NULL. */
  private recall(before: number): void {
    for (const { at, rows } of this.history!.table!(this.name, before)) {
      if (at + this.keepMs <= before) continue;
      const values = rows.flatMap((row) =>
        this.columns.map(({ name, type }) => encodeValue(row[propertyFor(row, name)], type, this.dictionary) ?? NaN),
      );
      this.append(at, Float64Array.from(values));
    }
  }
}
