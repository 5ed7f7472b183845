import { isText, rowsOf, takeRows, type Batch, type Column, type Row, type TextColumn } from '../batch.js';
import { SimpleOperator, type Setting, type View } from '../operators/operator.js';
import { streamExtent } from '../planner/extent.js';
import { field } from '../planner/term.js';
import { Backlog } from '../runtime/backlog.js';
import { namedFields, valueFields } from '../runtime/records.js';
import { FIRST_COLUMN, SIGN, TIME } from '../runtime/rows.js';
import { resized } from '../runtime/store.js';
import type { ColumnInfo } from '../types.js';
import { checkRow, columnsIn, encodeValue, isBatch, MAX_TIME, propertyFor, refuse } from './values.js';

/** What writing some rows found. */
interface Written {
  count: number;
  areInOrder: boolean;
  newest: number;
  readonly late: number[];
}

type RowWriter = (rows: readonly Row[], data: Float64Array, at: number, closed: number, written: Written) => void;

/** The engine's code, plus one, for each entry of a batch's dictionary. */
interface Translation {
  codes: Int32Array;
  generation: number;
}

/** The door of a stream: takes rows and batches in any order, and gives them out in time order. */
export class StreamSource extends SimpleOperator {
  override readonly variables = { rows: 0, late: 0, newest: -Infinity };
  readonly backlog: Backlog;
  readonly view: View;
  /** For each column, its place in a row. */
  private readonly places: readonly number[];
  /** The places of the text columns that no query reads. */
  private unread = new Set<number>();
  private writer: { properties: readonly string[]; write: RowWriter } | undefined;
  private readonly translations = new WeakMap<readonly string[], Translation>();

  constructor(
    setting: Setting,
    readonly name: string,
    private readonly columns: readonly ColumnInfo[],
  ) {
    super(setting, [], columns.length - 1);
    const timeIndex = columns.findIndex(({ type }) => type === 'timestamp');
    this.places = columns.map((_, index) =>
      index === timeIndex ? TIME : FIRST_COLUMN + index - Number(index > timeIndex),
    );
    const fields = [...namedFields('time', 'sign'), ...valueFields('column ', columns.toSpliced(timeIndex, 1))];
    this.backlog = this.keep('backlog', new Backlog(fields));
    const terms = columns.map(({ name, type }, index) => field(this.places[index]!, type, name));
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

  /** Says which places queries read. Only those strings need one code each. */
  setRead(read: ReadonlySet<number>): void {
    const unread = new Set(
      this.places.filter((place, index) => this.columns[index]!.type === 'text' && !read.has(place)),
    );
    if (unread.size === this.unread.size && [...unread].every((place) => this.unread.has(place))) return;
    for (const place of this.unread) if (!unread.has(place)) this.shareCodes(place);
    this.unread = unread;
    this.writer = undefined;
  }

  override load(saved: Parameters<SimpleOperator['load']>[0]): void {
    super.load(saved);
    this.places.forEach((place, index) => this.columns[index]!.type === 'text' && this.shareCodes(place));
  }

  run(_from: number, until: number): void {
    this.output.rows = this.backlog.take(until);
  }

  describe(): string {
    return `Stream ${this.name}`;
  }

  private shareCodes(place: number): void {
    const { dictionary } = this;
    this.backlog.update(place, (code) => (code >= 0 ? dictionary.code(dictionary.texts[code]!) : code));
  }

  private encode(value: unknown, column: number, row: number): number {
    const info = this.columns[column]!;
    const encoded = encodeValue(value, info.type, this.dictionary);
    if (encoded === undefined || (this.places[column] === TIME && Number.isNaN(encoded)))
      refuse(this.name, row, info, value);
    return encoded;
  }

  private writeRows(rows: readonly Row[], closed: number, written: Written): Row[] {
    if (rows.length === 0) return [];
    const [first] = rows;
    checkRow(this.name, first, 0);
    if (!this.writer?.properties.every((property) => property in first)) {
      const properties = this.columns.map(({ name }) => propertyFor(first, name));
      if (properties.some((property, index) => property !== this.writer?.properties[index]))
        this.writer = { properties, write: this.compileWriter(properties) };
    }
    const { data, length, width } = this.backlog.open(rows.length);
    this.writer!.write(rows, data, length * width, closed, written);
    return written.late.map((index) => rows[index]!);
  }

  private compileWriter(properties: readonly string[]): RowWriter {
    return this.generate('rows, data, at, closed, written', (kernel) => {
      const [self, dictionary] = [kernel.slot(this), kernel.slot(this.dictionary)];
      const read = (column: number): string => {
        const value = kernel.define(`row[${kernel.slot(properties[column])}]`);
        const otherwise = `+${self}.encode(${value}, ${column}, i)`;
        const method = this.unread.has(this.places[column]!) ? 'looseCode' : 'code';
        return {
          text: `typeof ${value} === 'string' ? ${dictionary}.${method}(${value}) : ${otherwise}`,
          double: `typeof ${value} === 'number' ? ${value} : ${value} === null || ${value} === undefined ? NaN : ${otherwise}`,
          integer: `Number.isSafeInteger(${value}) ? ${value} : ${otherwise}`,
          boolean: `typeof ${value} === 'boolean' ? +${value} : ${otherwise}`,
          timestamp: `typeof ${value} === 'number' && Math.abs(${value}) <= ${MAX_TIME} ? Math.floor(${value}) : ${otherwise}`,
        }[this.columns[column]!.type];
      };
      kernel.line('let count = 0, newest = -Infinity, areInOrder = true;');
      kernel.block('for (let i = 0; i < rows.length; i++)', () => {
        kernel.line(
          `const row = rows[i]; if (row === null || row === undefined) ${kernel.slot(checkRow)}(${self}.name, row, i);`,
        );
        kernel.line(`const time = ${read(this.places.indexOf(TIME))};`);
        kernel.line('if (time <= closed) { written.late.push(i); continue; }');
        kernel.line('if (time < newest) areInOrder = false; else newest = time;');
        kernel.line(`data[at + ${TIME}] = time; data[at + ${SIGN}] = 1;`);
        this.places.forEach((place, column) => place !== TIME && kernel.line(`data[at + ${place}] = ${read(column)};`));
        kernel.line(`at += ${this.output.rows.width}; count++;`);
      });
      kernel.line('written.count = count; written.newest = newest; written.areInOrder = areInOrder;');
    });
  }

  private writeBatch(batch: Batch, closed: number, written: Written): Row[] {
    const columns = columnsIn(this.name, batch, this.columns);
    const { data, length, width } = this.backlog.open(batch.length);
    const target = data.subarray(length * width, (length + batch.length) * width);
    columns.forEach((column, index) => this.writeColumn(column, index, target, closed, written));
    written.count = batch.length - written.late.length;
    if (written.late.length === 0) return [];
    for (let from = 0, to = 0; from < target.length; from += width)
      if (target[from]! > closed) target.copyWithin(width * to++, from, from + width);
    return rowsOf(takeRows(batch, written.late));
  }

  private writeColumn(
    column: Column | undefined,
    index: number,
    target: Float64Array,
    closed: number,
    written: Written,
  ): void {
    const { width } = this.output.rows;
    const place = this.places[index]!;
    const { type } = this.columns[index]!;
    if (place === TIME) this.writeTimes((column ?? []) as Float64Array, index, target, closed, written);
    else if (column === undefined) for (let at = place; at < target.length; at += width) target[at] = NaN;
    else if (isText(column)) this.writeTexts(column, index, target);
    else if (type === 'double') for (let at = place, i = 0; at < target.length; at += width) target[at] = column[i++]!;
    else
      for (let at = place, i = 0; at < target.length; at += width, i++) {
        const value = column[i]!;
        const fits =
          type === 'boolean' ? value === 0 || value === 1 : Math.abs(value) <= MAX_TIME && Math.floor(value) === value;
        target[at] = fits ? value : this.encode(value, index, i);
      }
  }

  private writeTimes(
    times: Float64Array,
    column: number,
    target: Float64Array,
    closed: number,
    written: Written,
  ): void {
    const { width } = this.output.rows;
    let newest = -Infinity;
    for (let at = 0, i = 0; at < target.length; at += width, i++) {
      const time = Math.floor(times[i]!);
      if (!(Math.abs(time) <= MAX_TIME)) this.encode(times[i], column, i);
      if (time <= closed) written.late.push(i);
      else if (time < newest) written.areInOrder = false;
      else newest = time;
      target[at + TIME] = time;
      target[at + SIGN] = 1;
    }
    written.newest = newest;
  }

  private writeTexts({ dictionary: texts, codes }: TextColumn, column: number, target: Float64Array): void {
    const { dictionary } = this;
    const { width } = this.output.rows;
    const place = this.places[column]!;
    const isUnread = this.unread.has(place);
    const known = isUnread ? new Int32Array(Math.min(texts.length, codes.length)) : this.translation(texts);
    for (let at = place, i = 0; at < target.length; at += width, i++) {
      const code = codes[i]!;
      let own = code >= 0 && code < known.length ? known[code]! : 0;
      if (own === 0 && code >= 0) {
        const text = texts[code];
        if (typeof text !== 'string')
          refuse(this.name, i, this.columns[column]!, `the code ${code}, which its dictionary lacks`);
        own = 1 + (isUnread ? dictionary.looseCode(text) : dictionary.code(text));
        if (code < known.length) known[code] = own;
      }
      target[at] = own === 0 ? NaN : own - 1;
    }
  }

  /** A dictionary that comes again is taken to have only grown. */
  private translation(texts: readonly string[]): Int32Array {
    const { generation } = this.dictionary;
    let known = this.translations.get(texts);
    if (known?.generation !== generation)
      this.translations.set(texts, (known = { codes: new Int32Array(texts.length), generation }));
    if (known.codes.length < texts.length) known.codes = resized(known.codes, 2 * texts.length);
    return known.codes;
  }
}
