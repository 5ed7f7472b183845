import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { standIn } from '../../execute/drivers.fixture.js';
import { scratchFolder } from '../../testing/files.js';
import { Notices } from './notices.js';
import { Sender } from './sender.js';
import { parcelOf, Spool } from './spool.js';

test('a key is settled ten minutes after its acknowledgement, on its own stream, and never before one', async () => {
  let [minutes, status, settled] = [0, 200, undefined];
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => minutes * 60_000);
  const server = createServer((request, response) => {
    settled = request.headers['idempotency-settled'];
    response.writeHead(status).end('{}');
  }).listen(0, '127.0.0.1');
  onTestFinished(() => (clock.mockRestore(), void server.close()));
  await once(server, 'listening');
  const spool = new Spool(scratchFolder(), 1e6);
  const sender = new Sender(
    new URL(`http://127.0.0.1:${server.address().port}`),
    () => 't',
    spool,
    new Notices(() => {}),
  );
  async function post(at, stream = 'samples') {
    minutes = at;
    const parcel = parcelOf(stream, [{}]);
    sender.send(parcel);
    await sender.sending;
    return { name: parcel.name, settled };
  }

  const [first, second] = [await post(0), await post(9)];
  expect([second.settled, (await post(10, 'classes')).settled]).toEqual([undefined, undefined]);
  expect((await post(10)).settled).toBe(first.name);
  status = 503;
  const unanswered = await post(19);
  expect(unanswered.settled).toBe(second.name);
  expect((await post(60)).settled.split(',')).toEqual([second.name, expect.not.stringContaining(unanswered.name)]);
});

const headrooms = (status) => [status, { type: 'about:blank', status, detail: 'body:1: time is empty' }];

test.each([
  ['a proxy says 400', [400, '<h1>The plain HTTP request was sent to HTTPS port</h1>'], 2],
  ['a proxy says 413', [413, '<h1>Request Entity Too Large</h1>'], 2],
  ['Headroom says 401', headrooms(401), 2],
  ['Headroom refuses the rows', headrooms(400), 0],
])('when %s, the buffer keeps what can be sent later', async (_, reply, kept) => {
  const { url } = await standIn(() => reply);
  const spool = new Spool(scratchFolder(), 1e6);
  spool.add(parcelOf('samples', [{ n: 1 }]));
  const sender = new Sender(new URL(url), () => 'token', spool, new Notices(() => {}));
  sender.send(parcelOf('samples', [{ n: 2 }]));
  await sender.sending;
  expect(spool.length).toBe(kept);
});
