// What a row costs Headroom's whole process through each way in, in usual requests and in ones ten times as large.
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { printRows } from '../../app/cli/output.js';
import { freePort } from '../../execute/free-port.js';
import { HeadroomProcess, usageOf } from '../headroom-process.js';
import { fleetSite } from '../healthy-fleet.js';
import { senders, SERVERS, syslogLines } from './bodies.js';

const { values } = parseArgs({ options: { rows: { type: 'string', default: '300000' }, only: { type: 'string' } } });
const ROWS = Number(values.rows);
const SIZES = [1000, 10_000];
/** Longer than the slack, so that each sender's rows are analysed on its own account. */
const SETTLE_MS = 2500;

const syslogPort = await freePort();
const services = fleetSite(SERVERS)['site.yaml']!.replaceAll(
  '{ design:',
  '{ interval: 1s, slack: 2s, metrics: { cpu: { gauge: busy } }, design:',
);
const headroom = await HeadroomProcess.start({ 'site.yaml': `${services}\nsyslog: { tcp: ${syslogPort} }` });

async function sendSyslog(count: number): Promise<void> {
  await once(connect(syslogPort, '127.0.0.1').end(syslogLines(count)).resume(), 'close');
}

const ways = [
  ...senders.map(({ name, path, type, body }) => ({
    name,
    async send(count: number): Promise<void> {
      const { status, text } = await headroom.call('POST', path, body(count), { 'content-type': type });
      if (status < 200 || status >= 300) throw new Error(`${name}: ${status} ${text}`);
    },
  })),
  { name: 'syslog over TCP', send: sendSyslog },
];

async function microsecondsARow(send: (count: number) => Promise<void>, size: number): Promise<number> {
  const before = usageOf(headroom.pid).cpuSeconds;
  for (let sent = 0; sent < ROWS; sent += size) await send(size);
  await sleep(SETTLE_MS);
  return Number(((1e6 * (usageOf(headroom.pid).cpuSeconds - before)) / ROWS).toFixed(1));
}

const results = [];
for (const { name, send } of ways.filter(({ name }) => name.includes(values.only ?? ''))) {
  for (const size of SIZES) await send(size);
  const costs: Record<string, number> = {};
  for (const size of SIZES) costs[`cpu_us_a_row_at_${size}`] = await microsecondsARow(send, size);
  results.push({ way: name, ...costs });
}
await headroom.stop();
printRows(results, 'table');
