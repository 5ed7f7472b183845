import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { firstCause } from '../../execute/transport/socket.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { Page } from '../api/route.js';
import { isHttpUrl } from './options.js';

const SILENCE_MS = 300_000;

type Query = Readonly<Record<string, string | number | boolean | undefined>>;

/** Calls a running Headroom. A refusal becomes a `UserError` with the server's words. */
export class Client {
  private readonly url: string;

  constructor({ url }: { readonly url: string }) {
    if (!isHttpUrl(url)) throw new UserError(`"${url}" is not a URL; write it like http://127.0.0.1:7700.`);
    this.url = url.replace(/\/+$/, '');
  }

  async get<Result>(path: string, query: Query = {}): Promise<Result> {
    return json(await this.request('GET', path, { query })) as Promise<Result>;
  }

  /** Every item of a list, page after page, up to `most`. */
  async list<Item>(path: string, query: Query = {}, most = Infinity): Promise<Item[]> {
    const items: Item[] = [];
    for (let after: string | null | undefined; after !== null && items.length < most;) {
      const page: Page<Item> = await this.get(path, { ...query, after, limit: Math.min(1000, most - items.length) });
      items.push(...page.items);
      after = page.next;
    }
    return items;
  }

  /** The one id that begins with this. A few digits could be a slip that still names something, so it takes four. */
  async fullId(what: 'plan' | 'finding' | 'incident', given: string): Promise<string> {
    if (!/^[\da-f]{4,19}$/.test(given)) return given;
    const found = await this.list<{ id: string }>(`/api/v1/${what}s`, { id_prefix: given }, 3);
    if (found.length <= 1) return found[0]?.id ?? given;
    const among = found.map(({ id }) => id).join(', ');
    throw new UserError(`The ids of several ${what}s begin with ${given}, such as ${among}; give more of it.`);
  }

  async send<Result>(method: string, path: string, body: object = {}, query?: Query): Promise<Result> {
    const response = await this.request(method, path, { body, query });
    return (response.statusCode === 204 ? void response.resume() : await json(response)) as Result;
  }

  async request(
    method: string,
    path: string,
    { query = {}, body }: { query?: Query; body?: object },
  ): Promise<IncomingMessage> {
    const token = process.env.HEADROOM_TOKEN || process.env.HEADROOM_ADMIN_TOKEN;
    if (!token) throw new UserError('No token is set; put one in HEADROOM_TOKEN.');
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value));
    const content = body === undefined ? '' : JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${token.trim()}`,
      'content-type': 'application/json',
      'content-length': Buffer.byteLength(content),
    };
    // Loading `fetch` would take as long as all the rest of a command.
    const { request } = await (url.protocol === 'https:' ? import('node:https') : import('node:http'));
    const outgoing = request(url, { method, headers, timeout: SILENCE_MS }).on('error', () => {});
    outgoing.on('timeout', () => outgoing.destroy(new Error('it has fallen silent')));
    const [response] = (await once(outgoing.end(content), 'response').catch((error: unknown) => {
      const cause = firstCause(error).message;
      throw new UserError(
        `Headroom does not answer at ${this.url} (${cause}); start it, or give --url.`,
        'unavailable',
      );
    })) as [IncomingMessage];
    const { statusCode = 0, statusMessage } = response;
    if (statusCode < 300) return response;
    const problem = (await json(response).catch(() => ({}))) as { detail?: string };
    // A proxy answers so while Headroom restarts, and so does Headroom when it is overloaded.
    const kind = statusCode >= 502 && statusCode <= 504 ? 'unavailable' : 'invalid';
    throw new UserError(problem.detail ?? `${this.url} answered ${statusCode} ${statusMessage}.`, kind);
  }
}
