import { randomBytes } from 'node:crypto';
import { freePort } from '../execute/free-port.js';
import { headroom, program } from './cli.js';
import { scratchFolder } from './files.js';
import { startProgram } from './programs.js';
import { waitFor } from './wait.js';

/** A real `headroom up` on loopback. `site` is a folder, or files by name. Call `stop()` when done. */
export async function startHeadroom(site, { args = [], env = {}, data = scratchFolder(), port = undefined } = {}) {
  const folder = typeof site === 'string' ? site : scratchFolder(site);
  const token = env.HEADROOM_ADMIN_TOKEN ?? randomBytes(24).toString('hex');
  port ??= await freePort();
  const url = `http://127.0.0.1:${port}`;
  let running;

  const self = {
    url,
    token,
    data,
    site: folder,
    output: () => running.output(),
    pid: () => running.child.pid,
    stop: (signal = 'SIGTERM') => running.stop(signal),

    async start() {
      running = startProgram(
        process.execPath,
        [program, 'up', folder, '--data', data, '--port', String(port), ...args],
        {
          env: { ...process.env, HEADROOM_ADMIN_TOKEN: token, ...env },
        },
      );
      await waitFor(
        'Headroom to be ready',
        async () => running.child.exitCode !== null || (await fetch(`${url}/readyz`)).ok,
        120_000,
      );
      if (running.child.exitCode !== null) throw new Error(`headroom up ended: ${running.output()}`);
    },

    async crashAndRestart() {
      await running.stop('SIGKILL');
      await self.start();
    },

    /** `{ status, headers, text, json }`. An object is sent as JSON, and text or bytes as they are. */
    async call(method, path, body = undefined, headers = {}) {
      const isJson = body !== undefined && typeof body !== 'string' && !(body instanceof Uint8Array);
      const response = await fetch(url + path, {
        method,
        headers: {
          authorization: `Bearer ${token}`,
          ...(isJson && { 'content-type': 'application/json' }),
          ...headers,
        },
        body: isJson ? JSON.stringify(body) : body,
        redirect: 'manual',
      });
      const text = await response.text();
      const json = /[/+]json/.test(response.headers.get('content-type')) ? JSON.parse(text) : undefined;
      return { status: response.status, headers: response.headers, text, json };
    },

    get: async (path) => (await self.call('GET', path)).json,

    send: (stream, rows, headers = {}) =>
      self.call('POST', `/api/v1/streams/${stream}`, rows.map((row) => JSON.stringify(row)).join('\n'), {
        'content-type': 'application/x-ndjson',
        ...headers,
      }),

    cli: (cliArgs, cliEnv = {}) => headroom(cliArgs, { env: { HEADROOM_URL: url, HEADROOM_TOKEN: token, ...cliEnv } }),
  };
  await self.start();
  return self;
}
