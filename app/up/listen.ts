import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type RequestListener, type Server } from 'node:http';
import { createServer as createTlsServer, Server as TlsServer } from 'node:https';
import { isIPv6, type AddressInfo } from 'node:net';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import { messageClasses } from '../api/messages.js';
import { sendProblem } from '../api/problem.js';
import type { UpSettings } from './settings.js';

const CLOSING_MS = 3000;
/** Longer than a proxy's usual minute, so that it is the proxy that closes an idle connection. */
const KEEP_ALIVE_MS = 75_000;

export interface Listener {
  readonly url: string;
  /** Until this is called, requests are told to come back. */
  serve(handler: RequestListener): void;
  reloadCertificate(): void;
  close(): Promise<void>;
}

function withCertificate<T>(tls: NonNullable<UpSettings['tls']>, use: (pair: { cert: Buffer; key: Buffer }) => T): T {
  try {
    return use({ cert: readFileSync(tls.cert), key: readFileSync(tls.key) });
  } catch (error) {
    throw new UserError(`${tls.cert} and ${tls.key} are not a PEM certificate and its key: ${messageOf(error)}`);
  }
}

function refusal(error: NodeJS.ErrnoException, { host, port }: UpSettings): UserError {
  if (error.code === 'EADDRINUSE')
    return new UserError(`Port ${port} is in use; stop what listens on it, or give another --port.`, 'conflict');
  return new UserError(`Headroom cannot listen on ${host} port ${port} (${error.code}); check --host and --port.`);
}

const starting: RequestListener = (request, response) => {
  if (request.url === '/healthz')
    response.writeHead(200, { 'Content-Type': 'application/json' }).end('{"status":"alive"}');
  else sendProblem(response, 503, 'Headroom is starting.');
};

/** Takes the port first, so that a port in use is reported before anything else starts. */
export async function listen(settings: UpSettings): Promise<Listener> {
  const { tls, host, port } = settings;
  let handler = starting;
  const server: Server = tls
    ? withCertificate(tls, (pair) => createTlsServer({ ...pair, ...messageClasses }))
    : createServer(messageClasses);
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  server.on('request', (request, response) => {
    if (tls) response.setHeader('Strict-Transport-Security', 'max-age=31536000');
    handler(request, response);
  });
  await once(server.listen({ host, port, backlog: 4096 }), 'listening').catch((error: NodeJS.ErrnoException) => {
    throw refusal(error, settings);
  });

  const reachable = ['0.0.0.0', '::'].includes(host) ? '127.0.0.1' : host;
  return {
    url: `${tls ? 'https' : 'http'}://${isIPv6(reachable) ? `[${reachable}]` : reachable}:${(server.address() as AddressInfo).port}`,
    serve: (next) => void (handler = next),
    reloadCertificate() {
      if (tls && server instanceof TlsServer) withCertificate(tls, (pair) => server.setSecureContext(pair));
    },
    async close() {
      if (!server.listening) return;
      const force = setTimeout(() => server.closeAllConnections(), CLOSING_MS);
      const idle = setInterval(() => server.closeIdleConnections(), 50);
      await once(server.close(), 'close');
      clearTimeout(force);
      clearInterval(idle);
    },
  };
}
