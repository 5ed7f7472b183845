// The faults. Each touches only the soak's own process and scratch folders, and ends by itself.
import { execFileSync, spawnSync } from 'node:child_process';
import { rmSync, statfsSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../scenarios/simulator/random.js';
import { scratchFolder, type HeadroomProcess } from '../headroom-process.js';
import { settingsOf, WATCHED, WEB } from './fleet.js';
import type { Traffic } from './traffic.js';

const FAULT_MS = 15_000;

export interface Disk {
  readonly folder: string;
  readonly isMounted: boolean;
}

/** A small file system of its own, where this user may mount one. */
export function scratchDisk(mayMount: boolean): Disk {
  const folder = scratchFolder();
  const isMounted = mayMount && spawnSync('mount', ['-t', 'tmpfs', '-o', 'size=400m', 'tmpfs', folder]).status === 0;
  if (isMounted) process.prependOnceListener('exit', () => spawnSync('umount', ['--lazy', folder]));
  return { folder, isMounted };
}

export interface Stage {
  readonly headroom: HeadroomProcess;
  readonly traffic: Traffic;
  readonly disk: Disk;
  readonly random: Random;
  /** Bad requests that were not answered with a 4xx. */
  readonly mishandled: string[];
}

/** Waits for a switch to move, so that a fault lands in the middle of a plan. */
async function nextChange({ headroom }: Stage): Promise<void> {
  const files = WEB.flatMap((server) => [`${server}.power`, `${server}.traffic`]);
  const count = (): number => files.flatMap((file) => settingsOf(headroom.site, file)).length;
  const [before, until] = [count(), Date.now() + FAULT_MS];
  while (count() === before && Date.now() < until) await sleep(50);
}

async function kill(stage: Stage): Promise<string> {
  await nextChange(stage);
  await stage.headroom.stop('SIGKILL');
  return `ready again in ${(await stage.headroom.start()).toFixed(0)} s`;
}

async function fillDisk(stage: Stage): Promise<string> {
  const { disk, headroom } = stage;
  const filler = path.join(disk.folder, 'filler');
  const limitFiles = (size: string) => execFileSync('prlimit', ['--pid', String(headroom.pid), `--fsize=${size}:`]);
  await nextChange(stage);
  if (disk.isMounted) {
    const { bavail, bsize } = statfsSync(disk.folder);
    spawnSync('fallocate', ['--length', String(bavail * bsize), filler]);
    spawnSync('dd', ['if=/dev/zero', `of=${filler}`, 'bs=4k', 'oflag=append', 'conv=notrunc', 'count=100000']);
  } else limitFiles('1');

  // The store first uses up the room inside its files, which long lines hasten.
  let refusals = 0;
  const began = Date.now();
  while (Date.now() - began < (refusals > 0 ? FAULT_MS : 4 * FAULT_MS)) {
    await sleep(refusals > 0 ? 1000 : 10);
    const texts = Array.from({ length: 40 }, () => Array.from({ length: 300 }, () => stage.random.next()).join(''));
    const body = texts.map((text) => JSON.stringify({ time: Date.now(), source: 'db2', id: 'dump', text })).join('\n');
    const { status } = await headroom.call('POST', '/api/v1/streams/messages', body, JSON_LINES);
    if (status === 503) refusals++;
    else if (status < 200 || status >= 300) stage.mishandled.push(`${status} on a full disk`);
    for (const text of texts) (status < 300 ? stage.traffic.acknowledged : stage.traffic.unsure).add(text);
  }
  if (disk.isMounted) rmSync(filler);
  else limitFiles('unlimited');
  return `${refusals} posts got 503`;
}

async function skewClocks({ traffic, random }: Stage): Promise<string> {
  traffic.skewMs
    .set(random.pick(WEB.slice(0, 3)), random.chance(0.5) ? -300_000 : 300_000)
    .set(random.pick(WATCHED), 3_600_000);
  const told = [...traffic.skewMs].map(([server, ms]) => `${server} by ${Math.round(ms / 1000)} s`).join(', ');
  await sleep(FAULT_MS);
  traffic.skewMs.clear();
  return told;
}

async function hangDrivers({ headroom, random }: Stage): Promise<string> {
  const flag = random.pick(['hang-reads', 'hang-before', 'hang-after']);
  writeFileSync(path.join(headroom.site, flag), '');
  await sleep(FAULT_MS);
  rmSync(path.join(headroom.site, flag));
  return flag;
}

const JSON_LINES = { 'content-type': 'application/x-ndjson' };

async function sendBadInput({ headroom, random, mishandled }: Stage): Promise<string> {
  const noise = Uint8Array.from({ length: 2000 }, () => random.between(0, 255));
  const goodRow = JSON.stringify({ time: Date.now(), server: 'never-stored', cpu: 1 });
  const requests: [string, string | Uint8Array, Record<string, string>][] = [
    ['/api/v1/streams/samples', `${goodRow}\n{"time":"yesterday-ish","server":"web1"}`, JSON_LINES],
    ['/api/v1/streams/samples', `${goodRow}\n{"time":`, JSON_LINES],
    ['/api/v1/streams/samples', noise, { ...JSON_LINES, 'content-encoding': 'gzip' }],
    ['/api/v1/streams/samples', noise, { 'content-type': 'text/csv' }],
    ['/api/v1/streams/simples', goodRow, JSON_LINES],
    ['/api/v1/write', noise, { 'content-type': 'application/x-protobuf', 'content-encoding': 'snappy' }],
    ['/v1/metrics', noise, { 'content-type': 'application/x-protobuf' }],
    ['/api/v1/alertmanager', '[', { 'content-type': 'application/json' }],
    ['/api/v1/plans/none/approve', '{"digest":7}', { 'content-type': 'application/json' }],
  ];
  for (const [route, body, headers] of requests) {
    const { status } = await headroom.call('POST', route, body, headers);
    if (status < 400 || status >= 500) mishandled.push(`${status} from ${route}`);
  }
  const badEdit = path.join(headroom.site, 'edit.yaml');
  writeFileSync(badEdit, 'services: { shop: { min_servers: 0, max_server');
  await sleep(FAULT_MS / 3);
  rmSync(badEdit);
  return `${requests.length} requests and an edit of the site`;
}

export const faults = {
  'kill -9': kill,
  'full disk': fillDisk,
  'skewed clocks': skewClocks,
  'hanging drivers': hangDrivers,
  'bad input': sendBadInput,
} satisfies Record<string, (stage: Stage) => Promise<string>>;
