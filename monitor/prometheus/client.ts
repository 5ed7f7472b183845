import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import { readSecret } from '../../knowledge/site/secret.js';
import { exchange } from '../http.js';
import type { PrometheusConnection } from '../metrics/settings.js';

export interface RangeSeries {
  readonly metric: Readonly<Record<string, string>>;
  /** Seconds since the epoch, and the value as text. */
  readonly values: readonly (readonly [number, string])[];
}

export interface Span {
  readonly from: number;
  /** Included. */
  readonly to: number;
  readonly step: number;
}

const MAX_ANSWER_BYTES = 100_000_000;

function parsed(text: string): { status?: string; error?: string; data?: { result?: RangeSeries[] } } | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Asks any server that has Prometheus's query API. */
export class PrometheusClient {
  constructor(
    private readonly connection: PrometheusConnection,
    private readonly siteRoot: string,
    private readonly limits: { readonly timeoutMs?: number; readonly signal?: AbortSignal } = {},
  ) {}

  async range(query: string, { from, to, step }: Span): Promise<readonly RangeSeries[]> {
    const url = new URL(this.connection.url);
    url.pathname = `${url.pathname.replace(/(\/api\/v1|\/graph)?\/?$/, '')}/api/v1/query_range`;
    const body = new URLSearchParams({
      query,
      start: `${from / 1000}`,
      end: `${to / 1000}`,
      step: `${step / 1000}`,
    }).toString();
    const request = {
      headers: await this.headers(),
      body,
      maxBytes: MAX_ANSWER_BYTES,
      timeoutMs: 120_000,
      ...this.limits,
    };
    const { status, text } = await exchange(url, request).catch((error: unknown) => {
      throw new UserError(`Prometheus at ${url.origin} cannot be reached: ${messageOf(error)}.`, 'unavailable');
    });
    const answer = parsed(text);
    if (answer?.status === 'success' && Array.isArray(answer.data?.result)) return answer.data.result;
    if (answer?.error) throw new UserError(`Prometheus refused ${query}: ${String(answer.error).slice(0, 500)}`);
    const advice =
      status === 401 || status === 403
        ? 'check its token or password'
        : 'check that this is the address of its query API';
    throw new UserError(`Prometheus at ${url.origin} answered ${status} with no result; ${advice}.`, 'unavailable');
  }

  private async headers(): Promise<Record<string, string>> {
    const { token, user, password, headers: own = {} } = this.connection;
    const headers: Record<string, string> = { 'content-type': 'application/x-www-form-urlencoded' };
    for (const [name, value] of Object.entries(own)) headers[name] = await readSecret(value, this.siteRoot);
    if (token) headers.authorization = `Bearer ${await readSecret(token, this.siteRoot)}`;
    if (user !== undefined) {
      headers.authorization = `Basic ${Buffer.from(`${user}:${await readSecret(password ?? '', this.siteRoot)}`).toString('base64')}`;
    }
    return headers;
  }
}
