import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { freePort } from '../../execute/free-port.js';
import { builtFile } from '../../knowledge/model/built-file.js';
import { scratchFolder, usageOf } from '../headroom-process.js';

const { values } = parseArgs({ options: { seconds: { type: 'string', default: '120' } } });
const seconds = Number(values.seconds);
const WARM_MS = 25_000;

// One server stands in for both the application and Headroom: only the agents are measured.
const page = (): string =>
  Array.from({ length: 1000 }, (_, n) => `${n < 50 ? 'hits' : `other${n}`}_total{route="/r${n}"} ${Date.now()}\n`).join(
    '',
  );
let posts = 0;
const port = await freePort();
const server = createServer((request, response) => {
  if (request.method === 'POST') posts++;
  request.resume().on('end', () => response.end(request.method === 'GET' ? page() : '{}'));
}).listen(port, '127.0.0.1');
await once(server, 'listening');
const url = `http://127.0.0.1:${port}`;

const folder = scratchFolder({ pid: String(process.pid), 'app.log': '', 'access.log': '' });
const writing = setInterval(() => {
  appendFileSync(path.join(folder, 'app.log'), `${new Date().toISOString()} INFO an order was placed\n`);
  appendFileSync(path.join(folder, 'access.log'), '127.0.0.1 - - "GET /cart HTTP/1.1" 200 512 rt=0.012\n'.repeat(100));
}, 500);

const setups = {
  'the machine': [],
  'the machine, and an access log of 200 lines a second': ['--access-log', 'access.log'],
  'a process, an endpoint of 1,000 series, and a log of 2 lines a second': [
    '--pid-file',
    'pid',
    '--metrics',
    url,
    '--transactions',
    'hits_total',
    '--log',
    'app.log',
  ],
};
await Promise.all(
  Object.entries(setups).map(async ([name, args]) => {
    const command = [builtFile('app/main.js'), 'agent', '--url', url, '--buffer', scratchFolder(), ...args];
    const agent = spawn(process.execPath, command, {
      cwd: folder,
      env: { HEADROOM_TOKEN: 'unchecked' },
      stdio: 'ignore',
    });
    await sleep(WARM_MS);
    const before = usageOf(agent.pid!);
    await sleep(seconds * 1000);
    const { cpuSeconds, residentBytes } = usageOf(agent.pid!);
    console.log(
      `${name}: ${((100 * (cpuSeconds - before.cpuSeconds)) / seconds).toFixed(2)}% of a core, ${Math.round(residentBytes / 1e6)} MB`,
    );
    agent.kill();
    await once(agent, 'exit');
  }),
);
clearInterval(writing);
server.close();
console.log(`${posts} posts were received.`);
