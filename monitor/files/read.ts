import { open } from 'node:fs/promises';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { concatBatches, type Batch } from '../../analyze/cql/batch.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import type { WantedColumn } from './columns.js';
import { mapColumns } from './mappings.js';
import { PieceReader } from './piece-reader.js';

export { demandColumns, streamColumns, type WantedColumn } from './columns.js';

/** A path (`-` is standard input, and `.gz` is unpacked), or the bytes themselves. */
export type Source = string | Uint8Array | AsyncIterable<Uint8Array>;

export interface Progress {
  readonly rows: number;
  readonly bytes: number;
  readonly totalBytes?: number;
  /** Values that were NaN, infinite or impossible, and were read as NULL. */
  readonly refused: number;
}

export interface ReadOptions {
  /** The values of `--column`: `NAME=HEADER[:UNIT…]`, `NAME=*` or `NAME:=CONSTANT`. */
  readonly mappings?: readonly string[];
  /** What errors call a source that is not a path. */
  readonly name?: string;
  /** Also read the CSV columns that were not asked for, as text, under their own headers. */
  readonly keepOthers?: boolean;
  /** Called before each batch is yielded. */
  readonly onProgress?: (progress: Progress) => void;
}

const CHUNK_BYTES = 2 ** 20;
/** Enough to hold the header and the rows that show the file's style. */
const OPENING_BYTES = 2 ** 18;

interface Opened {
  readonly chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
  readonly totalBytes?: number;
}

async function openSource(source: Source): Promise<Opened> {
  if (source instanceof Uint8Array) return { chunks: [source], totalBytes: source.length };
  if (typeof source !== 'string') return { chunks: source };
  if (source === '-') return { chunks: process.stdin };
  const file = await open(source);
  const { size } = await file.stat();
  const stream = file.createReadStream({ highWaterMark: CHUNK_BYTES });
  if (!/\.gz$/i.test(source)) return { chunks: stream, totalBytes: size || undefined };
  return { chunks: pipeline(stream, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) };
}

/** Pieces large enough to work on, and then whatever is left. */
async function* pieces({ chunks }: Opened): AsyncGenerator<{ piece: Buffer; isLast: boolean }> {
  let held: Uint8Array[] = [];
  let size = 0;
  const joined = (): Buffer =>
    held.length === 1 ? Buffer.from(held[0]!.buffer, held[0]!.byteOffset, size) : Buffer.concat(held);
  for await (const chunk of chunks) {
    held.push(chunk);
    if ((size += chunk.length) < OPENING_BYTES) continue;
    yield { piece: joined(), isLast: false };
    held = [];
    size = 0;
  }
  yield { piece: joined(), isLast: true };
}

const systemFaults: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

/**
 * Reads CSV, JSON Lines or `sadf -d` output as batches, in the file's order and in flat memory.
 * An empty cell is NULL. The first bad row ends the reading with a `UserError` that gives its line.
 */
export async function* readBatches(
  source: Source,
  wanted: readonly WantedColumn[],
  { mappings = [], name = 'input', keepOthers = false, onProgress }: ReadOptions = {},
): AsyncGenerator<Batch> {
  const label = typeof source === 'string' && source !== '-' ? source : name;
  const reader = new PieceReader(mapColumns(wanted, mappings), label, keepOthers);
  let [rows, bytes] = [0, 0];
  try {
    const opened = await openSource(source);
    for await (const { piece, isLast } of pieces(opened)) {
      bytes += piece.length;
      const batch = reader.read(piece, isLast);
      if (!batch) continue;
      onProgress?.({ rows: (rows += batch.length), bytes, totalBytes: opened.totalBytes, refused: reader.refused });
      yield batch;
    }
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === undefined) throw error;
    throw new UserError(`${label} cannot be read: ${systemFaults[code] ?? messageOf(error)}.`);
  }
}

/** The whole of a source as one batch. */
export async function readAll(source: Source, wanted: readonly WantedColumn[], options?: ReadOptions): Promise<Batch> {
  const batches: Batch[] = [];
  for await (const batch of readBatches(source, wanted, options)) batches.push(batch);
  return batches.length === 1 ? batches[0]! : concatBatches(batches);
}
