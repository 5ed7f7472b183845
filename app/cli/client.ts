import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import type { Page } from '../api/route.js';
import { isHttpUrl } from './options.js';

type Query = Readonly<Record<string, string | number | boolean | undefined>>;

/** Calls a running Headroom. A refusal becomes a `UserError` with the server's words. */
export class Client {
  private readonly url: string;

  constructor({ url }: { readonly url: string }) {
    if (!isHttpUrl(url)) throw new UserError(`"${url}" is not a URL; write it like http://127.0.0.1:7700.`);
    this.url = url.replace(/\/+$/, '');
  }

  async get<Result>(path: string, query: Query = {}): Promise<Result> {
    return (await this.request('GET', path, { query })).json() as Promise<Result>;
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
  async fullId(what: 'plan' | 'finding', given: string): Promise<string> {
    if (!/^[\da-f]{4,19}$/.test(given)) return given;
    const found = await this.list<{ id: string }>(`/api/v1/${what}s`, { id_prefix: given }, 3);
    if (found.length <= 1) return found[0]?.id ?? given;
    const among = found.map(({ id }) => id).join(', ');
    throw new UserError(`The ids of several ${what}s begin with ${given}, such as ${among}; give more of it.`);
  }

  async send<Result>(method: 'POST' | 'PUT' | 'DELETE', path: string, body: object = {}): Promise<Result> {
    const response = await this.request(method, path, { body });
    return (response.status === 204 ? undefined : await response.json()) as Result;
  }

  async request(
    method: string,
    path: string,
    { query = {}, body }: { query?: Query; body?: object },
  ): Promise<Response> {
    const token = process.env.HEADROOM_TOKEN || process.env.HEADROOM_ADMIN_TOKEN;
    if (!token) throw new UserError('No token is set; put one in HEADROOM_TOKEN.');
    const url = new URL(this.url + path);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) url.searchParams.set(name, String(value));
    const headers = { authorization: `Bearer ${token.trim()}`, 'content-type': 'application/json' };
    const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) }).catch((error: Error) => {
      const cause = messageOf(error.cause ?? error);
      throw new UserError(
        `Headroom does not answer at ${this.url} (${cause}); start it, or give --url.`,
        'unavailable',
      );
    });
    if (response.ok) return response;
    const problem = (await response.json().catch(() => ({}))) as { detail?: string };
    throw new UserError(problem.detail ?? `${this.url} answered ${response.status} ${response.statusText}.`);
  }
}
