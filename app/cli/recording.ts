import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { concatBatches, takeRows, type Batch, type TextColumn } from '../../analyze/cql/batch.js';
import { inTimeOrder, timesOf } from '../../knowledge/history/arrange.js';
import type { InputStream } from '../../knowledge/model/streams.js';

/** Rows sorted together, rows in one stored piece, and rows held before the rest go to a temporary file. */
const RUN_ROWS = 131_072;
const PIECE_ROWS = 4096;
const HELD_ROWS = 500_000;
const STEPS_KEPT = 15;

export interface Sighting {
  first: number;
  last: number;
  rows: number;
  /** The first few times between its samples. */
  readonly steps: number[];
}

interface Piece {
  readonly stream: InputStream;
  readonly first: number;
  readonly content: Batch | { readonly offset: number; readonly bytes: number };
}

/** Rows of any streams in any order, given back by time in bounded memory. */
export class Recording {
  readonly servers = new Map<string, Sighting>();
  first = Infinity;
  last = -Infinity;
  rows = 0;
  private readonly pieces: Piece[] = [];
  private readonly runs = new Map<InputStream, Batch[]>();
  private file: number | undefined;
  private fileBytes = 0;

  add(stream: InputStream, batch: Batch): void {
    const run = [...(this.runs.get(stream) ?? []), batch];
    this.runs.set(stream, run);
    if (run.reduce((rows, { length }) => rows + length, 0) >= RUN_ROWS) this.seal(stream);
  }

  /** Call it after the last `add`. */
  finish(): void {
    for (const stream of this.runs.keys()) this.seal(stream);
    this.pieces.sort((a, b) => a.first - b.first);
  }

  /** Every row at or before `complete` has been given once that batch has. */
  *read(): Generator<{ stream: InputStream; batch: Batch; complete: number }> {
    for (const [index, { stream, content }] of this.pieces.entries()) {
      const complete = (this.pieces[index + 1]?.first ?? this.last + 1) - 1;
      if ('columns' in content) {
        yield { stream, batch: content, complete };
        continue;
      }
      const bytes = Buffer.allocUnsafe(content.bytes);
      readSync(this.file!, bytes, 0, content.bytes, content.offset);
      yield { stream, batch: deserialize(bytes) as Batch, complete };
    }
  }

  close(): void {
    if (this.file !== undefined) closeSync(this.file);
  }

  private seal(stream: InputStream): void {
    const run = inTimeOrder(concatBatches(this.runs.get(stream)!));
    this.runs.delete(stream);
    if (stream === 'samples' && run.length > 0) this.survey(run);
    for (let start = 0; start < run.length; start += PIECE_ROWS) {
      const indexes = new Int32Array(Math.min(PIECE_ROWS, run.length - start)).map((_, index) => start + index);
      const piece = takeRows(run, indexes);
      const first = Math.floor(timesOf(piece)[0]!);
      this.first = Math.min(this.first, first);
      this.last = Math.max(this.last, Math.floor(timesOf(piece).at(-1)!));
      this.rows += piece.length;
      // Joining drops the run's strings that the piece does not use.
      this.pieces.push({ stream, first, content: this.rows <= HELD_ROWS ? piece : this.store(concatBatches([piece])) });
    }
  }

  private store(piece: Batch): { offset: number; bytes: number } {
    if (this.file === undefined) {
      const folder = mkdtempSync(path.join(tmpdir(), 'headroom-'));
      this.file = openSync(path.join(folder, 'rows'), 'w+');
      // With its name gone, the file ends with the process, however that ends.
      rmSync(folder, { recursive: true });
    }
    const bytes = serialize(piece);
    writeFileSync(this.file, bytes);
    this.fileBytes += bytes.length;
    return { offset: this.fileBytes - bytes.length, bytes: bytes.length };
  }

  private survey(run: Batch): void {
    const times = timesOf(run);
    const { dictionary, codes } = run.columns.server as TextColumn;
    const sightings = dictionary.map((name) => {
      if (!this.servers.has(name)) this.servers.set(name, { first: Infinity, last: -Infinity, rows: 0, steps: [] });
      return this.servers.get(name)!;
    });
    for (let i = 0; i < run.length; i++) {
      const [time, seen] = [times[i]!, sightings[codes[i]!]!];
      if (seen.rows++ > 0 && time > seen.last && seen.steps.length < STEPS_KEPT) seen.steps.push(time - seen.last);
      if (time < seen.first) seen.first = time;
      if (time > seen.last) seen.last = time;
    }
  }
}
