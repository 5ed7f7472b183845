import { expect, onTestFinished, test, vi } from 'vitest';
import { rowsOf } from '../../analyze/cql/batch.js';
import { standIn } from '../../execute/drivers.fixture.js';
import { emptyStore } from '../../testing/store.js';
import { waitFor } from '../../testing/wait.js';
import { ServerDirectory } from '../metrics/directory.js';
import { siteWith, T } from '../metrics/pipeline.fixture.js';
import { Poller } from './poller.js';

test('an instant whose delivery failed halfway is logged once', async () => {
  vi.useFakeTimers({ toFake: ['Date'], now: T + 2000 });
  onTestFinished(() => vi.useRealTimers());
  const { url } = await standIn(({ body }) => {
    const { start, end } = Object.fromEntries(new URLSearchParams(body));
    const values = [...new Set([start, end])].map((time) => [Number(time), '1']);
    return [200, { status: 'success', data: { result: [{ metric: { instance: 'web1', route: 'a' }, values }] } }];
  });
  const site = siteWith(`{ prometheus: "${url}", backfill: 0, class_label: route, transactions: { gauge: open } }`);
  const service = Object.assign(site.services.get('shop'), { interval: 50 });
  const logged = { samples: new Map(), classes: new Map() };
  const timesOf = (stream) => [...logged[stream].values()].flatMap(rowsOf).map(({ time }) => time - T);
  async function append(stream, batch, { key }) {
    if (stream === 'classes' && Date.now() === T + 2000) {
      vi.setSystemTime(T + 2050);
      throw new Error('the disk is full');
    }
    if (!logged[stream].has(key)) logged[stream].set(key, batch);
  }
  const { db } = await emptyStore();
  const deps = { db, intake: { append }, logger: { warn() {} }, directory: () => new ServerDirectory(site) };
  const poller = new Poller(site, service, deps);
  await waitFor('the next instant', () => timesOf('classes').includes(50));
  await poller.stop();
  await db.destroy();
  expect({ samples: timesOf('samples'), classes: timesOf('classes') }).toEqual({ samples: [0, 50], classes: [0, 50] });
});
