import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { Call } from '../route.js';

/** For a large answer that a page asks for again and again: sends it compressed, where the caller takes that. */
export async function packed<Answer>(
  { request, response }: Pick<Call, 'request' | 'response'>,
  answer: Answer,
): Promise<Answer | undefined> {
  response.vary('Accept-Encoding');
  if (!request.acceptsEncodings('gzip')) return answer;
  const body = await promisify(gzip)(JSON.stringify(answer), { level: 3 });
  response.type('json').set('Content-Encoding', 'gzip').send(body);
  return undefined;
}
