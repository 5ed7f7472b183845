import { formatBytes } from '../../knowledge/model/format.js';
import type { Call } from '../call.js';
import { DriverError, requireKnownSettings } from '../driver-error.js';
import type { PowerState } from '../drivers.js';
import type { Power, Resizer } from '../ports.js';
import type { Of } from '../settings/common.js';
import type { PowerSettings } from '../settings/power.js';
import { exitError, runProgram } from '../transport/program.js';

// A suspended guest serves nothing, so it is off, and turning it on wakes it.
const states: Readonly<Record<string, PowerState>> = {
  running: 'on',
  idle: 'on',
  'in shutdown': 'stopping',
  'shut off': 'off',
  crashed: 'off',
  paused: 'off',
  pmsuspended: 'off',
};
const wakeCommands: Readonly<Record<string, string>> = { paused: 'resume', pmsuspended: 'dompmwakeup' };
const PASSING = /failed to connect|Timed out|state change lock|already active|not running|End of file/i;

export function libvirtGuest(settings: Of<PowerSettings, 'libvirt'>, call: Call): Power & Resizer {
  async function virsh(command: string, ...args: string[]): Promise<string> {
    const connection = ['virsh', '--quiet', '--connect', call.fill.url(settings.uri)];
    const domain = `--domain=${call.fill.text(settings.domain)}`;
    const exit = await runProgram(call, [...connection, command, domain, ...args], { LC_ALL: 'C', LANGUAGE: 'C' });
    if (exit.code !== 0) throw exitError('virsh', exit, PASSING.test(exit.stderr) ? 'unavailable' : 'refused');
    return exit.stdout.trim();
  }

  async function describe() {
    const info = await virsh('dominfo');
    const field = (name: string): string => new RegExp(`^${name}:\\s*(.*)$`, 'm').exec(info)?.[1] ?? '';
    return {
      isActive: field('State') !== 'shut off',
      isPersistent: field('Persistent') === 'yes',
      cores: Number(field('CPU\\(s\\)')),
      memory: parseInt(field('Used memory')) * 1024,
      maxMemory: parseInt(field('Max memory')) * 1024,
    };
  }

  return {
    async state() {
      const printed = await virsh('domstate');
      if (!states[printed]) throw new DriverError('unavailable', `the guest's state is "${printed}"`);
      return states[printed];
    },
    turnOn: async () => void (await virsh(wakeCommands[await virsh('domstate')] ?? 'start')),
    async turnOff() {
      if (!(await describe()).isPersistent) {
        throw new DriverError(
          'refused',
          'the guest is transient and would be gone for good; make it persistent with virsh define',
        );
      }
      await virsh('shutdown');
    },

    async read(names) {
      requireKnownSettings(names, ['cores', 'memory']);
      const guest = await describe();
      return Object.fromEntries(names.map((name) => [name, guest[name as 'cores' | 'memory']]));
    },
    async apply({ cores, memory }) {
      const { isActive, isPersistent, maxMemory } = await describe();
      const maxCores = Number(await virsh('vcpucount', '--maximum', isActive ? '--live' : '--config'));
      const [needsCores, needsMemory] = [Number(cores) > maxCores, Number(memory) > maxMemory];
      if (isActive && (needsCores || needsMemory)) {
        const most = `${maxCores} cores and ${formatBytes(maxMemory)}`;
        throw new DriverError('refused', `while it runs, the guest can have at most ${most}; turn it off first`);
      }
      const size = `--size=${Math.ceil(Number(memory) / 1024)}KiB`;
      const count = `--count=${cores}`;
      if (needsCores) await virsh('setvcpus', count, '--maximum', '--config');
      if (needsMemory) await virsh('setmaxmem', size, '--config');
      // The live values are the ones that are read back, so they change last.
      for (const scope of [...(isPersistent ? ['--config'] : []), ...(isActive ? ['--live'] : [])]) {
        if (cores !== undefined) await virsh('setvcpus', count, scope);
        if (memory !== undefined) await virsh('setmem', size, scope);
      }
    },
  };
}
