import { valueAt, type Batch, type Row } from '../batch.js';
import { EngineError, suggestName } from '../error.js';
import { SimpleOperator, type Port, type Setting, type View } from '../operators/operator.js';
import { tableExtent } from '../planner/extent.js';
import { field } from '../planner/term.js';
import { Bag } from '../runtime/bag.js';
import { FIRST_COLUMN, type Rows } from '../runtime/rows.js';
import { markColumns, type Store } from '../runtime/store.js';
import type { ColumnInfo } from '../types.js';
import { checkRow, columnsIn, encodeValue, isBatch, propertyFor, refuse } from './values.js';

export type EditKind = 'insert' | 'delete' | 'replace';

export interface Edit {
  /** `expire` takes one copy of each row. */
  readonly kind: EditKind | 'expire';
  /** -Infinity stands for the first instant. */
  readonly at: number;
  readonly values: Float64Array;
  /** For a deletion: the columns that each row names. */
  readonly named: readonly (readonly number[])[];
}

/** The edits that time has not reached, in order. */
export class Edits implements Store<Edit[]> {
  waiting: Edit[] = [];

  constructor(private readonly isText: readonly boolean[]) {}

  get bytes(): number {
    return this.waiting.reduce((sum, { values }) => sum + values.byteLength, 0);
  }

  save(): Edit[] {
    return this.waiting;
  }

  load(saved: Edit[]): void {
    this.waiting = saved;
  }

  markTexts(live: Uint8Array): void {
    for (const { values } of this.waiting)
      markColumns(live, values, [0, values.length / this.isText.length], this.isText);
  }
}

/** A table: takes edits for any instant to come, and gives their net changes. */
export class TableSource extends SimpleOperator {
  readonly view: View;
  protected readonly bag: Bag;
  protected readonly edits: Edits;

  constructor(
    setting: Setting,
    readonly name: string,
    protected readonly columns: readonly ColumnInfo[],
  ) {
    super(setting, [], columns.length);
    this.bag = this.keep('rows', new Bag(columns));
    this.edits = this.keep('edits', new Edits(columns.map(({ type }) => type === 'text')));
    const terms = columns.map(({ name, type }, index) => field(FIRST_COLUMN + index, type, name));
    this.view = { port: this.output, where: [], terms, extent: tableExtent(name) };
  }

  /** The instant of the first edit that has one. */
  get firstInstant(): number {
    return this.edits.waiting.find(({ at }) => at > -Infinity)?.at ?? Infinity;
  }

  edit(kind: EditKind, rows: readonly Row[] | Batch, at: number): void {
    const { columns, name } = this;
    const given = isBatch(rows) ? columnsIn(name, rows, columns) : [];
    const values = new Float64Array(rows.length * columns.length);
    const named: number[][] = [];
    for (let i = 0; i < rows.length; i++) {
      const row = isBatch(rows) ? {} : rows[i];
      checkRow(name, row, i);
      columns.forEach((column, index) => {
        const value = isBatch(rows) ? valueAt(given[index], i) : row[propertyFor(row, column.name)];
        values[i * columns.length + index] =
          encodeValue(value, column.type, this.dictionary) ?? refuse(name, i, column, value);
      });
      if (kind === 'delete') named.push(this.columnsNamedBy(row, i));
    }
    const { waiting } = this.edits;
    waiting.splice(waiting.findLastIndex((edit) => edit.at <= at) + 1, 0, { kind, at, values, named });
  }

  run(from: number, until: number): void {
    const { waiting } = this.edits;
    let done = 0;
    for (; done < waiting.length && waiting[done]!.at <= until; done++) {
      const time = Math.max(from, waiting[done]!.at);
      this.apply(waiting[done]!);
      if (!(waiting[done + 1] && waiting[done + 1]!.at <= time)) this.bag.settle(time, this.output.rows);
    }
    if (done > 0) waiting.splice(0, done);
  }

  override snapshot(_port: Port, time: number, rows: Rows): void {
    this.bag.writeShown(time, rows);
  }

  describe(): string {
    return `Table ${this.name}`;
  }

  /** A misspelt or empty pattern would otherwise delete more than was meant. */
  private columnsNamedBy(row: Row, index: number): number[] {
    const names = this.columns.map(({ name }) => name.toLowerCase());
    const keys = Object.keys(row);
    const unknown = keys.find((key) => !names.includes(key.toLowerCase()));
    if (unknown !== undefined)
      throw new EngineError(`${this.name} has no column "${unknown}"; ${suggestName(unknown, names)}`);
    if (keys.length === 0)
      throw new EngineError(`Row ${index + 1} names no column of ${this.name}; to empty a table, replace it.`);
    return keys.map((key) => names.indexOf(key.toLowerCase()));
  }

  private apply({ kind, values, named }: Edit): void {
    const { bag } = this;
    const width = this.columns.length;
    if (kind === 'replace') bag.removeWhere(() => true);
    if (kind !== 'delete') {
      for (let at = 0; at < values.length; at += width) bag.count(values, at, 0, kind === 'expire' ? -1 : 1);
      return;
    }
    const keyOf = (data: Float64Array, at: number, columns: readonly number[]): string =>
      columns.map((column) => `${column}=${data[at + column]}`).join();
    const patterns = new Set(named.map((columns, row) => keyOf(values, row * width, columns)));
    const shapes = [...new Map(named.map((columns) => [columns.join(), columns])).values()];
    // Most rows of the table have none of the values, and are passed over without making their keys.
    const given = new Set(values);
    bag.removeWhere((data, at) =>
      shapes.some((columns) => given.has(data[at + columns[0]!]!) && patterns.has(keyOf(data, at, columns))),
    );
  }
}
