import type { Batch } from '../../analyze/cql/batch.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { CsvReader } from './csv.js';
import { MAX_ROW_BYTES, RowFault } from './faults.js';
import { JsonLinesReader } from './json-lines.js';
import type { MappedColumn } from './mappings.js';
import { isSadf, sadfAsTable } from './sadf.js';

const JSON_OPENING = /^(\s*(```|#|\/\/).*[\r\n])*\s*(\[\s*)?\{/;

/** Turns the pieces of one file into batches. The first piece shows which format it is. */
export class PieceReader {
  private format: CsvReader | JsonLinesReader | undefined;
  /** The row that the last piece cut short. */
  private rest: Buffer | undefined;
  /** `sadf` writes a table for each measure, so its rows are whole only at the end. */
  private sadf: Buffer[] | undefined;

  constructor(
    private readonly columns: readonly MappedColumn[],
    private readonly label: string,
    private readonly keepOthers = false,
  ) {}

  /** How many values so far were NaN, infinite or impossible. */
  get refused(): number {
    return this.format?.rows.cells.reduce((sum, cells) => sum + cells.refused, 0) ?? 0;
  }

  /** The rows that this piece completes. A bad one is a `UserError` that gives its line. */
  read(piece: Buffer, isLast: boolean): Batch | undefined {
    try {
      if (!this.format) return this.readOpening(piece, isLast);
      return this.readRows(this.format, this.rest ? Buffer.concat([this.rest, piece]) : piece, 0, isLast);
    } catch (error) {
      if (!(error instanceof RowFault)) throw error;
      throw new UserError(`${this.label}:${this.format?.line ?? 1}: ${error.message}`);
    }
  }

  private readOpening(piece: Buffer, isLast: boolean): Batch | undefined {
    const hasBom = !this.sadf && piece[0] === 0xef && piece[1] === 0xbb && piece[2] === 0xbf;
    let bytes = hasBom ? piece.subarray(3) : piece;
    const opening = bytes.toString('latin1', 0, 1024);
    if (this.sadf || isSadf(opening)) {
      (this.sadf ??= []).push(bytes);
      if (!isLast) return undefined;
      bytes = Buffer.from(sadfAsTable(Buffer.concat(this.sadf).toString()));
    } else if (isLast && bytes.length <= 1024 && opening.trim() === '') throw new RowFault('the file is empty');
    const isJson = !this.sadf && JSON_OPENING.test(opening);
    this.format = isJson ? new JsonLinesReader(this.columns) : new CsvReader(this.columns, this.keepOthers);
    return this.readRows(this.format, bytes, this.format.begin(bytes, isLast), isLast);
  }

  private readRows(
    format: CsvReader | JsonLinesReader,
    bytes: Buffer,
    from: number,
    isLast: boolean,
  ): Batch | undefined {
    const end = format.push(bytes, from, isLast);
    if (bytes.length - end > MAX_ROW_BYTES)
      throw new RowFault('the row is over 1 MiB long; look for a quote left open');
    this.rest = end < bytes.length ? bytes.subarray(end) : undefined;
    return format.rows.length > 0 ? format.rows.take() : undefined;
  }
}
