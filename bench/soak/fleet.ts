// The soak's site, and its fleet: switches kept in files, which log every change that they are asked for.
import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';

export const INTERVAL_MS = 2000;
export const CAPACITY = 100;
export const MIN_SERVERS = 3;
export const MAX_SERVERS = 7;
export const PROTECTED = 'web1';
export const IN_MAINTENANCE = 'web9';
export const WEB = Array.from({ length: 9 }, (_, index) => `web${index + 1}`);
export const WATCHED = Array.from({ length: 50 }, (_, index) => `db${index + 1}`);
const ON_AT_FIRST = WEB.slice(0, MIN_SERVERS);

// One append is both the change and its record, so a kill cannot part them.
const SWITCH = `#!/bin/sh
ulimit -S -f unlimited
case $1 in
  read)
    [ -e hang-reads ] && sleep 600
    state=$3
    while read -r _ value; do state=$value; done <"$2"
    echo "$state" ;;
  set)
    [ -e hang-before ] && sleep 600
    echo "$(date +%s%3N) $3" >>"$2"
    [ -e hang-after ] && sleep 600 ;;
esac
exit 0
`;

const SITE = `mode: live
services:
  shop:
    interval: ${INTERVAL_MS}ms
    min_servers: ${MIN_SERVERS}
    max_servers: ${MAX_SERVERS}
    design: { transactions_per_server: ${CAPACITY} }
    limits: { cooldown: 5s, per_hour: 1000, power_cycles: 1000 }
    balancers:
      - driver: command
        timeout: 10s
        status: [./switch.sh, read, '{server}.traffic', drained]
        join: [./switch.sh, set, '{server}.traffic', joined]
        drain: [./switch.sh, set, '{server}.traffic', drained]
  database: { interval: ${INTERVAL_MS}ms }
servers:
  db[1-${WATCHED.length}]: { service: database }
  ${PROTECTED}: { protected: true }
  web[1-${WEB.length}]:
    service: shop
    boot: 2s
    power:
      driver: command
      timeout: 10s
      status: [./switch.sh, read, '{server}.power', off]
      turn_on: [./switch.sh, set, '{server}.power', on]
      turn_off: [./switch.sh, set, '{server}.power', off]
operations:
  grow:
    event: { finding: shortage, service: shop }
    approval: auto
    actions:
      - turn-on: { service: shop, power: off, count: finding.servers }
        as: added
      - join: added
  shrink:
    event: { finding: surplus, service: shop }
    approval: auto
    actions:
      - turn-off: { service: shop, power: on, count: finding.servers }
  chore:
    event: { cron: '* * * * *' }
    approval: { ask: 20s }
    actions:
      - run: { command: [./switch.sh, set, chores, '{key}'], timeout: 10s }
`;

export const siteFiles: Readonly<Record<string, string>> = {
  'site.yaml': SITE,
  'switch.sh': SWITCH,
  ...Object.fromEntries(
    WEB.flatMap((server) => [
      [`${server}.power`, `0 ${ON_AT_FIRST.includes(server) ? 'on' : 'off'}\n`],
      [`${server}.traffic`, `0 ${ON_AT_FIRST.includes(server) ? 'joined' : 'drained'}\n`],
    ]),
  ),
};

export interface Setting {
  /** 0 for how the switch stood at first. */
  readonly time: number;
  readonly value: string;
}

export function settingsOf(site: string, name: string): Setting[] {
  const file = path.join(site, name);
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
  return lines.map((line) => line.split(' ')).map(([time, value]) => ({ time: Number(time), value: value! }));
}

/** How each web server stood at a time. */
export function fleetAt(site: string, time: number): { name: string; isOn: boolean; isJoined: boolean }[] {
  const valueOf = (name: string) => settingsOf(site, name).findLast((setting) => setting.time <= time)!.value;
  return WEB.map((name) => ({
    name,
    isOn: valueOf(`${name}.power`) === 'on',
    isJoined: valueOf(`${name}.traffic`) === 'joined',
  }));
}

export const WAVE_MS = 120_000;

/** Rises and falls between what two servers carry with ease and more than `max_servers` allows for. */
export const loadAt = (sinceStartMs: number): number => 320 - 240 * Math.cos((2 * Math.PI * sinceStartMs) / WAVE_MS);
