import { rowsOf, takeRows, type Batch, type Row } from '../batch.js';
import { SimpleOperator, type SavedOperator, type Setting, type View } from '../operators/operator.js';
import { streamExtent } from '../planner/extent.js';
import { field } from '../planner/term.js';
import { Backlog } from '../runtime/backlog.js';
import { namedFields, valueFields } from '../runtime/records.js';
import { FIRST_COLUMN, TIME } from '../runtime/rows.js';
import type { ColumnInfo } from '../types.js';
import { ColumnDoor } from './column-door.js';
import { writeBatchWriter, writeRowWriter, WRITER_PARAMETERS } from './stream-writers.js';
import type { BatchWriter, RowWriter, Written } from './stream-writers.js';
import type { TextUse } from './text-use.js';
import { checkRow, columnsIn, isBatch, propertyIn } from './values.js';

/** The door of a stream: takes rows and batches in any order, and gives them out in time order. */
export class StreamSource extends SimpleOperator {
  override readonly variables = { rows: 0, late: 0, newest: -Infinity };
  readonly backlog: Backlog;
  readonly view: View;
  private readonly doors: readonly ColumnDoor[];
  private rowWriter: { properties: readonly string[]; write: RowWriter } | undefined;
  /** By which columns a batch has. */
  private readonly batchWriters = new Map<string, BatchWriter>();

  constructor(
    setting: Setting,
    readonly name: string,
    private readonly columns: readonly ColumnInfo[],
  ) {
    super(setting, [], columns.length - 1);
    const timeIndex = columns.findIndex(({ type }) => type === 'timestamp');
    const placeOf = (index: number): number =>
      index === timeIndex ? TIME : FIRST_COLUMN + index - Number(index > timeIndex);
    this.doors = columns.map((column, index) => new ColumnDoor(name, column, placeOf(index), this.dictionary));
    const fields = [...namedFields('time', 'sign'), ...valueFields('column ', columns.toSpliced(timeIndex, 1))];
    this.backlog = this.keep('backlog', new Backlog(fields));
    const terms = this.doors.map(({ place, column }) => field(place, column.type, column.name));
    this.view = { port: this.output, where: [], terms, extent: streamExtent(name) };
  }

  /** Takes the rows later than `closed`, and returns the others. It takes none if one is faulty. */
  push(rows: readonly Row[] | Batch, closed: number): Row[] {
    const written: Written = { count: 0, areInOrder: true, newest: -Infinity, late: [] };
    const late = isBatch(rows) ? this.writeBatch(rows, closed, written) : this.writeRows(rows, closed, written);
    if (written.count > 0) this.backlog.commit(written.count, written.areInOrder);
    this.variables.rows += written.count;
    this.variables.late += late.length;
    this.variables.newest = Math.max(this.variables.newest, written.newest);
    return late;
  }

  /** Says how queries use the text at each place. */
  setUses(uses: ReadonlyMap<number, TextUse>): void {
    for (const door of this.doors) {
      const use = uses.get(door.place) ?? 'unread';
      if (door.column.type !== 'text' || door.use === use) continue;
      door.setUse(use);
      if (use === 'compared') this.shareCodes(door);
      this.rowWriter = undefined;
    }
  }

  override load(saved: SavedOperator): void {
    super.load(saved);
    for (const door of this.doors) if (door.column.type === 'text') this.shareCodes(door);
  }

  run(_from: number, until: number): void {
    this.output.rows = this.backlog.take(until);
  }

  describe(): string {
    return `Stream ${this.name}`;
  }

  private shareCodes({ place }: ColumnDoor): void {
    const { dictionary } = this;
    this.backlog.update(place, (code) => (code >= 0 ? dictionary.code(dictionary.texts[code]!) : code));
  }

  private writeRows(rows: readonly Row[], closed: number, written: Written): Row[] {
    if (rows.length === 0) return [];
    const [first] = rows;
    checkRow(this.name, first, 0);
    if (!this.rowWriter?.properties.every((property) => property in first)) {
      const properties = this.columns.map(
        ({ name }, index) => propertyIn(rows, name) ?? this.rowWriter?.properties[index] ?? name,
      );
      if (properties.some((property, index) => property !== this.rowWriter?.properties[index])) {
        const write = this.generate<RowWriter>(WRITER_PARAMETERS, (kernel) =>
          writeRowWriter(kernel, this.doors, properties, this.name),
        );
        this.rowWriter = { properties, write };
      }
    }
    const { data, length, width } = this.backlog.open(rows.length);
    this.rowWriter!.write(rows, rows.length, data, length * width, closed, written);
    // `map` gives another kind of array once it is optimised, which would make V8 compile the callers again.
    return written.late.length > 0 ? written.late.map((index) => rows[index]!) : [];
  }

  private writeBatch(batch: Batch, closed: number, written: Written): Row[] {
    const columns = columnsIn(this.name, batch, this.columns);
    const shape = columns.map((column) => (column ? 1 : 0)).join('');
    if (!this.batchWriters.has(shape))
      this.batchWriters.set(
        shape,
        this.generate(WRITER_PARAMETERS, (kernel) => writeBatchWriter(kernel, this.doors, columns)),
      );
    const { data, length, width } = this.backlog.open(batch.length);
    this.batchWriters.get(shape)!(columns, batch.length, data, length * width, closed, written);
    return written.late.length > 0 ? rowsOf(takeRows(batch, written.late)) : [];
  }
}
