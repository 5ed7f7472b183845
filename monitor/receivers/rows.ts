import { setImmediate as nextTurn } from 'node:timers/promises';
import { concatBatches, isText, type Batch } from '../../analyze/cql/batch.js';
import { inputStreams, type InputStream } from '../../knowledge/model/streams.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { streamColumns, type WantedColumn } from '../files/columns.js';
import { mapColumns } from '../files/mappings.js';
import { PieceReader } from '../files/piece-reader.js';
import { tooLarge } from './body.js';

export const MAX_ROWS = 500_000;
const MAX_KEYS = 100_000;
const MAX_KEY_LENGTH = 256;
const SLICE_BYTES = 2 ** 20;

const columnsOf = new Map(
  (Object.keys(inputStreams) as InputStream[]).map((stream) => [stream, streamColumns(stream)]),
);

/**
 * A posted CSV or JSON Lines body as one batch, or an error and nothing. `refused` values were read as NULL.
 * A stream that the site declares is given by its columns.
 */
export async function readPostedRows(
  stream: InputStream | readonly WantedColumn[],
  body: Buffer,
  mappings: readonly string[],
): Promise<{ batch: Batch; refused: number }> {
  const wanted = typeof stream === 'string' ? columnsOf.get(stream)! : stream;
  const reader = new PieceReader(mapColumns(wanted, mappings), 'body');
  const batches: Batch[] = [];
  for (let at = 0, rows = 0; at < body.length; at += SLICE_BYTES) {
    // Other requests get their turn while a large one is read.
    if (at > 0) await nextTurn();
    const batch = reader.read(body.subarray(at, at + SLICE_BYTES), at + SLICE_BYTES >= body.length);
    if (!batch) continue;
    if ((rows += batch.length) > MAX_ROWS) throw tooLarge(`The body has over ${MAX_ROWS} rows`);
    batches.push(batch);
  }
  const { refused } = reader;
  const batch = batches.length === 1 ? batches[0]! : concatBatches(batches);
  if (typeof stream !== 'string') return { batch, refused };
  const { key } = inputStreams[stream];
  const keys = batch.columns[key];
  const names = keys && isText(keys) ? keys.dictionary : [];
  if (names.length > MAX_KEYS) throw tooLarge(`The body has over ${MAX_KEYS} different values of ${key}`);
  if (names.some((name) => name.length > MAX_KEY_LENGTH)) {
    throw new UserError(`A ${key} has over ${MAX_KEY_LENGTH} characters; shorten it.`);
  }
  return { batch, refused };
}
