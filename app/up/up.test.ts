import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { get } from 'node:https';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { selfSigned } from '../../execute/drivers.fixture.js';
import { freePort } from '../../execute/free-port.js';
import { hasRole, roles } from '../../knowledge/model/actor.js';
import { headroom as cli, program } from '../../testing/cli.js';
import { scratchFolder } from '../../testing/files.js';
import { startHeadroom } from '../../testing/headroom.js';
import { startProgram } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';

const site = 'services:\n  shop: { interval: 1s }\nservers:\n  web[1-2]: { service: shop }\n';
let headroom, issuer, identityServer;

beforeAll(async () => {
  const [port, identityPort] = [await freePort(), await freePort()];
  issuer = `http://127.0.0.1:${identityPort}`;
  const provider = new Provider(issuer, {
    clients: [
      { client_id: 'headroom', client_secret: 'secret', redirect_uris: [`http://127.0.0.1:${port}/auth/callback`] },
    ],
    claims: { openid: ['sub', 'groups'] },
    findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, groups: [id.split('-')[0]] }) }),
  });
  identityServer = createServer(provider.callback()).listen(identityPort, '127.0.0.1');
  const args = [
    '--oidc-issuer',
    issuer,
    '--oidc-client-id',
    'headroom',
    '--oidc-role',
    'sre=approver',
    '--oidc-scope',
    'openid',
  ];
  headroom = await startHeadroom({ 'site.yaml': site }, { port, args, env: { HEADROOM_OIDC_CLIENT_SECRET: 'secret' } });
});

afterAll(async () => {
  identityServer?.close();
  await headroom?.stop();
});

const bearer = (token) => ({ authorization: `Bearer ${token}` });
const makeToken = async (name, role) =>
  (await headroom.call('POST', '/api/v1/tokens', { name, roles: [role] })).json.token;

/** Follows redirects and keeps cookies, as a browser does. */
function newBrowser() {
  const cookies = new Map();
  return async function visit(url, init = {}) {
    const cookie = [...cookies].map((pair) => pair.join('=')).join('; ');
    const response = await fetch(url, { ...init, headers: { ...init.headers, cookie }, redirect: 'manual' });
    for (const header of response.headers.getSetCookie()) cookies.set(...header.split(';')[0].split(/=(.*)/, 2));
    const location = response.headers.get('location');
    return location && location !== '/' ? visit(new URL(location, url).href) : response;
  };
}

describe('access', () => {
  test('every route admits exactly the roles that it names', async () => {
    const { paths } = await headroom.get('/api/v1/openapi.json');
    const routes = Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, { 'x-role': role }]) => ({ method: method.toUpperCase(), path, role })),
    );
    const named = (role) =>
      routes.filter((route) => route.role === role).map(({ method, path }) => `${method} ${path}`);
    expect(named('anyone').sort()).toEqual([
      'GET /api/v1/session',
      'GET /auth/callback',
      'GET /auth/login',
      'GET /healthz',
      'GET /readyz',
      'POST /api/v1/session',
    ]);
    expect(named('signed-in')).toEqual(['DELETE /api/v1/session']);
    expect(named('ingest').filter((route) => !route.startsWith('POST '))).toEqual([]);

    const tokens = Object.fromEntries(
      await Promise.all(roles.map(async (role) => [role, await makeToken(`walk-${role}`, role)])),
    );
    for (const { method, path, role } of routes.filter(({ role }) => roles.includes(role))) {
      // A body that no route accepts, so that the walk changes nothing.
      const statusFor = async (token) =>
        (
          await headroom.call(
            method,
            path.replace(/\{\w+\}/g, 'none'),
            method === 'GET' ? undefined : '[',
            bearer(token),
          )
        ).status;
      expect(await statusFor('wrong'), `${method} ${path}`).toBe(401);
      for (const own of roles) {
        const status = await statusFor(tokens[own]);
        expect({ method, path, own, isRefused: status === 403, failed: status === 500 }).toEqual({
          method,
          path,
          own,
          isRefused: !hasRole({ roles: [own] }, role),
          failed: false,
        });
      }
    }
  });

  test('a session needs its CSRF token to change anything, and ends with its token', async () => {
    const token = await makeToken('for-session', 'admin');
    const visit = newBrowser();
    const post = (path, body, headers) =>
      visit(headroom.url + path, {
        method: 'POST',
        body: JSON.stringify(body),
        headers: { 'content-type': 'application/json', ...headers },
      });
    expect((await post('/api/v1/session', { token }, { 'content-type': 'text/plain' })).status).toBe(400);
    const signedIn = await post('/api/v1/session', { token });
    expect(signedIn.headers.get('set-cookie')).toMatch(/HttpOnly; SameSite=Lax/);

    const body = { name: 'made-in-session', roles: ['viewer'] };
    expect((await post('/api/v1/tokens', body)).status).toBe(403);
    expect((await post('/api/v1/tokens', body, { 'x-csrf-token': (await signedIn.json()).csrfToken })).status).toBe(
      201,
    );
    expect((await headroom.cli(['token', 'revoke', 'for-session'])).exitCode).toBe(0);
    expect((await visit(`${headroom.url}/api/v1/tokens`)).status).toBe(401);
    expect((await headroom.call('GET', '/api/v1/tokens', undefined, bearer(token))).status).toBe(401);
  });

  test('the store holds no token, only its hash', async () => {
    const { stdout: token } = await headroom.cli([
      'token',
      'create',
      'from-cli',
      '--role',
      'viewer',
      '--expires',
      '1h',
    ]);
    expect((await headroom.call('GET', '/api/v1/findings', undefined, bearer(token))).status).toBe(200);
    const stored = ['headroom.db', 'headroom.db-wal']
      .map((file) => readFileSync(path.join(headroom.data, file), 'latin1'))
      .join();
    expect([stored.includes('from-cli'), stored.includes(token), stored.includes(headroom.token)]).toEqual([
      true,
      false,
      false,
    ]);
  });

  test.each([
    ['sre-one', { name: 'oidc:sre-one', roles: ['approver'] }],
    ['sales-one', null],
  ])('single sign-on gives %s the roles of their groups', async (login, actor) => {
    const visit = newBrowser();
    let page = await visit(`${headroom.url}/auth/login`);
    while (page.url.startsWith(issuer)) {
      const [, prompt] = /name="prompt" value="(\w+)"/.exec(await page.text());
      page = await visit(page.url, { method: 'POST', body: new URLSearchParams({ prompt, login, password: 'any' }) });
    }
    expect(page.status).toBe(actor ? 302 : 403);
    expect((await (await visit(`${headroom.url}/api/v1/session`)).json()).actor).toEqual(actor);
  });

  test('the console is served under a policy that allows only its own scripts', async () => {
    const policy = (await fetch(`${headroom.url}/sign-in`)).headers.get('content-security-policy');
    expect(policy).toContain("default-src 'self'");
    expect(policy).not.toContain('unsafe');
  });

  test('the audit trail exports text that a spreadsheet will not run', async () => {
    await headroom.call('PUT', '/api/v1/freeze', { reason: '=1+1' });
    await headroom.call('DELETE', '/api/v1/freeze', {});
    expect((await headroom.call('GET', '/api/v1/audit/export')).text).toContain(",'=1+1,");
  });
});

test('a bad edit leaves the last good site running and says what is wrong; a good one takes effect', async () => {
  const siteHealth = async () => (await headroom.get('/api/v1/health')).site;
  const before = await siteHealth();
  writeFileSync(path.join(headroom.site, 'site.yaml'), site.replace('interval', 'intervl'));
  expect(await waitFor('the fault', async () => (await siteHealth()).fault)).toContain(
    'site.yaml:2:11: unknown key "intervl"',
  );
  expect((await siteHealth()).revision).toBe(before.revision);

  writeFileSync(path.join(headroom.site, 'site.yaml'), site.replace('1-2', '1-3'));
  await waitFor('the reload', async () => (await siteHealth()).revision !== before.revision);
  expect((await siteHealth()).fault).toBeNull();
  expect((await headroom.get('/api/v1/audit?action=site.loaded')).items).toHaveLength(2);
});

describe('a start that cannot work gives one message', () => {
  const failureOf = async ({ folder = headroom.site, data = scratchFolder(), port = 0, env = {} }) => {
    const { exitCode, stderr } = await cli(['up', folder, '--data', data, '--port', String(port)], { env });
    expect({ exitCode, lines: stderr.split('\n').length }, stderr).toEqual({ exitCode: 1, lines: 1 });
    return stderr;
  };

  test('a port in use', async () => {
    const busy = createServer().listen(0, '127.0.0.1');
    await once(busy, 'listening');
    const { port } = busy.address();
    expect(await failureOf({ port }).finally(() => busy.close())).toContain(`Port ${port} is in use`);
  });
  test('a data folder in use', async () =>
    expect(await failureOf({ data: headroom.data })).toContain('in use by another Headroom'));
  test('a bad site', async () =>
    expect(await failureOf({ folder: scratchFolder({ 'a.yaml': 'mod: live' }) })).toContain(
      'a.yaml:1:1: unknown key "mod"',
    ));
  test('an unreachable Temporal', async () => {
    const address = `127.0.0.1:${await freePort()}`;
    expect(await failureOf({ env: { TEMPORAL_ADDRESS: address } })).toContain(address);
  });
});

test('acknowledged rows survive kill -9 once each, and a backup of them restores frozen, here behind TLS', async () => {
  const rows = Array.from({ length: 5 }, (_, memory) => ({
    time: new Date(Date.now() - 5 + memory).toISOString(),
    server: 'web1',
    memory,
  }));
  const send = async () =>
    expect((await headroom.send('samples', rows, { 'idempotency-key': 'once' })).status).toBeLessThan(300);
  await send();
  await headroom.crashAndRestart();
  await send();
  const lines = rows.map((row) => `${JSON.stringify(row)}\n`).join('');
  expect((await headroom.call('GET', '/api/v1/streams/samples')).text).toBe(lines);

  const [backup, data] = [path.join(scratchFolder(), 'copy'), scratchFolder()];
  expect((await cli(['backup', backup, '--data', headroom.data])).exitCode).toBe(0);
  expect((await cli(['restore', backup, '--data', scratchFolder({ 'headroom.db': '' })])).stderr).toContain(
    'holds data already',
  );
  expect((await cli(['restore', path.join(headroom.site, 'site.yaml'), '--data', data])).stderr).toContain(
    'not a whole Headroom backup',
  );
  expect((await cli(['restore', backup, '--data', data])).exitCode).toBe(0);

  const { file, cert, key } = selfSigned();
  const port = await freePort();
  const tls = ['--tls-cert', file, '--tls-key', path.join(scratchFolder({ key }), 'key')];
  const restored = startProgram(process.execPath, [
    program,
    'up',
    headroom.site,
    '--data',
    data,
    '--port',
    String(port),
    ...tls,
  ]);
  const read = async (path) => {
    const [response] = await once(
      get({ host: '127.0.0.1', port, path, ca: cert, headers: bearer(headroom.token) }),
      'response',
    );
    return text(response);
  };
  try {
    await waitFor('the restored Headroom', async () => (await read('/readyz')).includes('"ready"'));
    expect(await read('/api/v1/streams/samples')).toBe(lines);
    expect(await read('/api/v1/controls')).toContain('Restored from a backup');
  } finally {
    await restored.stop();
  }
});
