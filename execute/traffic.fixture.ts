import { get } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { waitFor } from '../testing/wait.js';
import { signal, standIn, target } from './drivers.fixture.js';

/** A web server that answers with its name, and holds a request for `/slow` until `release()`. */
export async function startApp(name) {
  const app = { name, held: [], release: () => app.held.splice(0).forEach((answer) => answer([200, name])) };
  const answer = ({ url }) =>
    app.isOff ? undefined : url === '/slow' ? new Promise((done) => app.held.push(done)) : [200, name];
  return Object.assign(app, await standIn(answer));
}

/** The name of the server that answered, or what went wrong. */
export const ask = (url) =>
  new Promise((resolve) => {
    const answered = async (response) =>
      resolve(response.statusCode === 200 ? await text(response) : `status ${response.statusCode}`);
    get(url, { agent: false }, answered).on('error', (error) => resolve(error.message));
  });

/** A balancer's turns are uneven for a while after a server has come or gone, so it takes many requests. */
export async function whoAnswers(url) {
  const names = new Set();
  for (let count = 0; count < 100; count++) names.add(await ask(url));
  return [...names].sort();
}

/** Gets a request stuck in `app`, and gives a function that lets it finish. */
export async function holdRequest(url, app, other) {
  const replies = [];
  await waitFor('a request in progress', () => app.held.length > 0 || void replies.push(ask(`${url}/slow`)));
  other.release();
  return async () => {
    await waitFor('the requests to end', async () => {
      [app, other].forEach(({ release }) => release());
      return Promise.race([Promise.all(replies), new Promise((resolve) => setImmediate(resolve))]);
    });
    return Promise.all(replies);
  };
}

/** `{ drivers, url, apps }` */
export function testUnderTraffic(given) {
  test('under traffic, each server in turn is drained, stopped and joined, and no request fails', async () => {
    const { drivers, url, apps } = given();
    const replies = [];
    const deadline = Date.now() + 100_000;
    let isDone = false;
    const client = async () => {
      while (!isDone && Date.now() < deadline && replies.length < 50_000) replies.push(await ask(url));
    };
    const clients = [client(), client(), client()];
    const more = (count) => ((goal) => waitFor('more requests', () => replies.length > goal))(replies.length + count);
    try {
      for (const [app, other] of [apps, apps.toReversed()]) {
        const server = target(app.name);
        const finish = await holdRequest(url, app, other);
        expect(await drivers.drain(server, signal)).toMatchObject({ state: 'draining' });
        expect(await finish()).toContain(app.name);
        await waitFor('drained', async () => (await drivers.drain(server, signal)).state === 'drained');
        app.isOff = true;
        await more(50);
        app.isOff = false;
        await waitFor('joined', async () => (await drivers.join(server, signal)).state === 'joined');
        await waitFor('its first request', async () => (await ask(url)) === app.name);
      }
    } finally {
      isDone = true;
      await Promise.all(clients);
    }
    expect([...new Set(replies)].sort()).toEqual(apps.map(({ name }) => name));
  });
}
