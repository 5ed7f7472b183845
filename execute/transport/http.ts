import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import http, { type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { isIP, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import tls from 'node:tls';
import { messageOf } from '../../knowledge/model/user-error.js';
import type { Secret } from '../../knowledge/site/secret.js';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import { firstCause, openSocket } from './socket.js';

export interface Trust {
  readonly ca?: string;
  readonly fingerprint?: string;
}

export interface Request extends Trust {
  readonly url: string;
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly json?: unknown;
  /** For a client library that has its own idea of credentials and TLS. */
  readonly options?: RequestOptions;
}

export interface Reply {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly text: string;
}

const MAX_REPLY_BYTES = 64_000_000;
const MAX_REDIRECTS = 5;
const MAX_TRIES = 3;
const MAX_WAIT_MS = 30_000;
const UNTRUSTED = /CERT|SELF_SIGNED|UNABLE_TO_(GET|VERIFY)/;

const plainFingerprint = (text: string): string => text.replace(/^sha-?256[:=/]|:/gi, '').toLowerCase();

function parseUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new DriverError('refused', `"${text}" is not a URL; write it like https://host/path`);
}

/** The certificate is checked before a byte of the request, with its credentials, is sent. */
async function connectTo(call: Call, address: string, { ca, fingerprint }: Trust): Promise<Socket> {
  const url = parseUrl(address);
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const isSecure = url.protocol === 'https:';
  const authorities = ca === undefined ? undefined : await readAuthorities(call, ca);
  const socket = await openSocket({ host, port: Number(url.port || (isSecure ? 443 : 80)) }, call.signal);
  if (!isSecure) return socket;

  const secure = tls.connect({
    socket,
    host,
    servername: isIP(host) ? undefined : host,
    ca: authorities,
    rejectUnauthorized: false,
  });
  await once(
    secure.on('error', () => {}),
    'secureConnect',
    { signal: call.signal },
  );
  const shown = secure.getPeerCertificate().fingerprint256 ?? 'none';
  const pinned = fingerprint === undefined ? undefined : plainFingerprint(call.fill.text(fingerprint));
  if (pinned === undefined ? secure.authorized : pinned === plainFingerprint(shown)) return secure;
  secure.destroy();
  const fault =
    pinned === undefined
      ? `is not trusted (${String(secure.authorizationError)}); give its authority as "ca", or pin it`
      : 'is not the pinned one';
  throw new DriverError('refused', `the certificate of ${url.host}, whose fingerprint is ${shown}, ${fault}`);
}

export async function readAuthorities(call: Call, file: string): Promise<Buffer> {
  return readFile(call.path(file)).catch((error: unknown) => {
    throw new DriverError('refused', `the "ca" file cannot be read: ${messageOf(error)}`);
  });
}

async function readReply(response: IncomingMessage): Promise<Reply> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) throw new DriverError('refused', `the reply passes ${MAX_REPLY_BYTES / 1e6} MB`);
    chunks.push(chunk);
  }
  return { status: response.statusCode!, headers: response.headers, text: Buffer.concat(chunks).toString() };
}

async function exchange(call: Call, request: Request): Promise<Reply> {
  const url = parseUrl(request.url);
  const body = request.json === undefined ? request.body : JSON.stringify(request.json);
  const headers = {
    'user-agent': 'headroom',
    ...(request.json !== undefined && { 'content-type': 'application/json' }),
    ...(body !== undefined && { 'content-length': Buffer.byteLength(body) }),
    ...request.options?.headers,
    ...request.headers,
  };
  const socket = request.options ? undefined : await connectTo(call, request.url, request);
  try {
    const outgoing = (url.protocol === 'https:' ? https : http).request(url, {
      ...(request.options ?? { createConnection: () => socket }),
      defaultPort: url.protocol === 'https:' ? 443 : 80,
      method: request.method ?? 'GET',
      headers,
      signal: call.signal,
    });
    const [response] = await once(outgoing.on('error', () => {}).end(body), 'response');
    return await readReply(response as IncomingMessage);
  } catch (error) {
    if (error instanceof DriverError) throw error;
    const { code = '', message, syscall } = firstCause(error);
    if (code === 'ERR_INVALID_CHAR' || UNTRUSTED.test(code)) throw new DriverError('refused', message);
    if (syscall === 'connect' || syscall === 'getaddrinfo') throw new DriverError('unavailable', message);
    throw new DriverError('timeout', `${url.host} broke off before it had answered: ${message}`);
  } finally {
    socket?.destroy();
  }
}

/** Sends one request. A read follows redirects, but only within its origin, so that credentials stay there. */
export async function send(call: Call, request: Request, redirects = 0): Promise<Reply> {
  const reply = await exchange(call, request);
  const { location } = reply.headers;
  const isRead = ['GET', 'HEAD'].includes(request.method ?? 'GET');
  if (!isRead || !location || reply.status < 300 || reply.status > 399 || redirects >= MAX_REDIRECTS) return reply;
  const next = new URL(location, request.url);
  return next.origin === new URL(request.url).origin
    ? send(call, { ...request, url: next.href }, redirects + 1)
    : reply;
}

export const isSuccess = ({ status }: Reply): boolean => status >= 200 && status < 300;
const isPassing = ({ status }: Reply): boolean => status === 408 || status === 429 || (status >= 500 && status !== 501);

export function statusError(request: Request, reply: Reply, said: string = reply.text): DriverError {
  const message = `${new URL(request.url).host} answered ${reply.status}${said.trim() && `: ${said.trim()}`}`;
  return new DriverError(isPassing(reply) ? 'unavailable' : 'refused', message);
}

function waitBefore(tries: number, { headers }: Reply): number {
  const asked = headers['retry-after'] ?? '';
  const wait = /^\d+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - Date.now();
  return Number.isNaN(wait) ? 250 * 2 ** tries : Math.max(0, wait);
}

/** For a request that is harmless twice: a busy server is asked again, after as long as it says. */
export async function sendPatiently(call: Call, request: Request): Promise<Reply> {
  for (let tries = 1; ; tries++) {
    const reply = await send(call, request);
    const wait = waitBefore(tries, reply);
    if (!isPassing(reply) || tries === MAX_TRIES || wait > MAX_WAIT_MS) return reply;
    await sleep(wait, undefined, { signal: call.signal });
  }
}

export async function deliver(call: Call, request: Request): Promise<Reply> {
  const reply = await sendPatiently(call, request);
  if (!isSuccess(reply)) throw statusError(request, reply);
  return reply;
}

export function jsonOf<T>(request: Request, reply: Reply): T {
  try {
    return JSON.parse(reply.text.replace(/^\uFEFF/, '')) as T;
  } catch {
    throw new DriverError('refused', `${new URL(request.url).host} did not answer with JSON; check the URL`);
  }
}

export async function urlFrom(call: Call, setting: string | Secret): Promise<string> {
  return typeof setting === 'string' ? call.fill.url(setting) : (await call.secrets.read(setting)).trim();
}

export async function headersFrom(
  call: Call,
  settings: Readonly<Record<string, string | Secret>> = {},
): Promise<Record<string, string>> {
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(settings)) {
    headers[name.toLowerCase()] = typeof value === 'string' ? call.fill.text(value) : await call.secrets.read(value);
  }
  return headers;
}

/** All that can be tried of a URL to which any request has an effect. */
export async function probeConnection(call: Call, url: string, trust: Trust = {}): Promise<string> {
  (await connectTo(call, url, trust)).destroy();
  return `connected to ${new URL(url).host}; nothing was sent`;
}
