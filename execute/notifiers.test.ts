import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { SMTPServer } from 'smtp-server';
import { describe, expect, onTestFinished, test } from 'vitest';
import { scratchFolder } from '../testing/files.js';
import { describeWith } from '../testing/programs.js';
import { notifierContract } from './contract.fixture.js';
import { driversIn, failureOf, selfSigned, signal, standIn } from './drivers.fixture.js';

const notice = { key: 'opened 1', topic: 'finding-1', severity: 'critical', title: 'Shop is short' };

function notifierIn(files, operators) {
  const drivers = driversIn(scratchFolder(files), { notifiers: operators && { operators } });
  return { drivers, send: (more) => drivers.notify('operators', { ...notice, ...more }, signal) };
}

async function overHttp(answer, settingsFor) {
  const { url, requests } = await standIn(answer);
  const bodies = () => requests.map(({ body }) => JSON.parse(body));
  return { ...notifierIn(...settingsFor(url)), requests, bodies, received: () => requests.map(({ body }) => body) };
}

describe('the log', () => {
  notifierContract(() => {
    const { drivers } = notifierIn({});
    return { drivers, received: () => drivers.logged.map((line) => JSON.stringify(line)) };
  });

  test('is only for operators', async () => {
    expect((await failureOf(notifierIn({}).drivers.notify('night', notice, signal))).message).toBe(
      'there is no notifier "night"',
    );
  });
});

describe('a webhook', () => {
  const key = Buffer.from('twenty-four bytes of key');
  const start = (answer = () => [204]) =>
    overHttp(answer, (url) => [
      { key: `whsec_${key.toString('base64')}` },
      { driver: 'webhook', url, secret: { file: 'key' } },
    ]);
  notifierContract(start);

  test('is signed as Standard Webhooks says, and a retry has the same id', async () => {
    const statuses = [503, 204, 204];
    const { send, requests } = await start(() => [statuses.shift(), '', { 'retry-after': '0' }]);
    await send();
    await send({ key: 'closed 1' });
    for (const { headers, body } of requests) {
      const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
      expect(headers['webhook-signature']).toBe(`v1,${createHmac('sha256', key).update(signed).digest('base64')}`);
    }
    const [first, retry, other] = requests.map(({ headers }) => headers['webhook-id']);
    expect([retry === first, other === first]).toEqual([true, false]);
  });
});

describe('Slack', () => {
  const path = '/services/T000/B000/a1b2c3d4e5f6g7h8';
  const slack = ({ method, body }) => (method === 'POST' && JSON.parse(body).text ? [200, 'ok'] : [400, 'no_text']);
  const start = (answer = slack) =>
    overHttp(answer, (url) => [{ url: url + path }, { driver: 'slack', url: { file: 'url' } }]);
  notifierContract(start);

  test("a log line's text calls nobody, and a long one is cut", async () => {
    const { send, bodies } = await start();
    await send({ text: '<!channel> <https://x|a> & *b*' });
    await send({ text: '😀'.repeat(30_000) });
    expect(bodies()[0]).toMatchObject({
      text: 'Critical: Shop is short\n&lt;!channel&gt; &lt;https://x|a&gt; &amp; *b*',
      mrkdwn: false,
    });
    expect(bodies()[1].text).toMatch(/^[^]{1000,4000}😀…$/u);
  });

  test('a rate limit is waited out, unless it is long', async () => {
    const times = [];
    const limited = await start(() =>
      times.push(Date.now()) === 1 ? [429, 'rate_limited', { 'retry-after': '1' }] : [200, 'ok'],
    );
    await limited.send();
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(990);
    const closed = await start(() => [429, 'rate_limited', { 'retry-after': '3600' }]);
    expect(await failureOf(closed.send())).toMatchObject({ failure: 'unavailable' });
  });

  test('a revoked URL is refused for good, and stays secret', async () => {
    const { send, requests } = await start(({ url }) => [404, `no_service at ${url}`]);
    expect(await failureOf(send())).toMatchObject({
      failure: 'refused',
      message: expect.stringMatching(/no_service at \/services\/T000\/B000\/\[secret\]$/),
    });
    expect(requests).toHaveLength(1);
  });
});

describe('PagerDuty', () => {
  // The rules of the Events API v2.
  function enqueue({ body }) {
    const { routing_key, event_action, dedup_key, payload } = JSON.parse(body);
    const isAlert =
      payload?.summary?.length <= 1024 &&
      payload.source &&
      ['critical', 'error', 'warning', 'info'].includes(payload.severity);
    const isValid =
      routing_key?.length === 32 &&
      dedup_key?.length <= 255 &&
      Buffer.byteLength(body) <= 512_000 &&
      (event_action === 'trigger' ? isAlert : event_action === 'resolve');
    return isValid
      ? [202, { status: 'success', dedup_key }]
      : [400, { status: 'invalid event', errors: [`Bad ${routing_key}`] }];
  }
  const start = (key = 'k'.repeat(32)) =>
    overHttp(enqueue, (url) => [{ key }, { driver: 'pagerduty', url, routing_key: { file: 'key' } }]);
  notifierContract(() => start());

  test('a recovery resolves the alert that its finding opened, however long the texts', async () => {
    const { send, bodies } = await start();
    const long = { topic: 't'.repeat(300), title: 'x'.repeat(2000), text: '\u0001'.repeat(600_000) };
    await send(long);
    await send({ ...long, key: 'closed 1', severity: 'resolved' });
    expect(bodies()).toMatchObject([
      { event_action: 'trigger' },
      { event_action: 'resolve', dedup_key: bodies()[0].dedup_key },
    ]);
  });

  test('an invalid event is not sent again', async () => {
    const { send, requests } = await start('a-short-key');
    expect(await failureOf(send())).toMatchObject({
      failure: 'refused',
      message: expect.stringContaining('Bad [secret]'),
    });
    expect(requests).toHaveLength(1);
  });
});

describeWith(['openssl'], 'mail', () => {
  let certificate;
  async function start(settings = {}, options = {}) {
    const { key, cert, file } = (certificate ??= selfSigned());
    const mails = [];
    const refusal = (responseCode) => Object.assign(new Error('No'), { responseCode });
    const server = new SMTPServer({
      key,
      cert,
      disableReverseLookup: true,
      closeTimeout: 1,
      onAuth: ({ username, password }, _, done) =>
        password === 'mail-password' ? done(null, { user: username }) : done(new Error(`Not ${password}`)),
      onRcptTo: ({ address }, _, done) =>
        done({ 'gone@example.com': refusal(550), 'full@example.com': refusal(452) }[address]),
      onData: async (stream, { secure, envelope }, done) =>
        done(null, String(mails.push({ raw: await text(stream), secure, to: envelope.rcptTo }))),
      ...options,
    }).on('error', () => {});
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close());
    const login = { user: 'headroom', password: { file: 'right' }, ca: file };
    const mail = {
      driver: 'mail',
      host: '127.0.0.1',
      port: server.server.address().port,
      from: 'headroom@example.com',
      to: 'ops@example.com',
      ...login,
      ...settings,
    };
    const received = () => mails.map(({ raw }) => decodeURIComponent(raw.replace(/=([\dA-F]{2})/g, '%$1')));
    return { ...notifierIn({ right: 'mail-password', wrong: 'old-password' }, mail), mails, received };
  }
  notifierContract(() => start());

  test('goes over TLS of either kind, and a title adds no header or recipient', async () => {
    for (const { send, mails } of [await start(), await start({ tls: 'implicit' }, { secure: true })]) {
      await send({ title: 'web1\r\nBcc: other@example.com' });
      expect(mails).toMatchObject([{ secure: true, to: [{ address: 'ops@example.com' }] }]);
      expect(mails[0].raw.split('\r\n\r\n')[0]).not.toMatch(/^Bcc/m);
    }
  });

  test('is not sent in the clear, or to a server that is not trusted', async () => {
    for (const { send, mails } of [
      await start({}, { disabledCommands: ['STARTTLS'] }),
      await start({ ca: undefined }),
    ]) {
      expect(await failureOf(send())).toMatchObject({ failure: 'refused' });
      expect(mails).toEqual([]);
    }
  });

  test('a lasting refusal is told from a passing one', async () => {
    const failureWith = async (settings) => failureOf((await start(settings)).send());
    expect(await failureWith({ password: { file: 'wrong' } })).toMatchObject({
      failure: 'refused',
      message: expect.stringContaining('Not [secret]'),
    });
    expect(await failureWith({ to: 'full@example.com' })).toMatchObject({ failure: 'unavailable' });
    expect((await failureWith({ to: ['ops@example.com', 'gone@example.com'] })).message).toContain(
      'sent, but not to gone@example.com',
    );
  });
});
