import { Cells, decode, Rows } from './cells.js';
import { RowFault } from './faults.js';
import { factorInHeader, isNeeded, matchHeaders, missingColumn } from './headers.js';
import type { MappedColumn } from './mappings.js';

const LF = 10;
const CR = 13;

/** Which key of an object holds each column. Most files have one or two such layouts. */
interface Layout {
  readonly keys: readonly string[];
  readonly keyOf: readonly (string | undefined)[];
  readonly factors: readonly number[];
}

/** Reads an object from each line. */
export class JsonLinesReader {
  line = 1;
  readonly rows: Rows;
  private readonly layouts: Layout[] = [];

  constructor(private readonly columns: readonly MappedColumn[]) {
    this.rows = new Rows(columns.map((column) => new Cells({ mark: '.', ...column })));
  }

  begin(): number {
    return 0;
  }

  /** Reads the whole lines from `from` on, and returns where the rest begins. */
  push(bytes: Buffer, from: number, isLast: boolean): number {
    const lineEnd = bytes.includes(LF, from) ? LF : CR;
    let at = from;
    while (at < bytes.length) {
      let end = bytes.indexOf(lineEnd, at);
      if (!isLast && (end < 0 || (lineEnd === CR && end === bytes.length - 1))) break;
      if (end < 0) end = bytes.length;
      const text = decode(bytes, at, end).trim();
      if (text !== '' && !text.startsWith('```')) this.readObject(parseObject(text));
      this.line++;
      at = end + 1;
    }
    return at;
  }

  private readObject(object: Record<string, unknown>): void {
    const { rows } = this;
    const { keyOf, factors } = this.layoutOf(Object.keys(object));
    const row = rows.next();
    for (let index = 0; index < keyOf.length; index++) {
      const cells = rows.cells[index]!;
      const key = keyOf[index];
      cells.factor = factors[index]!;
      cells.putValue(row, key === undefined ? cells.column.constant : object[key]);
    }
    rows.length++;
  }

  private layoutOf(keys: readonly string[]): Layout {
    for (const layout of this.layouts) {
      if (layout.keys.length === keys.length && layout.keys.every((key, index) => key === keys[index])) return layout;
    }
    if (keys.length > 1000) throw new RowFault('the object has over 1000 keys');
    const keyOf = matchHeaders(keys, this.columns).map((index) => keys[index]);
    const missing = this.columns.find(
      (column, index) => keyOf[index] === undefined && isNeeded(column) && (column.filled || this.layouts.length === 0),
    );
    if (missing) throw missingColumn(missing, keys);
    const factors = this.columns.map(
      (column, index) => column.factor ?? factorInHeader(keyOf[index] ?? '', column) ?? 1,
    );
    if (this.layouts.unshift({ keys, keyOf, factors }) > 64) this.layouts.pop();
    return this.layouts[0]!;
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
