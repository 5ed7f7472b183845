import { isUtf8 } from 'node:buffer';
import { DictionaryBuilder, type Batch, type Column } from '../../analyze/cql/batch.js';
import { ByteTable } from '../byte-table.js';
import { quote, RowFault } from './faults.js';
import type { Units } from './headers.js';
import type { MappedColumn } from './mappings.js';
import { markShownBy, plainNumber, spelledNumber, type DecimalMark } from './numbers.js';
import { epochTime, isoTime, orderShownBy, spelledTime, type DateOrder, type TimeStyle } from './times.js';

const NO_VALUE = /^(|null|none|undefined|n\/a|#n\/a|na|-|–|—|\\N)$/i;
const truths = new Map(Object.entries({ true: 1, t: 1, yes: 1, y: 1, 1: 1, false: 0, f: 0, no: 0, n: 0, 0: 0 }));
/** Past this, a column's strings are forgotten between batches, so memory stays flat. */
const MAX_REMEMBERED = 100_000;
const MAX_REMEMBERED_BYTES = 8_000_000;
/** Before this row, a table of the bytes seen costs more than it saves: an agent's request has one row or a few. */
const FEW_ROWS = 8;
const NO_NUMBERS = new Float64Array(0);
const NO_CODES = new Int32Array(0);

export function decode(bytes: Buffer, start: number, end: number): string {
  const text = bytes.toString('utf8', start, end);
  if (text.includes('\uFFFD') && !isUtf8(bytes.subarray(start, end))) {
    throw new RowFault('the text is not UTF-8; save the file as UTF-8');
  }
  return text;
}

/** Collects one column of the batch being read. */
export class Cells {
  /** How many values were NaN, infinite or impossible. */
  refused = 0;
  factor: number;
  mark: DecimalMark | undefined;
  private readonly isText: boolean;
  private readonly isTime: boolean;
  private readonly isPlain: boolean;
  private readonly lowest: number;
  private markByte = -1;
  private sawTime = false;
  private timeStyle: TimeStyle;
  private numbers = NO_NUMBERS;
  private codes = NO_CODES;
  private strings: DictionaryBuilder | undefined;
  private published: readonly string[] = [];
  private table: ByteTable | undefined;
  private codeOfBytes: number[] = [];
  private stringBytes = 0;

  constructor(
    readonly column: MappedColumn,
    usualMark?: DecimalMark,
  ) {
    this.isText = column.type === 'text';
    this.isTime = column.type === 'time';
    this.isPlain = column.type === 'number' || column.type === 'integer';
    this.lowest = column.measured ? 0 : -Number.MAX_VALUE;
    this.factor = column.factor ?? 1;
    this.assumeMark(column.mark ?? usualMark);
    this.timeStyle = column;
  }

  assumeMark(mark: DecimalMark | undefined): void {
    this.mark ??= mark;
    this.markByte = this.mark?.charCodeAt(0) ?? -1;
  }

  assumeOrder(order: DateOrder | undefined): void {
    if (order && !this.timeStyle.order) this.timeStyle = { ...this.timeStyle, order };
  }

  setUnits({ factor = 1, epoch }: Units): void {
    this.factor = factor;
    if (this.isTime && epoch !== this.timeStyle.epoch) this.timeStyle = { ...this.timeStyle, epoch };
  }

  reserve(rows: number): void {
    const held = this.isText ? this.codes : this.numbers;
    const larger = this.isText ? (this.codes = new Int32Array(rows)) : (this.numbers = new Float64Array(rows));
    if (held.length > 0) larger.set(held);
  }

  /** Common spellings are read without making a string. */
  putBytes(row: number, bytes: Buffer, view: DataView, start: number, end: number): void {
    if (start === end) return this.putNull(row);
    if (this.isText && (this.table || row >= FEW_ROWS)) {
      const id = (this.table ??= new ByteTable()).intern(view, start, end);
      const code = (this.codeOfBytes[id] ??= this.codeOf(decode(bytes, start, end)));
      if (code < 0) return this.putNull(row);
      this.codes[row] = code;
      return;
    }
    if (this.isTime) {
      const time = isoTime(bytes, start, end, this.column);
      if (time === time) return void (this.numbers[row] = time);
      const value = plainNumber(bytes, start, end, 46);
      if (value === value) return this.putEpoch(row, value);
    } else if (this.isPlain) {
      const value = plainNumber(bytes, start, end, this.markByte);
      if (value === value) return this.putNumber(row, value * this.factor);
    }
    this.putText(row, decode(bytes, start, end));
  }

  putText(row: number, written: string): void {
    if (this.isText) {
      const code = this.codeOf(written);
      if (code < 0) return this.putNull(row);
      this.codes[row] = code;
      return;
    }
    const text = written.trim();
    const { column } = this;
    if (NO_VALUE.test(text)) return this.putNull(row);
    if (this.isTime) {
      if (/^\d+(\.\d+)?$/.test(text)) return this.putEpoch(row, Number(text));
      if (!this.timeStyle.order) this.assumeOrder(orderShownBy(text));
      this.numbers[row] = spelledTime(text, this.timeStyle);
    } else if (this.isPlain) {
      if (!this.mark) this.assumeMark(markShownBy(text));
      const { factor, mark } = this;
      this.putNumber(row, spelledNumber(text, { name: column.name, unit: column.unit, factor, mark }));
    } else {
      const truth = truths.get(text.toLowerCase());
      if (truth === undefined) throw new RowFault(`${column.name} is ${quote(text)}; write true or false`);
      this.numbers[row] = truth;
    }
  }

  /** A value from JSON. */
  putValue(row: number, value: unknown): void {
    if (typeof value === 'number' && this.isPlain) this.putNumber(row, value * this.factor);
    else if (typeof value === 'number' && this.isTime) this.putEpoch(row, value);
    else if (value === null || value === undefined) this.putNull(row);
    else if (typeof value !== 'object') this.putText(row, String(value));
    else throw new RowFault(`${this.column.name} is a list or an object; write one value`);
  }

  putNull(row: number): void {
    if (this.column.filled) throw new RowFault(`${this.column.name} is empty; fill it in or remove the row`);
    if (this.isText) this.codes[row] = -1;
    else this.numbers[row] = NaN;
  }

  private putEpoch(row: number, value: number): void {
    const { name, epoch } = this.timeStyle;
    if (!this.sawTime && !epoch && value > 30_000 && value < 70_000) {
      const fix = `add --column ${name}=:excel or --column ${name}=:s`;
      throw new RowFault(`${name} is ${value}, which may be a spreadsheet's day number or seconds; ${fix}`);
    }
    this.sawTime = true;
    this.numbers[row] = epochTime(value, this.timeStyle);
  }

  private putNumber(row: number, value: number): void {
    if (!(value >= this.lowest && value < Infinity)) {
      this.refused++;
      return this.putNull(row);
    }
    if (this.column.type === 'integer' && !Number.isSafeInteger(value)) {
      throw new RowFault(`${this.column.name} is ${value}; write a whole number within ±${Number.MAX_SAFE_INTEGER}`);
    }
    this.numbers[row] = value;
  }

  private codeOf(written: string): number {
    const text = (this.column.filled ? written.trim() : written).normalize();
    if (text === '') return -1;
    const known = (this.strings ??= new DictionaryBuilder()).dictionary.length;
    const code = this.strings.code(text);
    if (code === known) this.stringBytes += text.length;
    return code;
  }

  /** Hands over the rows so far. Batches share one dictionary until a new string appears. */
  take(rows: number): Column {
    if (!this.isText) {
      const { numbers } = this;
      this.numbers = NO_NUMBERS;
      return numbers.length === rows ? numbers : numbers.subarray(0, rows);
    }
    const { codes, strings } = this;
    if (strings && this.published.length !== strings.dictionary.length) this.published = [...strings.dictionary];
    const column = { dictionary: this.published, codes: codes.length === rows ? codes : codes.subarray(0, rows) };
    this.codes = NO_CODES;
    if (this.published.length > MAX_REMEMBERED || this.stringBytes > MAX_REMEMBERED_BYTES) {
      this.strings = undefined;
      this.published = [];
      this.table = undefined;
      this.codeOfBytes = [];
      this.stringBytes = 0;
    }
    return column;
  }
}

/** The batch being read. */
export class Rows {
  length = 0;
  private capacity = 0;
  private expected = 1;

  constructor(readonly cells: readonly Cells[]) {}

  /** The index at which to put the next row. It counts once `length` is raised. */
  next(): number {
    if (this.length === this.capacity) {
      this.capacity = Math.max(this.expected, 2 * this.capacity);
      for (const cells of this.cells) cells.reserve(this.capacity);
    }
    return this.length;
  }

  take(): Batch {
    const { length } = this;
    const columns = Object.fromEntries(this.cells.map((cells) => [cells.column.name, cells.take(length)]));
    this.expected = Math.ceil(length * 1.05) + 8;
    this.length = this.capacity = 0;
    return { length, columns };
  }
}
