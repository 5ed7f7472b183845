// Whether each acknowledged row is stored exactly once, across many kill -9s under load.
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { printRecord } from '../../app/cli/output.js';
import { HeadroomProcess } from '../headroom-process.js';
import { fleetSite, serverName } from '../healthy-fleet.js';

const { values } = parseArgs({ options: { kills: { type: 'string', default: '100' } } });
const SENDERS = 4;
const ROWS_A_BATCH = 25;

const headroom = await HeadroomProcess.start(fleetSite(100));
const began = Date.now();
let isSending = true;
let numbered = 0;

/** `memory` numbers the rows. */
async function send(server: string): Promise<void> {
  while (isSending) {
    const time = Date.now();
    const rows = Array.from({ length: ROWS_A_BATCH }, (_, index) =>
      JSON.stringify({ time: time - index, server, memory: numbered++ }),
    );
    await headroom.deliver('samples', rows.join('\n'), `batch-${numbered}`);
    await sleep(10);
  }
}

const senders = Array.from({ length: SENDERS }, (_, index) => send(serverName(index)));
const restarts: number[] = [];
for (let kill = 0; kill < Number(values.kills); kill++) {
  await sleep(100 + 1500 * Math.random());
  await headroom.stop('SIGKILL');
  restarts.push(await headroom.start());
}
isSending = false;
await Promise.all(senders);

const copies = new Uint8Array(numbered);
const stored = await headroom.call('GET', `/api/v1/streams/samples?from=${began - 1000}`);
for (const [, number] of stored.text.matchAll(/"memory":(\d+)/g)) copies[Number(number)]!++;
await headroom.stop();

const lost = copies.filter((count) => count === 0).length;
const doubled = copies.filter((count) => count > 1).length;
const medianRestart = restarts.sort((a, b) => a - b)[restarts.length >> 1];
printRecord(
  {
    kills: restarts.length,
    acknowledged: numbered,
    lost,
    doubled,
    median_restart_s: Number(medianRestart?.toFixed(1)),
  },
  'table',
);
process.exitCode = lost + doubled > 0 ? 1 : 0;
