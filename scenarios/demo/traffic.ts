// The demo's balancer and its shoppers, in a process of their own, with a control port.
import { createServer, type IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import { balance, stateOf, type Backend } from './balancer.js';
import { FIRST_SERVERS } from './figures.js';
import { Load } from './load.js';
import type { DemoPorts } from './site.js';

export interface TrafficReport {
  readonly requests_per_second: number;
  readonly sent: number;
  readonly failed: number;
  readonly servers: readonly {
    readonly name: string;
    readonly state: ReturnType<typeof stateOf>;
    readonly answered: number;
  }[];
}

const ports: DemoPorts = JSON.parse(process.argv[2]!);
const backends = Object.entries(ports.servers).map(([name, port]): Backend => ({
  name,
  port,
  isJoined: FIRST_SERVERS.includes(name),
  active: 0,
  answered: 0,
}));
const load = new Load(ports.shop);

async function control(request: IncomingMessage): Promise<object | undefined> {
  const change =
    request.method === 'PUT' ? ((await json(request)) as { state?: string; requests_per_second?: number }) : {};
  if (request.url === '/traffic') {
    load.target = change.requests_per_second ?? load.target;
    const servers = backends.map((backend) => ({
      name: backend.name,
      state: stateOf(backend),
      answered: backend.answered,
    }));
    return {
      requests_per_second: Math.round(load.perSecond),
      sent: load.sent,
      failed: load.failed,
      servers,
    } satisfies TrafficReport;
  }
  const backend = backends.find(({ name }) => request.url === `/servers/${name}`);
  if (backend && change.state) backend.isJoined = change.state === 'joined';
  return backend && { state: stateOf(backend), active: backend.active };
}

const front = createServer(balance(backends)).listen(ports.shop, '127.0.0.1');
front.keepAliveTimeout = 0;
createServer(async (request, response) => {
  const answer = await control(request).catch(() => undefined);
  response.writeHead(answer ? 200 : 404, { 'Content-Type': 'application/json' }).end(JSON.stringify(answer ?? {}));
}).listen(ports.control, '127.0.0.1');
