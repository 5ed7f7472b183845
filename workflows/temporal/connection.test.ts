import { readFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { freePort } from '../../execute/free-port.js';
import { scratchFolder } from '../../testing/files.js';
import { describeWith } from '../../testing/programs.js';
import { emptyStore } from '../../testing/store.js';
import { waitFor } from '../../testing/wait.js';
import { byHand, operator, wholeSite } from '../loop/loop.fixture.js';
import { findTemporalBinary } from './binary.js';
import { connectToTemporal } from './connection.js';
import { startEmbeddedServer } from './embedded-server.js';
import { startGateway } from './gateway.fixture.js';
import { startOperations } from './operations.js';
import { temporalSettingsFrom } from './settings.js';

const logger = { info() {}, warn() {}, error() {} };
const PATIENCE_MS = 60_000;
let binary, folder, server;

beforeAll(async () => {
  binary = await findTemporalBinary({ logger });
  folder = scratchFolder({ 'temporal.sh': `#!/bin/sh\necho $$ >"$0.pid"\nexec '${binary}' "$@"` });
  server = await startEmbeddedServer(path.join(folder, 'temporal.sh'), folder, logger);
});
afterAll(() => server?.stop());

test('a Temporal that does not answer, and a namespace that is missing, each give one clear message', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  await expect(connectToTemporal({ address }, PATIENCE_MS)).rejects.toThrow(
    `Temporal at ${address} cannot be reached (connect ECONNREFUSED ${address})`,
  );
  await expect(connectToTemporal({ address: server.address, namespace: 'absent' }, PATIENCE_MS)).rejects.toThrow(
    'has no namespace "absent"',
  );
});

test('a server that cannot start says why', async () => {
  const broken = scratchFolder({ 'temporal.sh': '#!/bin/sh\necho "file is not a database" >&2; exit 1' });
  await expect(startEmbeddedServer(path.join(broken, 'temporal.sh'), broken, logger)).rejects.toThrow(
    /temporal\.db\) did not start: file is not a database/,
  );
});

describeWith(['openssl'], 'a cluster behind TLS', () => {
  test('a plan runs with a client certificate and an API key; a wrong key or an unknown authority is refused', async () => {
    const gateway = await startGateway(server.address);
    vi.stubEnv('TEMPORAL_API_KEY', 'wrong');
    const temporal = temporalSettingsFrom(gateway.env);
    await expect(connectToTemporal(temporal, PATIENCE_MS)).rejects.toThrow("refused Headroom's credentials");
    vi.stubEnv('TEMPORAL_API_KEY', 'right');
    await expect(connectToTemporal({ ...temporal, tls: { serverName: 'localhost' } }, PATIENCE_MS)).rejects.toThrow(
      /cannot be reached.*self-signed certificate/,
    );

    const { db } = await emptyStore();
    const site = wholeSite(`operations:${byHand('greet', 'notify: { text: Hello. }')}`);
    const quiet = { onSiteChange() {}, publishServerStates() {}, logger, dataFolder: folder, publicUrl: '' };
    const operations = await startOperations({ ...quiet, db, site: () => site, temporal });
    try {
      const { plan } = await operations.commands.run('greet', operator, 'once');
      await waitFor(
        'the plan',
        async () => (await operations.loop.transact((desk) => desk.requirePlan(plan.id))).status.state === 'succeeded',
      );
    } finally {
      await operations.stop();
      await db.destroy();
      gateway.close();
    }
  });
});

test("Headroom's own server is started again, at the same address, when it dies", async () => {
  const pid = () => Number(readFileSync(path.join(folder, 'temporal.sh.pid'), 'utf8'));
  const first = pid();
  process.kill(first, 'SIGKILL');
  await waitFor('another server', () => pid() && pid() !== first);
  const { client } = await waitFor('it to answer', () => connectToTemporal({ address: server.address }));
  expect(await client.workflowService.describeNamespace({ namespace: 'default' })).toMatchObject({
    namespaceInfo: { name: 'default' },
  });
  await client.connection.close();
});
