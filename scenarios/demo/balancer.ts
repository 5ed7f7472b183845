import { Agent, request as httpRequest, type RequestListener } from 'node:http';

export interface Backend {
  readonly name: string;
  readonly port: number;
  isJoined: boolean;
  active: number;
  answered: number;
}

export const stateOf = ({ isJoined, active }: Backend): 'joined' | 'draining' | 'drained' =>
  isJoined ? 'joined' : active > 0 ? 'draining' : 'drained';

/** Round robin over the joined servers. It never retries, so a careless drain would show as a failed request. */
export function balance(backends: readonly Backend[]): RequestListener {
  const agent = new Agent({ keepAlive: true, timeout: 5000 });
  let turn = 0;
  return (request, response) => {
    const joined = backends.filter(({ isJoined }) => isJoined);
    const backend = joined[turn++ % joined.length];
    if (!backend) return void response.writeHead(503).end();
    backend.active++;
    response.once('close', () => backend.active--);
    const upstream = httpRequest({ host: '127.0.0.1', port: backend.port, agent }, (answer) => {
      backend.answered++;
      answer.on('error', () => response.destroy()).pipe(response.writeHead(answer.statusCode!));
    });
    upstream.on('error', () => (response.headersSent ? response.destroy() : response.writeHead(502).end())).end();
    request.resume();
  };
}
