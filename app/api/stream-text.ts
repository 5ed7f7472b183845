import { pipeline } from 'node:stream/promises';
import type { Response } from 'express';

/** Sends text as it is made, at the reader's pace. A fault before the first piece is still an ordinary refusal. */
export async function streamText(response: Response, type: string, pieces: AsyncGenerator<string>): Promise<void> {
  const first = await pieces.next();
  response.type(type).flushHeaders();
  if (!first.done) response.write(first.value);
  await pipeline(pieces, response);
}
