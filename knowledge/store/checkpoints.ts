import { DefaultDeserializer, DefaultSerializer } from 'node:v8';
import { compressSync, uncompressSync } from 'snappy';
import type { Database } from './database.js';

// A checkpoint is mostly a few large arrays of doubles. They are stored in pieces, straight from where they lie, since
// serializing them would take several times their size in memory.

const PIECE_BYTES = 2 ** 20;
const LARGE_LENGTH = 8192;

const tables = (db: Database) =>
  db.$extendTables<{ checkpoints: { reader: string; piece: number; data: Uint8Array } }>();

declare module 'v8' {
  interface Serializer {
    _writeHostObject(object: object): void;
  }
  interface Deserializer {
    _readHostObject(): object;
  }
}

const bytesOf = ({ buffer, byteOffset, byteLength }: Float64Array): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);

/** Writes only the length of each large array. */
class OutlineWriter extends DefaultSerializer {
  readonly large: Float64Array[] = [];

  override _writeHostObject(view: object): void {
    const isLarge = view instanceof Float64Array && view.length >= LARGE_LENGTH;
    this.writeUint32(isLarge ? view.length : 0);
    if (isLarge) this.large.push(view);
    else super._writeHostObject(view);
  }
}

/** Leaves the large arrays to be filled. */
class OutlineReader extends DefaultDeserializer {
  readonly large: Float64Array[] = [];

  override _readHostObject(): object {
    const length = this.readUint32();
    // A copy, since a view would keep the whole outline alive, and each clone of it would copy all of that.
    if (length === 0) return Uint8Array.prototype.slice.call(super._readHostObject());
    this.large.push(new Float64Array(length));
    return this.large.at(-1)!;
  }
}

function* piecesOf(arrays: readonly Float64Array[]): Generator<Uint8Array> {
  for (const bytes of arrays.map(bytesOf))
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) yield bytes.subarray(at, at + PIECE_BYTES);
}

/** Call it in a transaction, and leave `value` unchanged until it returns. */
export async function saveCheckpoint(db: Database, reader: string, value: unknown): Promise<void> {
  const writer = new OutlineWriter();
  writer.writeHeader();
  writer.writeValue(value);
  await removeCheckpoint(db, reader);
  let piece = 0;
  const insert = (data: Uint8Array): Promise<unknown> =>
    tables(db).insertInto('checkpoints').values({ reader, piece: piece++, data }).execute();
  await insert(writer.releaseBuffer());
  for (const bytes of piecesOf(writer.large)) await insert(compressSync(bytes));
}

export async function readCheckpoint<Value>(db: Database, reader: string): Promise<Value | undefined> {
  // One statement, so that the pieces are all of one checkpoint.
  const [outline, ...stored] = await tables(db)
    .selectFrom('checkpoints')
    .select('data')
    .where('reader', '=', reader)
    .orderBy('piece')
    .execute();
  if (!outline) return undefined;
  const outlineReader = new OutlineReader(outline.data);
  outlineReader.readHeader();
  const value = outlineReader.readValue() as Value;
  [...piecesOf(outlineReader.large)].forEach((piece, index) =>
    piece.set(uncompressSync(stored[index]!.data) as Buffer),
  );
  return value;
}

export async function removeCheckpoint(db: Database, reader: string): Promise<void> {
  await tables(db).deleteFrom('checkpoints').where('reader', '=', reader).execute();
}
