import { decode } from './cells.js';
import { RowFault } from './faults.js';

const QUOTE = 34;
const LF = 10;
const CR = 13;
const MAX_FIELDS = 16_384;

/** Splits delimited text into fields, a row at a time, without copying it. */
export class Fields {
  count = 0;
  /** How many line ends the row took up. */
  lines = 0;
  starts = new Int32Array(16);
  ends = new Int32Array(16);
  /** Whether a field holds doubled quotes, so that its bytes are not its text. */
  escaped = new Uint8Array(16);

  constructor(readonly delimiter: number) {}

  /** Reads the row at `from` and returns where the next begins, or -1 if more bytes are needed. */
  scan(bytes: Buffer, from: number, isLast: boolean): number {
    const { delimiter } = this;
    const limit = bytes.length;
    let at = from;
    let count = 0;
    this.lines = 1;
    for (;;) {
      if (count === this.starts.length) this.widen();
      let byte = at < limit ? bytes[at]! : LF;
      while ((byte === 32 || byte === 9) && byte !== delimiter) byte = ++at < limit ? bytes[at]! : LF;
      if (byte === QUOTE) {
        at = this.scanQuoted(bytes, at, count, isLast);
        if (at < 0) return -1;
        byte = at < limit ? bytes[at]! : LF;
      } else {
        const start = at;
        while (byte !== delimiter && (byte > CR || (byte !== LF && byte !== CR))) byte = ++at < limit ? bytes[at]! : LF;
        let end = at;
        while (end > start && (bytes[end - 1] === 32 || bytes[end - 1] === 9)) end--;
        this.starts[count] = start;
        this.ends[count] = end;
        this.escaped[count] = 0;
      }
      count++;
      at++;
      if (byte === delimiter) continue;
      if (!isLast && (at > limit || (byte === CR && at === limit))) return -1;
      this.count = count;
      return byte === CR && at < limit && bytes[at] === LF ? at + 1 : at;
    }
  }

  text(bytes: Buffer, field: number): string {
    const text = decode(bytes, this.starts[field]!, this.ends[field]!);
    return this.escaped[field] ? text.replaceAll('""', '"') : text;
  }

  texts(bytes: Buffer): string[] {
    return Array.from({ length: this.count }, (_, field) => this.text(bytes, field));
  }

  isEmptyFrom(first: number): boolean {
    for (let field = first; field < this.count; field++) if (this.starts[field] !== this.ends[field]) return false;
    return true;
  }

  private scanQuoted(bytes: Buffer, opening: number, field: number, isLast: boolean): number {
    const limit = bytes.length;
    let at = opening + 1;
    this.escaped[field] = 0;
    for (; ; at++) {
      if (at >= limit) {
        if (isLast) throw new RowFault('a quote is never closed; close it, or double it if it is part of the text');
        return -1;
      }
      const byte = bytes[at];
      if (byte === LF || (byte === CR && bytes[at + 1] !== LF)) this.lines++;
      if (byte !== QUOTE) continue;
      if (bytes[at + 1] !== QUOTE) break;
      this.escaped[field] = 1;
      at++;
    }
    this.starts[field] = opening + 1;
    this.ends[field] = at++;
    while (at < limit && bytes[at] !== this.delimiter && (bytes[at] === 32 || bytes[at] === 9)) at++;
    if (at < limit && bytes[at] !== this.delimiter && bytes[at] !== LF && bytes[at] !== CR) {
      throw new RowFault('text follows a closing quote; double each quote that is part of the text');
    }
    return at;
  }

  private widen(): void {
    if (this.starts.length >= MAX_FIELDS) throw new RowFault(`the row has over ${MAX_FIELDS} fields`);
    const doubled = (held: Iterable<number>): number[] => [...held, ...held];
    this.starts = Int32Array.from(doubled(this.starts));
    this.ends = Int32Array.from(doubled(this.ends));
    this.escaped = Uint8Array.from(doubled(this.escaped));
  }
}
