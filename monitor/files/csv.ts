import { viewOf } from '../byte-table.js';
import { Cells, Rows } from './cells.js';
import { quote, RowFault } from './faults.js';
import { Fields } from './fields.js';
import { isMeasure, isNeeded, matchHeaders, misfit, missingColumn, unitsOf } from './headers.js';
import type { MappedColumn } from './mappings.js';
import { markShownBy, unitFactor } from './numbers.js';
import { orderShownBy } from './times.js';

const DELIMITERS = [...',;\t|'].map((character) => character.charCodeAt(0));
const SEMICOLON = 59;
const MAX_LINES_ABOVE_HEADER = 30;
const ROWS_TO_JUDGE_STYLE = 200;

interface Line {
  readonly texts: string[];
  readonly number: number;
  readonly lines: number;
  readonly next: number;
}

/** The first rows, for as long as they can be split. */
function* preview(bytes: Buffer, from: number, fields: Fields, most: number, isLast: boolean): Generator<Line> {
  try {
    for (let at = from, number = 1; at < bytes.length && number <= most; number += fields.lines) {
      if ((at = fields.scan(bytes, at, isLast)) < 0) return;
      const texts = Array.from({ length: fields.count }, (_, field) =>
        bytes.toString('utf8', fields.starts[field], fields.ends[field]),
      );
      yield { texts, number, lines: fields.lines, next: at };
    }
  } catch (error) {
    // The row is reported, with its line, when it is read.
    if (!(error instanceof RowFault)) throw error;
  }
}

/** The header is the line, and the delimiter the one, with which most of the wanted columns are named. */
function findHeader(bytes: Buffer, columns: readonly MappedColumn[], isLast: boolean): Line & { fields: Fields } {
  let best: (Line & { fields: Fields; score: number }) | undefined;
  for (const delimiter of DELIMITERS) {
    const fields = new Fields(delimiter);
    for (const line of preview(bytes, 0, fields, MAX_LINES_ABOVE_HEADER, isLast)) {
      const named = columns.filter((column) => line.texts.some((text) => misfit(text, column) < Infinity));
      const score = named.length + Math.min(line.texts.filter(Boolean).length, 3) / 4;
      if (!best || score > best.score) best = { ...line, fields, score };
      if (named.length > 2 && line.number === 1) return best;
    }
  }
  if (!best) throw new RowFault('the header cannot be read; check its quotes');
  return best;
}

/** Reads delimited text, once the header is among the first bytes. */
export class CsvReader {
  line = 1;
  rows = new Rows([]);
  private fields = new Fields(DELIMITERS[0]!);
  private headers: string[] = [];
  private read: Cells[] = [];
  private fieldOf: number[] = [];
  private constants: Cells[] = [];
  private wide: { values: Cells; names: Cells; fields: number[] } | undefined;

  constructor(
    private readonly columns: readonly MappedColumn[],
    private readonly keepOthers: boolean,
  ) {}

  /** Returns where the data begin. */
  begin(bytes: Buffer, isLast: boolean): number {
    const header = findHeader(bytes, this.columns, isLast);
    this.line = header.number;
    this.fields = header.fields;
    if (header.texts.some((text) => /[\0\uFFFD]/.test(text))) {
      throw new RowFault('the text is not UTF-8; save the file as CSV in UTF-8');
    }
    this.headers = header.texts.slice(0, header.texts.findLastIndex(Boolean) + 1);
    this.chooseColumns();
    this.line += header.lines;

    const first = [...preview(bytes, header.next, this.fields, ROWS_TO_JUDGE_STYLE, isLast)];
    this.judgeStyle(first);
    if (!first[0] || !this.readUnits(first[0].texts)) return header.next;
    this.line += first[0].lines;
    return first[0].next;
  }

  /** Reads the whole rows from `from` on, and returns where the rest begins. */
  push(bytes: Buffer, from: number, isLast: boolean): number {
    const { fields } = this;
    const view = viewOf(bytes);
    let at = from;
    while (at < bytes.length) {
      const next = fields.scan(bytes, at, isLast);
      if (next < 0) break;
      try {
        if (!fields.isEmptyFrom(0)) this.readRow(bytes, view);
      } catch (error) {
        if (!(error instanceof RowFault) || !this.isDecoration(fields.texts(bytes))) throw error;
      }
      this.line += fields.lines;
      at = next;
    }
    return at;
  }

  private readRow(bytes: Buffer, view: DataView): void {
    const { fields, rows, read, fieldOf, wide } = this;
    const width = this.headers.length;
    if (fields.count !== width && (fields.count < width || !fields.isEmptyFrom(width))) {
      const advice = fields.count < width ? 'complete the row' : 'put quotes around a value that holds the separator';
      throw new RowFault(`the row has ${fields.count} fields and the header has ${width}; ${advice}`);
    }
    for (let series = 0; series < (wide ? wide.fields.length : 1); series++) {
      const row = rows.next();
      for (let i = 0; i < read.length; i++) this.put(read[i]!, row, bytes, view, fieldOf[i]!);
      for (let i = 0; i < this.constants.length; i++)
        this.constants[i]!.putText(row, this.constants[i]!.column.constant!);
      if (wide) {
        this.put(wide.values, row, bytes, view, wide.fields[series]!);
        wide.names.putText(row, this.headers[wide.fields[series]!]!);
      }
      rows.length++;
    }
  }

  private put(cells: Cells, row: number, bytes: Buffer, view: DataView, field: number): void {
    const { fields } = this;
    if (fields.escaped[field] === 1) cells.putText(row, fields.text(bytes, field));
    else cells.putBytes(row, bytes, view, fields.starts[field]!, fields.ends[field]!);
  }

  /** A comment, a code fence, dashes, a spreadsheet's total, or the header again where two files were joined. */
  private isDecoration(texts: readonly string[]): boolean {
    const first = texts[0]!.replace(/^\uFEFF/, '');
    if (/^(#( |$)|```|(grand )?totals?:?$)/i.test(first)) return true;
    if (texts.every((text) => /^-*$/.test(text))) return true;
    return this.headers.every((header, field) => header === (field === 0 ? first : texts[field]));
  }

  private chooseColumns(): void {
    const { columns, headers } = this;
    const found = matchHeaders(headers, columns);
    const values = columns.find((column) => column.header === '*');
    const names =
      values && columns.find((column, index) => column.type === 'text' && isNeeded(column) && found[index]! < 0);
    for (const [index, column] of columns.entries()) {
      const field = found[index]!;
      if (column.constant !== undefined) this.constants.push(new Cells(column));
      else if (field >= 0) this.readField(field, { ...column, ...unitsOf(headers[field]!, column) });
      else if (isNeeded(column) && column !== names) throw missingColumn(column, headers);
    }
    const others = [...headers.keys()].filter((field) => headers[field] && !found.includes(field));
    if (values) {
      if (!names) throw new RowFault(`--column ${values.name}=* needs a file with a column for each server`);
      this.wide = { values: new Cells(values), names: new Cells(names), fields: others };
    } else if (this.keepOthers) {
      for (const field of others) this.readField(field, { name: headers[field]!, type: 'text' });
    }
    if (this.read.length === 0) throw missingColumn(columns[0]!, headers);
    this.rows = new Rows([...this.read, ...this.constants, ...(this.wide ? [this.wide.values, this.wide.names] : [])]);
    const measure = columns.find(isMeasure);
    if (measure && !this.rows.cells.some(({ column }) => isMeasure(column))) throw missingColumn(measure, headers);
  }

  private readField(field: number, column: MappedColumn): void {
    this.read.push(new Cells(column));
    this.fieldOf.push(field);
  }

  /** Finds the decimal mark and the order of dates in values that have only one meaning. */
  private judgeStyle(lines: readonly Line[]): void {
    const valuesOf = (fields: readonly number[]): string[] =>
      lines.flatMap(({ texts }) => fields.map((field) => texts[field] ?? ''));
    const isNumeric = ({ column }: Cells): boolean => column.type === 'number' || column.type === 'integer';
    const numeric = [...this.fieldOf.filter((_, index) => isNumeric(this.read[index]!)), ...(this.wide?.fields ?? [])];
    const marked = valuesOf(numeric).filter((text) => /[.,]/.test(text));
    const shown = marked.find(markShownBy);
    const mayBeComma =
      this.fields.delimiter === SEMICOLON || marked.length === 0 || marked.some((text) => text.includes(','));
    const mark = shown ? markShownBy(shown) : mayBeComma ? undefined : '.';
    const usual = marked.length === 0 && this.fields.delimiter !== SEMICOLON ? '.' : undefined;
    for (const cells of this.rows.cells) cells.assumeMark(mark ?? usual);
    for (const [index, cells] of this.read.entries()) {
      if (cells.column.type !== 'time') continue;
      const slashed = valuesOf([this.fieldOf[index]!]).filter((text) => !/^\d{4}/.test(text));
      cells.assumeOrder(slashed.map(orderShownBy).find(Boolean));
    }
  }

  /** Whether this first row gives units, which then apply. */
  private readUnits(texts: readonly string[]): boolean {
    const typed = this.read
      .map((cells, index) => ({ cells, text: (texts[this.fieldOf[index]!] ?? '').replace(/^[[(]|[\])]$/g, '') }))
      .filter(({ cells }) => cells.column.type !== 'text');
    const isWord = ({ text }: { text: string }): boolean =>
      /^[\p{L}%/ ]+$/u.test(text) && !/^(nan|inf|null|n\/?a)/i.test(text);
    const numeric = typed.filter(({ cells }) => cells.column.type === 'number' || cells.column.type === 'integer');
    // Only where there is a time can a row of units be told from a bad row.
    const hasTime = typed.some(({ cells }) => cells.column.type === 'time');
    if (!hasTime || typed.some(({ text }) => /\d/.test(text)) || !numeric.some(isWord)) return false;
    for (const { cells, text } of typed) {
      const { name, unit, factor } = cells.column;
      if (!unit || !text || text === '-' || factor !== undefined) continue;
      cells.factor = unitFactor(text, unit) ?? NaN;
      if (Number.isNaN(cells.factor)) {
        throw new RowFault(`the row of units gives ${name} in ${quote(text)}, which cannot be turned into ${unit}`);
      }
    }
    return true;
  }
}
