import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { waitFor } from '../../testing/wait.js';
import { readBody } from './body.js';

test.each([[[]], [['a,1\n']], [['a,1\n', 'b,2\n', 'c,3\n']]])(
  'a body that has come before it is asked for is read whole: %j',
  async (pieces) => {
    const server = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const post = request({ host: '127.0.0.1', port: server.address().port, method: 'POST', agent: false });
    post.flushHeaders();
    const [received, response] = await once(server, 'request');
    for (const piece of pieces) {
      const held = received.readableLength;
      post.write(piece);
      await waitFor('the piece', () => received.readableLength > held);
    }
    post.end();
    await waitFor('the whole body', () => received.complete);
    const body = await readBody(received);
    response.end();
    (await once(post, 'response'))[0].resume();
    expect(body.toString()).toBe(pieces.join(''));
  },
);
