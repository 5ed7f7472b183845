import { access, chmod, constants, readFile, realpath, rename, stat, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatTime } from '../../knowledge/model/format.js';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import type { Target } from '../drivers.js';
import { oneAtATime } from '../one-at-a-time.js';
import type { Balancer, Seat } from '../ports.js';
import { childrenOf } from '../process/table.js';
import type { BalancerSettings } from '../settings/balancer.js';
import type { Of } from '../settings/common.js';
import { exitError, runProgram } from '../transport/program.js';
import { UpstreamFile, type Entry } from './upstream-file.js';

// A line says this from when it is written until nginx is known to have loaded it.
const NOT_LOADED = 'waiting for a reload';
const DRAINED = /^drained at (\S+)(?: from workers ([\d ]+))?$/;

async function replaceFile(file: string, text: string): Promise<void> {
  const real = await realpath(file);
  // A hidden name, which no "include *.conf" picks up.
  const next = path.join(path.dirname(real), `.${path.basename(real)}.next`);
  await writeFile(next, text, 'latin1');
  await chmod(next, (await stat(real)).mode);
  await rename(next, real);
}

export function nginxBalancer(settings: Of<BalancerSettings, 'nginx'>, call: Call): Balancer {
  const file = call.path(settings.file);
  const addressOf = (server: Target): string => call.within({ server }).fill.endpoint(settings.server);
  const read = async (): Promise<UpstreamFile> => new UpstreamFile(await readFile(file, 'latin1'));
  // Reloads of one nginx must not overlap, whichever file each is for.
  const alone = <T>(work: () => Promise<T>): Promise<T> => oneAtATime(JSON.stringify(settings.nginx), work);

  async function nginx(...args: string[]): Promise<void> {
    const exit = await runProgram(call, [...call.fill.arguments(settings.nginx), ...args]);
    if (exit.code !== 0)
      throw exitError(`nginx ${args.join(' ')}`, exit, args.includes('-t') ? 'refused' : 'unavailable');
  }

  async function workers(): Promise<number[] | undefined> {
    if (settings.pid_file === undefined) return undefined;
    const master = Number(await readFile(call.path(settings.pid_file), 'utf8'));
    const found = master > 1 ? await childrenOf(master) : [];
    if (found.length === 0) throw new DriverError('unavailable', `no nginx is running under ${settings.pid_file}`);
    return found;
  }

  function seatOf({ isDown, note }: Entry, living: readonly number[] | undefined): Seat {
    if (note === NOT_LOADED) return { admitted: false, active: 1 };
    if (!isDown) return { admitted: true, active: 0 };
    const [, time, old] = DRAINED.exec(note ?? '') ?? [];
    if (time === undefined) return { admitted: false, active: 0, maintenance: true };
    // nginx does not count a server's requests, but the workers from before the reload end with their last one.
    const isBusy =
      old && living
        ? old.split(' ').some((pid) => living.includes(Number(pid)))
        : Date.now() < Date.parse(time) + settings.drain_time;
    return { admitted: false, active: isBusy ? 1 : 0 };
  }

  async function load(address: string, isDown: boolean): Promise<void> {
    const upstream = await read();
    const before = upstream.text;
    const entries = upstream.entries().get(address) ?? [];
    if (isDown && entries.every((entry) => entry.isDown && entry.note !== NOT_LOADED)) return;
    const old = await workers();
    await replaceFile(file, upstream.set(address, { isDown, note: NOT_LOADED }).text);
    try {
      await nginx('-t', '-q');
      await nginx('-s', 'reload');
    } catch (error) {
      if (!call.signal.aborted) await replaceFile(file, before);
      throw error;
    }
    // The signal returns at once; the new settings hold when new workers run.
    while (old && (await workers())!.every((pid) => old.includes(pid)))
      await sleep(50, undefined, { signal: call.signal });
    const drained = `drained at ${formatTime(Date.now())}${old ? ` from workers ${old.join(' ')}` : ''}`;
    await replaceFile(file, (await read()).set(address, { isDown, note: isDown ? drained : undefined }).text);
  }

  return {
    async seats(servers) {
      const [entries, living] = [(await read()).entries(), await workers()];
      return servers.map((server) => {
        const lines = entries.get(addressOf(server)) ?? [];
        // Only a pool's members come and go. A listed server without a line may be there under another name.
        if (lines.length === 0 && call.surroundings.site.servers.has(server.name)) {
          throw new DriverError(
            'refused',
            `${settings.file} has no line "server ${addressOf(server)};"; add it, or correct "server"`,
          );
        }
        const seats = lines.map((entry) => seatOf(entry, living));
        const admitted = seats.length > 0 && seats.every((seat) => seat.admitted);
        const isBusy = seats.some((seat) => seat.active > 0 || seat.admitted !== admitted);
        return { admitted, active: isBusy ? 1 : 0, maintenance: seats.some((seat) => seat.maintenance) };
      });
    },
    join: (server) => alone(() => load(addressOf(server), false)),
    drain: (server) => alone(() => load(addressOf(server), true)),
    forget: (server) => alone(async () => replaceFile(file, (await read()).remove(addressOf(server)).text)),
    async probe() {
      await access(path.dirname(await realpath(file)), constants.W_OK);
      await nginx('-t', '-q');
    },
  };
}
