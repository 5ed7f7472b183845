import { lookup } from 'node:dns/promises';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import type { Target } from '../drivers.js';
import type { Balancer, Seat } from '../ports.js';
import type { BalancerSettings } from '../settings/balancer.js';
import type { Of } from '../settings/common.js';
import { ask, identifier, readBackend, type BackendReading } from './runtime-api.js';

// Forced, or inherited from a tracked server. Headroom only ever drains, so maintenance is always a person's.
const MAINTENANCE = 0x01 | 0x02;
const DRAIN = 0x08 | 0x10;
const SUCCESS = /^(New server registered\.|Server deleted\.)?$/;

/**
 * After a reload the old process finishes its requests unseen. So for each server this keeps the process that was last
 * seen able to send it any.
 */
const lastBusyIn = new Map<string, number>();

export function haproxyBalancer(settings: Of<BalancerSettings, 'haproxy'>, call: Call): Balancer {
  const { address, port } = settings;
  const backend = identifier(call.fill.text(settings.backend));
  const nameOf = (server: Target): string => identifier(call.within({ server }).fill.text(settings.server));
  const read = (): Promise<BackendReading> => readBackend(call, address, backend);

  async function change(...commands: string[]): Promise<void> {
    const reply = await ask(call, address, ...commands);
    if (SUCCESS.test(reply)) return;
    const advice = reply.includes('Permission denied') ? '; give the socket "level admin"' : '';
    throw new DriverError(/still has conn/.test(reply) ? 'unavailable' : 'refused', reply.split('\n')[0] + advice);
  }

  function seatOf(name: string, { pid, uptimeMs, servers }: BackendReading): Seat {
    const row = servers.get(name);
    // A name that is merely misspelt must not pass for a server that takes no traffic.
    if (!row && !port) {
      throw new DriverError(
        'refused',
        `the backend ${backend} has no server "${name}"; add it there, or set "server" or "port"`,
      );
    }
    const admitted = row !== undefined && (row.admin & (MAINTENANCE | DRAIN)) === 0;
    const key = `${address} ${backend} ${name}`;
    const hasUnseen = (lastBusyIn.get(key) ?? pid) !== pid && uptimeMs < settings.drain_time;
    if (!hasUnseen && (admitted || row?.active)) lastBusyIn.set(key, pid);
    else if (!hasUnseen) lastBusyIn.delete(key);
    const active = (row?.active ?? 0) + (hasUnseen ? 1 : 0);
    return { admitted, active, down: !row?.isUp, maintenance: ((row?.admin ?? 0) & MAINTENANCE) !== 0 };
  }

  const isAbsent = async (server: Target): Promise<boolean> => !!port && !(await read()).servers.has(nameOf(server));

  return {
    async seats(servers) {
      const reading = await read();
      return servers.map((server) => seatOf(nameOf(server), reading));
    },
    async join(server) {
      const seat = `${backend}/${nameOf(server)}`;
      if (!(await isAbsent(server))) return change(`set server ${seat} state ready`);
      // HAProxy does not resolve the name of a server that is added at run time.
      const ip = await lookup(call.within({ server }).fill.word('{address}'));
      const endpoint = `${ip.family === 6 ? `[${ip.address}]` : ip.address}:${port}`;
      await change(`add server ${seat} ${endpoint} check`, `enable health ${seat}`, `enable server ${seat}`);
    },
    async drain(server) {
      if (!(await isAbsent(server))) await change(`set server ${backend}/${nameOf(server)} state drain`);
    },
    async forget(server) {
      const seat = `${backend}/${nameOf(server)}`;
      if (port && !(await isAbsent(server))) await change(`set server ${seat} state maint`, `del server ${seat}`);
    },
    async probe() {
      const level = await ask(call, address, 'show cli level');
      if (level !== 'admin') throw new DriverError('refused', `the socket's level is ${level}; give it "level admin"`);
    },
  };
}
