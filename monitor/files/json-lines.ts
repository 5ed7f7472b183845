import { viewOf } from '../byte-table.js';
import { Cells, decode, Rows } from './cells.js';
import { RowFault } from './faults.js';
import { FlatObject } from './flat-object.js';
import { isMeasure, isNeeded, matchHeaders, missingColumn, unitsOf, type Units } from './headers.js';
import type { MappedColumn } from './mappings.js';

const LF = 10;
const CR = 13;
const MAX_LAYOUTS = 256;
const MAX_LEARNED = 2000;
const MAX_KEY_BYTES = 4096;

/** Which member of an object holds each column, or -1. Most files have one or two such layouts. */
interface Layout {
  readonly keys: readonly string[];
  readonly keyBytes: readonly Buffer[];
  readonly memberOf: readonly number[];
  readonly units: readonly Units[];
  readonly hasMeasure: boolean;
}

/** Matching keys to columns costs more than reading a small request, so it is remembered between them. */
const layoutsByColumns = new WeakMap<object, Layout[]>();
const flat = new FlatObject();

/** Reads an object from each line. */
export class JsonLinesReader {
  line = 1;
  readonly rows: Rows;
  private readonly layouts: Layout[];
  private layout: Layout | undefined;
  private hasMeasure = false;
  /** The first row with a key that is not read. In a file with no measure, that is one under another name. */
  private unread: { readonly line: number; readonly keys: readonly string[] } | undefined;
  private learned = 0;

  constructor(private readonly columns: readonly MappedColumn[]) {
    this.rows = new Rows(columns.map((column) => new Cells(column, '.')));
    this.layouts = layoutsByColumns.get(columns) ?? [];
    layoutsByColumns.set(columns, this.layouts);
  }

  begin(): number {
    return 0;
  }

  /** Reads the whole lines from `from` on, and returns where the rest begins. */
  push(bytes: Buffer, from: number, isLast: boolean): number {
    const lineEnd = bytes.includes(LF, from) ? LF : CR;
    const view = viewOf(bytes);
    let at = from;
    while (at < bytes.length) {
      let end = bytes.indexOf(lineEnd, at);
      if (!isLast && (end < 0 || (lineEnd === CR && end === bytes.length - 1))) break;
      if (end < 0) end = bytes.length;
      if (flat.scan(bytes, at, end)) this.readFlat(bytes, view);
      else this.readAny(decode(bytes, at, end).trim());
      this.line++;
      at = end + 1;
    }
    if (isLast) this.requireMeasure();
    return at;
  }

  private requireMeasure(): void {
    const measure = !this.hasMeasure && this.columns.find(isMeasure);
    if (!measure || !this.unread) return;
    this.line = this.unread.line;
    throw missingColumn(measure, this.unread.keys);
  }

  private readFlat(bytes: Buffer, view: DataView): void {
    const { spans } = flat;
    let layout: Layout | undefined;
    for (let index = 0; !layout && index < this.layouts.length; index++) {
      if (flat.hasKeys(bytes, this.layouts[index]!.keyBytes)) layout = this.layouts[index];
    }
    layout ??= this.learn(
      Array.from({ length: flat.count }, (_, member) => decode(bytes, spans[4 * member]!, spans[4 * member + 1]!)),
    );
    const row = this.beginRow(layout);
    for (let index = 0; index < layout.memberOf.length; index++) {
      const member = layout.memberOf[index]!;
      if (member < 0) continue;
      const cells = this.rows.cells[index]!;
      const start = spans[4 * member + 2]!;
      const end = spans[4 * member + 3]!;
      const isNull = flat.isQuoted[member] === 0 && end - start === 4 && view.getUint32(start) === 0x6e756c6c;
      if (isNull) cells.putNull(row);
      else cells.putBytes(row, bytes, view, start, end);
    }
    this.rows.length++;
  }

  private readAny(text: string): void {
    if (text === '' || /^(```|#|\/\/)/.test(text)) return;
    const object = parseObject(text);
    const keys = Object.keys(object);
    const isSame = (layout: Layout): boolean =>
      layout.keys.length === keys.length && layout.keys.every((key, index) => key === keys[index]);
    const layout = this.layouts.find(isSame) ?? this.learn(keys);
    const row = this.beginRow(layout);
    layout.memberOf.forEach(
      (member, index) => member < 0 || this.rows.cells[index]!.putValue(row, object[keys[member]!]),
    );
    this.rows.length++;
  }

  /** Fills the columns that the layout lacks. */
  private beginRow(layout: Layout): number {
    const { keys, memberOf } = layout;
    const isFirst = this.layout === undefined;
    if (layout !== this.layout) this.adopt(layout);
    const row = this.rows.next();
    for (let index = 0; index < memberOf.length; index++) {
      const cells = this.rows.cells[index]!;
      const { column } = cells;
      if (memberOf[index]! >= 0) continue;
      if ((column.filled || isFirst) && isNeeded(column)) throw missingColumn(column, keys);
      cells.putValue(row, column.constant);
    }
    return row;
  }

  private adopt(layout: Layout): void {
    const { keys, memberOf, units } = (this.layout = layout);
    this.rows.cells.forEach((cells, index) => cells.setUnits(units[index]!));
    this.hasMeasure ||= layout.hasMeasure;
    if (!this.hasMeasure && keys.some((_, member) => !memberOf.includes(member)))
      this.unread ??= { line: this.line, keys };
  }

  private learn(keys: readonly string[]): Layout {
    if (keys.join().length > MAX_KEY_BYTES) throw new RowFault(`the object has over ${MAX_KEY_BYTES} bytes of keys`);
    // Learning is slow, so a file whose keys are data would never end.
    if (++this.learned > MAX_LEARNED + this.line / 100)
      throw new RowFault('nearly every line has keys of its own; use the same keys throughout');
    const memberOf = matchHeaders(keys, this.columns);
    const units = this.columns.map((column, index) => unitsOf(keys[memberOf[index]!] ?? '', column));
    const hasMeasure = this.columns.some(
      (column, index) => isMeasure(column) && (memberOf[index]! >= 0 || column.constant !== undefined),
    );
    const layout = { keys, keyBytes: keys.map((key) => Buffer.from(key)), memberOf, units, hasMeasure };
    if (this.layouts.unshift(layout) > MAX_LAYOUTS) this.layouts.pop();
    return layout;
  }
}

function parseObject(text: string): Record<string, unknown> {
  if (!text.startsWith('{')) throw new RowFault('the line is not a JSON object; write one object on each line');
  try {
    return JSON.parse(text) as Record<string, unknown>;
  } catch (error) {
    throw new RowFault(`the line is not valid JSON (${(error as Error).message}); write one whole object on each line`);
  }
}
