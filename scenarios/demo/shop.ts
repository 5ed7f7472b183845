// One server of the demo's shop. Each request takes real CPU time, and once told to, each one leaks.
import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { CPU_MS_A_REQUEST, RESIDENT_MB } from './figures.js';

const LEAK_BYTES_A_REQUEST = 128_000;
/** The demo must never trouble the machine it runs on. */
const MOST_LEAKED_BYTES = 700_000_000;

const server = process.env.SERVER!;
const cache = Buffer.alloc(Math.max(32_768, RESIDENT_MB * 1e6 - process.memoryUsage.rss()), server);
const catalogue = cache.subarray(0, 32_768);
const leaked: Buffer[] = [];
let isLeaking = false;
let answered = 0;

const cpuMs = (): number => {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
};

// Working up to a running total makes a request cost the same on a fast machine and a slow one.
let cpuMsDue = 0;
function work(): string {
  cpuMsDue = Math.max(cpuMsDue, cpuMs() - 10 * CPU_MS_A_REQUEST) + CPU_MS_A_REQUEST;
  const hash = createHash('sha256');
  while (cpuMs() < cpuMsDue) hash.update(catalogue);
  return hash.digest('hex');
}

function sell(): string {
  const receipt = work();
  if (isLeaking && leaked.length * LEAK_BYTES_A_REQUEST < MOST_LEAKED_BYTES)
    leaked.push(Buffer.alloc(LEAK_BYTES_A_REQUEST, receipt));
  answered++;
  return `${server} ${receipt}\n`;
}

const pages: Record<string, () => string> = {
  'GET /': sell,
  'GET /ready': () => 'ready\n',
  'GET /metrics': () => `# TYPE http_requests_total counter\nhttp_requests_total ${answered}\n`,
  'GET /leak': () => String(isLeaking),
  'POST /leak': () => String((isLeaking = true)),
};

const http = createServer((request, response) => {
  const page = pages[`${request.method} ${request.url}`];
  response.writeHead(page ? 200 : 404, { 'Content-Type': 'text/plain' }).end(page?.());
});
// The balancer closes idle connections, so that none is closed under a request.
http.keepAliveTimeout = 0;
http.listen(Number(process.env.PORT), '127.0.0.1');
