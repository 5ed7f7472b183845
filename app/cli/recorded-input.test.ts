import path from 'node:path';
import { expect, test } from 'vitest';
import { batchFromRows } from '../../analyze/cql/batch.js';
import { standIn } from '../../execute/drivers.fixture.js';
import { unobservedState } from '../../knowledge/cms/fleet.js';
import { Intake } from '../../knowledge/log/intake.js';
import { SqlLog } from '../../knowledge/log/sql-log.js';
import { inputStreams } from '../../knowledge/model/streams.js';
import { saveServerStates } from '../../knowledge/store/servers.js';
import { scratchFolder } from '../../testing/files.js';
import { emptyStore } from '../../testing/store.js';
import { wholeSite } from '../../workflows/loop/loop.fixture.js';
import { readRecorded } from './recorded-input.js';

const T = Date.UTC(2026, 0, 5);
const span = { from: T, to: T + 10_000 };
const twoPools = (more = () => '') =>
  wholeSite(
    `services:\n${['api', 'mail'].map((name) => `  ${name}: { pool: { driver: kubernetes, deployment: ${name} }, ${more(name)} }`).join('\n')}`,
  );

async function servicesIn(site, options) {
  const { recording, services } = await readRecorded(site, options);
  recording.close();
  return Object.fromEntries(services);
}

const fileOf = (...servers) =>
  path.join(scratchFolder({ f: `time,server,cpu\n${servers.map((name) => `${T},${name},1`).join('\n')}` }), 'f');

test("--service takes a file's unnamed servers, but not those of another pool", async () => {
  expect(await servicesIn(twoPools(), { samples: [fileOf('api-1', 'mail-1', 'i-7')], service: 'api' })).toEqual({
    'api-1': 'api',
    'mail-1': 'mail',
    'i-7': 'api',
  });
});

test('a stored member belongs to the pool that it was seen in', async () => {
  const { db, location } = await emptyStore({ onDisk: true });
  const members = { 'i-1': 'api', 'i-2': 'mail' };
  const rows = Object.keys(members).map((server) => ({ time: T, server, cpu: 1 }));
  await new Intake(new SqlLog(db)).backfill('samples', batchFromRows(inputStreams.samples.columns, rows));
  const states = Object.entries(members).map(([name, service]) => unobservedState(name, service, false));
  await saveServerStates(db, states, [], { time: T });
  await db.destroy();
  expect(await servicesIn(twoPools(), { ...span, data: path.dirname(location.file), service: 'api' })).toEqual(members);
});

test('a member in Prometheus belongs to the pool that asked for it', async () => {
  const { url } = await standIn(({ body }) => {
    const metric = { instance: body.includes('mail') ? '10.0.0.2' : '10.0.0.1' };
    return [200, { status: 'success', data: { result: [{ metric, values: [[T / 1000, '1']] }] } }];
  });
  const site = twoPools((name) => `metrics: { prometheus: "${url}", transactions: ${name}_load }`);
  expect(await servicesIn(site, { ...span, data: scratchFolder() })).toEqual({ '10.0.0.1': 'api', '10.0.0.2': 'mail' });
});

test("a stranger's name cannot drive the terminal", async () => {
  await expect(servicesIn(twoPools(), { samples: [fileOf('a\x1b[2J')] })).rejects.toThrow(String.raw`a\u001b[2J`);
});
