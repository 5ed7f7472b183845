import { chownSync } from 'node:fs';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { describeWith, startProgram } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import { powerContract, resizerContract } from '../contract.fixture.js';
import { driversIn, failureOf, shopOf, signal, target } from '../drivers.fixture.js';

const server = target('test');
const subject = { service: 'shop', server };
const GIB = 2 ** 30;

describeWith(['libvirtd', 'virsh'], "libvirt's test hypervisor", () => {
  const folder = scratchFolder({ 'libvirtd.conf': '' });
  const uri = `test+unix:///default?socket=${folder}/libvirt/libvirt-sock`;
  const virsh = async (command) => (await execa('virsh', ['-q', '-c', uri, command])).stdout.trim();
  const driversWith = (more) => driversIn(folder, shopOf({}, { power: { driver: 'libvirt', uri, ...more } }, 'test'));
  let daemon, holder;

  beforeAll(async () => {
    // As root the daemon would take the system's own sockets.
    const user = process.getuid() === 0 ? { uid: 65_534, gid: 65_534 } : {};
    if (user.uid) chownSync(folder, user.uid, user.gid);
    const env = { PATH: process.env.PATH, HOME: folder, XDG_RUNTIME_DIR: folder };
    daemon = startProgram('libvirtd', ['-f', 'libvirtd.conf'], { cwd: folder, env, ...user });
    await waitFor('libvirtd', () => virsh('domstate test'));
    // The hypervisor forgets everything when its last connection closes.
    holder = startProgram('virsh', ['-c', uri, 'event --all --loop --timeout 600']);
    await waitFor(
      'state to be kept',
      async () => (await virsh('desc test kept'), (await virsh('desc test')) === 'kept'),
    );
  });
  afterAll(() => Promise.all([holder?.stop(), daemon.stop()]));

  resizerContract(() => ({ drivers: driversWith(), subject, wanted: { cores: 1, memory: 3 * GIB } }));
  powerContract(() => ({
    drivers: driversWith(),
    server,
    isOn: async () => (await virsh('domstate test')) === 'running',
  }));

  test('a guest grows past its maximum only while it is off', async () => {
    const [drivers, wanted] = [driversWith(), { cores: 4, memory: 16 * GIB }];
    await drivers.turnOn(server, signal);
    expect((await failureOf(drivers.reconfigure(subject, wanted, signal))).message).toContain(
      'at most 2 cores and 8.59 GB; turn it off first',
    );
    await drivers.turnOff(server, signal);
    await drivers.reconfigure(subject, wanted, signal);
    await drivers.turnOn(server, signal);
    expect(await virsh('dominfo test')).toMatch(/CPU\(s\): +4\n[^]*Used memory: +16777216 KiB/);
  });

  test('a paused guest is resumed; an unknown guest or setting is refused', async () => {
    await virsh('suspend test');
    await driversWith().turnOn(server, signal);
    expect(await virsh('domstate test')).toBe('running');
    expect(await failureOf(driversWith({ domain: 'absent' }).powerState(server, signal))).toMatchObject({
      failure: 'refused',
    });
    expect((await failureOf(driversWith().settings(subject, ['disk'], signal))).message).toContain('no setting "disk"');
  });
});
