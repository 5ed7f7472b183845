import { existsSync } from 'node:fs';
import path from 'node:path';
import { inspect } from 'node:util';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { waitFor } from '../../testing/wait.js';
import { driversIn, failureOf, linesOf, shopOf, signal, standIn, target } from '../drivers.fixture.js';
import { freePort } from '../free-port.js';
import { startOf } from '../process/table.js';

const web1 = target('web1');
const PASSWORD = 'p@ss "word"/9';
afterEach(() => vi.unstubAllEnvs());

function runnerIn(folder = scratchFolder(), site = shopOf({}, { labels: { rack: 'a/1' } })) {
  const drivers = driversIn(folder, site);
  return (task, source, until = signal) =>
    drivers.run(task, { server: web1, key: 'step-1', values: source && { 'finding.source': source } }, until);
}

describe('a command', () => {
  test("runs in the site's folder, and knows its server and its key", async () => {
    const run = runnerIn(scratchFolder({ 'say.sh': '#!/bin/sh\necho "$@" $HEADROOM_SERVER $HEADROOM_KEY\n' }));
    const { output } = await run({ command: ['./say.sh', '{address}', '{labels.rack}', '{print}'] });
    expect(output).toBe('127.0.0.1 a/1 {print} web1 step-1');
  });

  test.each(['web1; touch marker', '`touch marker`', '$(touch marker)', '{{ 7*7 }}', '{server} $& *', "it's\na line"])(
    'gets %j as one literal argument',
    async (value) => {
      const folder = scratchFolder();
      const { output } = await runnerIn(folder)({ command: ['printf', '<%s>', '{finding.source}'] }, value);
      expect(output).toBe(`<${value}>`);
      expect(existsSync(path.join(folder, 'marker'))).toBe(false);
    },
  );

  test('is refused a value that would be an option, or part of a script', async () => {
    const refusal = (command, value) => failureOf(runnerIn()({ command }, value));
    expect((await refusal(['echo', '{finding.source}'], '-oProxyCommand=x')).message).toContain(
      'would be read as an option',
    );
    expect((await refusal(['env', 'sh', '-ec', 'echo {finding.source}'], 'a; echo b')).message).toContain(
      'part of a script',
    );
    expect(await refusal(['echo', '{finding.source}'], 'a\0b')).toMatchObject({ failure: 'refused' });
    expect(await runnerIn()({ command: ['echo', '--', '{finding.source}'] }, '-x')).toEqual({ output: '-- -x' });
  });

  test('that exits badly has failed, with what it said', async () => {
    expect(await failureOf(runnerIn()({ command: ['sh', '-c', 'echo 2 guests >&2; exit 3'] }))).toMatchObject({
      failure: 'failed',
      message: 'run for web1: sh exited with 3: 2 guests',
    });
  });

  test('that passes its time limit has an unknown outcome', async () => {
    expect(await failureOf(runnerIn()({ command: ['sleep', '60'], timeout: 100 }))).toMatchObject({
      failure: 'timeout',
      message: 'run for web1: no answer within 0.1 s',
    });
  });

  test('is ended, with its children, when the caller gives up', async () => {
    const [folder, caller] = [scratchFolder(), new AbortController()];
    const failure = failureOf(
      runnerIn(folder)({ command: ['sh', '-c', 'sleep 100 & echo $! >pid; wait'] }, undefined, caller.signal),
    );
    const pid = Number(await waitFor('the child', () => linesOf(folder, 'pid')[0]));
    caller.abort();
    expect(await failure).toBe(caller.signal.reason);
    await waitFor('the child to end', async () => !(await startOf(pid)), 30_000);
  });

  test('is done when it exits, and a daemon that it started lives on', async () => {
    const pid = Number((await runnerIn()({ command: ['sh', '-c', 'sleep 100 & echo $!'] })).output);
    expect(await startOf(pid)).toBeDefined();
    process.kill(pid);
  });

  test('that prints a flood keeps only the end', async () => {
    const { output } = await runnerIn()({ command: ['sh', '-c', 'head -c 20000000 /dev/zero; echo end'] });
    expect([output.length, output.slice(-3)]).toEqual([4000, 'end']);
  });
});

describe('a secret', () => {
  test('is in no output or error, however it is spelt or wherever the text is cut', async () => {
    const run = runnerIn(scratchFolder({ password: `${PASSWORD}\n` }));
    const say = (script) => run({ command: ['sh', '-c', script], env: { P: { file: 'password' } } });
    expect(await say('echo "$P"; printf %s "$P" | base64')).toEqual({
      output: expect.stringMatching(/^\[secret\]\n\[secret\]=*$/),
    });
    expect((await say('echo "$P"; head -c 3992 /dev/zero')).output).not.toContain('/9');
    const error = await failureOf(say('echo "bad login $P" >&2; exit 1'));
    expect(error.message).toBe('run for web1: sh exited with 1: bad login [secret]');
    expect(inspect(error, { showHidden: true })).not.toContain('word');
  });

  test("of another driver is not inherited, nor are Headroom's own", async () => {
    vi.stubEnv('BMC_LOGIN', PASSWORD).stubEnv('HEADROOM_ADMIN_TOKEN', 'admin-token');
    vi.stubEnv('TEMPORAL_API_KEY', 'temporal-key').stubEnv('OTHER_PASSWORD', 'not named by the site');
    const site = shopOf(
      {},
      { power: { driver: 'ipmi', host: '127.0.0.1', user: 'u', password: { env: 'BMC_LOGIN' } } },
    );
    const { output } = await runnerIn(
      scratchFolder(),
      site,
    )({ command: ['sh', '-c', 'echo "$BMC_LOGIN,$HEADROOM_ADMIN_TOKEN,$TEMPORAL_API_KEY,$OTHER_PASSWORD"'] });
    expect(output).toBe(',,,[secret]');
  });

  test('that a server says back is scrubbed', async () => {
    vi.stubEnv('API_LOGIN', PASSWORD);
    const { url } = await standIn(({ headers }) => [
      403,
      { got: headers['x-login'], query: encodeURIComponent(headers['x-login']) },
    ]);
    const error = await failureOf(runnerIn()({ http: url, headers: { 'X-Login': { env: 'API_LOGIN' } } }));
    expect(error.message).toContain('403: {"got":"[secret]","query":"[secret]"}');
  });

  test('that is not set is named', async () => {
    const error = await failureOf(runnerIn()({ command: ['true'], env: { P: { env: 'NOT_SET' } } }));
    expect(error).toMatchObject({ failure: 'refused', message: expect.stringContaining('NOT_SET is not set') });
  });
});

describe('a request', () => {
  test('keeps a value as data in its path and its body, and carries its key', async () => {
    const { url, requests } = await standIn(() => [200, 'done']);
    const value = '../x?a=1", "admin": "yes';
    const task = { http: `${url}/hosts/{finding.source}`, body: '{"host": "{finding.source}"}' };
    expect(await runnerIn()(task, value)).toEqual({ output: 'done' });
    expect(requests).toMatchObject([
      { method: 'POST', url: `/hosts/${encodeURIComponent(value)}`, headers: { 'idempotency-key': 'step-1' } },
    ]);
    expect(JSON.parse(requests[0].body)).toEqual({ host: value });
    expect(await failureOf(runnerIn()(task, '..'))).toMatchObject({ failure: 'refused' });
    expect(await failureOf(runnerIn()({ http: url, headers: { a: '{finding.source}' } }, 'x\r\nb: y'))).toMatchObject({
      failure: 'refused',
    });
  });

  test('is sent once; never sent, failed and unknown are told apart', async () => {
    const { url, requests } = await standIn((request) => (request.url === '/busy' ? [503] : undefined));
    const failure = async (http) => (await failureOf(runnerIn()({ http, method: 'POST' }))).failure;
    expect(await failure(`${url}/busy`)).toBe('failed');
    expect(await failure(`${url}/breaks-off`)).toBe('timeout');
    expect(await failure(`http://127.0.0.1:${await freePort()}/`)).toBe('unavailable');
    expect(requests).toHaveLength(2);
  });

  test('follows a redirect only within its origin', async () => {
    const other = await standIn(() => [200]);
    const { url } = await standIn(
      (request) =>
        ({ '/a': [302, '', { location: '/b' }], '/b': [200, 'b'], '/c': [302, '', { location: other.url }] })[
          request.url
        ],
    );
    expect(await runnerIn()({ http: `${url}/a` })).toEqual({ output: 'b' });
    expect(await failureOf(runnerIn()({ http: `${url}/c` }))).toMatchObject({ failure: 'failed' });
    expect(other.requests).toEqual([]);
  });
});

test('readiness is an answer with a reason, for HTTP, TCP and commands', async () => {
  const { port } = await standIn(({ url }) => (url === '/ready' ? [200] : [503, 'warming']));
  const readiness = (ready) => driversIn(scratchFolder(), shopOf({ ready })).readiness(web1, signal);
  for (const ready of [
    undefined,
    { http: `http://{address}:${port}/ready` },
    { tcp: `{address}:${port}` },
    { command: ['true'] },
  ]) {
    expect(await readiness(ready)).toEqual({ ready: true });
  }
  expect(await readiness({ http: `http://{address}:${port}/` })).toEqual({
    ready: false,
    reason: expect.stringContaining('503: warming'),
  });
  expect(await readiness({ tcp: `{address}:${await freePort()}` })).toEqual({
    ready: false,
    reason: expect.stringContaining('ECONNREFUSED'),
  });
});

test('the heartbeat is pinged, but not by a probe', async () => {
  const { url, requests } = await standIn(() => [200]);
  vi.stubEnv('HEARTBEAT_URL', `${url}/ping/1`);
  const drivers = driversIn(scratchFolder(), { heartbeat: { url: { env: 'HEARTBEAT_URL' } } });
  expect(await drivers.probe()).toMatchObject([{ subject: 'heartbeat', result: 'ok' }]);
  await drivers.heartbeat(signal);
  expect(requests).toMatchObject([{ method: 'GET', url: '/ping/1' }]);
});
