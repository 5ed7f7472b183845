import http from 'node:http';
import { formatBytes, formatDuration } from '../knowledge/model/format.js';

export interface HttpRequest {
  readonly headers?: Readonly<Record<string, string>>;
  /** With a body the request is a POST. */
  readonly body?: string;
  readonly timeoutMs: number;
  readonly maxBytes: number;
  readonly signal?: AbortSignal;
}

export interface HttpReply {
  readonly status: number;
  readonly text: string;
}

/** One bounded exchange, with no redirects. `fetch` would add a quarter to the agent's memory. */
export async function exchange(
  url: URL,
  { headers, body, timeoutMs, maxBytes, signal }: HttpRequest,
): Promise<HttpReply> {
  const client = url.protocol === 'https:' ? await import('node:https') : http;
  const request = client.request(url, { method: body === undefined ? 'GET' : 'POST', headers, signal });
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise<HttpReply>((resolve, reject) => {
      const fail = (error: Error): void => {
        reject(error);
        request.destroy();
      };
      timer = setTimeout(() => fail(new Error(`no answer within ${formatDuration(timeoutMs)}`)), timeoutMs);
      request.on('error', (error: NodeJS.ErrnoException) => reject(error.message ? error : new Error(error.code)));
      request.on('response', (response) => {
        const chunks: Buffer[] = [];
        let size = 0;
        response.on('error', reject);
        response.on('data', (chunk: Buffer) => {
          if ((size += chunk.length) > maxBytes) fail(new Error(`the answer is over ${formatBytes(maxBytes)}`));
          else chunks.push(chunk);
        });
        response.on('end', () => resolve({ status: response.statusCode!, text: Buffer.concat(chunks).toString() }));
      });
      request.end(body);
    });
  } finally {
    clearTimeout(timer);
  }
}
