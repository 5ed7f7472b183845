import type { IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import { gunzip, inflate } from 'node:zlib';
import { formatBytes } from '../../knowledge/model/format.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';

/** Before and after decompression. */
export const MAX_BODY_BYTES = 32_000_000;
/** Of all the bodies being received at once. */
const MAX_HELD_BYTES = 4 * MAX_BODY_BYTES;
let held = 0;

export const tooLarge = (what: string): UserError => new UserError(`${what}; send smaller batches.`, 'too-large');
const overLimit = (): UserError => tooLarge(`The body is over ${formatBytes(MAX_BODY_BYTES)} once decompressed`);

function receive(request: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const finish = (error?: Error): void => {
      request.off('data', take).off('end', finish).off('close', abandon);
      held -= size;
      if (error) reject(error);
      else resolve(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks));
    };
    const abandon = (): void => finish(new UserError('The connection closed before the whole body had come.'));
    const take = (chunk: Buffer): void => {
      chunks.push(chunk);
      size += chunk.length;
      held += chunk.length;
      if (size > MAX_BODY_BYTES) finish(overLimit());
      else if (held > MAX_HELD_BYTES)
        finish(new UserError('Too much is arriving at once. Send it again.', 'unavailable'));
    };
    if (request.destroyed) abandon();
    else if (Number(request.headers['content-length']) > MAX_BODY_BYTES) finish(overLimit());
    else request.on('data', take).on('end', finish).on('close', abandon);
  });
}

async function unsnappy(packed: Buffer): Promise<Buffer> {
  // The block begins with its length, which the library would allocate unchecked.
  let length = 0;
  for (let at = 0; at === 0 || (at < 5 && packed[at - 1]! > 127); at++) length += (packed[at]! & 127) * 128 ** at;
  if (length > MAX_BODY_BYTES) throw overLimit();
  return (await import('snappy')).uncompressSync(packed) as Buffer;
}

const decoders = new Map<string, (packed: Buffer) => Promise<Buffer>>([
  ['gzip', (packed) => promisify(gunzip)(packed, { maxOutputLength: MAX_BODY_BYTES })],
  ['deflate', (packed) => promisify(inflate)(packed, { maxOutputLength: MAX_BODY_BYTES })],
  ['snappy', unsnappy],
]);

let unpacking: Promise<unknown> = Promise.resolve();

/** A request's whole body, decompressed and within the limits. */
export async function readBody(request: IncomingMessage, usualEncoding = 'identity'): Promise<Buffer> {
  const encoding = request.headers['content-encoding']?.toLowerCase() ?? usualEncoding;
  const decode = decoders.get(encoding);
  if (!decode && encoding !== 'identity') {
    throw new UserError(`The Content-Encoding "${encoding}" is not supported; use gzip, deflate or snappy.`);
  }
  // A body that is whole before anyone has read from it is a small one. With no size, `read` gives only its first piece.
  const packed = request.complete
    ? ((request.read(request.readableLength) as Buffer | null) ?? Buffer.alloc(0))
    : await receive(request);
  if (!decode) return packed;
  try {
    // One at a time, so that many small bodies cannot all swell at once.
    const unpacked = unpacking.then(() => decode(packed));
    unpacking = unpacked.then(
      () => {},
      () => {},
    );
    return await unpacked;
  } catch (error) {
    if (error instanceof UserError) throw error;
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') throw overLimit();
    throw new UserError(`The body is not valid ${encoding}: ${messageOf(error)}.`);
  }
}
