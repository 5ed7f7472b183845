import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { concatBatches, sliceRows, type Batch } from '../../analyze/cql/batch.js';
import { Recording } from '../../analyze/cql/history/recording.js';
import { firstAtOrAfter } from '../../knowledge/history/arrange.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';

export interface Sizes {
  /** Rows sorted together. The first run stays in memory, and the others go to a temporary file. */
  readonly run: number;
  /** Rows stored and read back together. */
  readonly piece: number;
}

const USUAL_SIZES: Sizes = { run: 262_144, piece: 8192 };
const PIECES_A_STRETCH = 4;

interface Piece {
  readonly first: number;
  readonly last: number;
  readonly load: () => Batch;
}

/** Gives the rows stamped in [from, to) as batches, each in time order. Rows of one time keep the order in which they came. */
export type SpanReader = (from: number, to: number) => Batch[];

/** A stream's rows, taken in any order and given back by time, in bounded memory. */
export class SortedRows {
  first = Infinity;
  last = -Infinity;
  readonly pieces: Piece[] = [];
  private unsorted: Batch[] = [];
  private file: number | undefined;
  private fileBytes = 0;

  constructor(
    readonly timeColumn: string,
    /** Sees each run of rows once it is in order. */
    private readonly onRun?: (run: Batch) => void,
    private readonly sizes = USUAL_SIZES,
  ) {}

  add(batch: Batch): void {
    this.unsorted.push(batch);
    if (this.unsorted.reduce((rows, { length }) => rows + length, 0) >= this.sizes.run) this.seal();
  }

  /** Call it after the last `add`. */
  seal(): void {
    const run = new Recording(this.unsorted, this.timeColumn).between(-Infinity, Infinity);
    this.unsorted = [];
    if (run.length === 0) return;
    this.onRun?.(run);
    const isHeld = this.pieces.length === 0;
    for (let start = 0; start < run.length; start += this.sizes.piece) {
      const piece = sliceRows(run, start, Math.min(run.length, start + this.sizes.piece));
      const [first, last] = [Math.floor(this.timesOf(piece)[0]!), Math.floor(this.timesOf(piece).at(-1)!)];
      [this.first, this.last] = [Math.min(this.first, first), Math.max(this.last, last)];
      this.pieces.push({ first, last, load: isHeld ? () => piece : this.store(piece) });
    }
  }

  /** A reader keeps the pieces of its last span, so it is quickest when each span follows the one before. */
  reader(): SpanReader {
    let loaded = new Map<Piece, Batch>();
    return (from, to) => {
      const wanted = this.pieces.filter(({ first, last }) => first < to && last >= from);
      loaded = new Map(wanted.map((piece) => [piece, loaded.get(piece) ?? piece.load()]));
      return Array.from(loaded.values(), (piece) => {
        const rowAt = (time: number): number => firstAtOrAfter(this.timesOf(piece), piece.length, time);
        return sliceRows(piece, rowAt(from), rowAt(to));
      }).filter(({ length }) => length > 0);
    };
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
  }

  private timesOf({ columns }: Batch): Float64Array {
    return columns[this.timeColumn] as Float64Array;
  }

  private store(piece: Batch): () => Batch {
    // Joining drops the run's strings that the piece does not use.
    const bytes = serialize(concatBatches([piece]));
    const [offset, length] = [this.fileBytes, bytes.length];
    try {
      writeFileSync((this.file ??= namelessFile()), bytes);
    } catch (error) {
      throw new UserError(
        `Cannot sort the rows in ${tmpdir()}: ${messageOf(error)}; set TMPDIR to a folder with room.`,
      );
    }
    this.fileBytes += length;
    return () => {
      const stored = Buffer.allocUnsafe(length);
      readSync(this.file!, stored, 0, length, offset);
      return deserialize(stored) as Batch;
    };
  }
}

/** With its name gone, the file ends with the process, however that ends. */
function namelessFile(): number {
  const folder = mkdtempSync(path.join(tmpdir(), 'headroom-'));
  const file = openSync(path.join(folder, 'rows'), 'w+');
  rmSync(folder, { recursive: true });
  return file;
}

export interface Stretch<Name> {
  readonly batches: readonly (readonly [stream: Name, batch: Batch])[];
  /** No row at or before this instant is still to come. */
  readonly complete: number;
}

/** The rows of several sealed streams, a stretch of time after another. */
export function* stretchesOf<Name>(streams: ReadonlyMap<Name, SortedRows>): Generator<Stretch<Name>> {
  const all = [...streams.values()];
  const readers = Array.from(streams, ([name, rows]) => [name, rows.reader()] as const);
  const starts = Float64Array.from(all.flatMap(({ pieces }) => pieces.map(({ first }) => first))).sort();
  const cuts = new Set(starts.filter((_, index) => index % PIECES_A_STRETCH === 0));
  const edges = [...cuts, Math.max(...all.map(({ last }) => last)) + 1];
  for (let index = 1; index < edges.length; index++) {
    const [from, to] = [edges[index - 1]!, edges[index]!];
    const batches = readers.flatMap(([name, read]) => read(from, to).map((batch) => [name, batch] as const));
    yield { batches, complete: to - 1 };
  }
}
