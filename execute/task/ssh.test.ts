import { execFileSync } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { describeWith, startProgram } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import { powerContract } from '../contract.fixture.js';
import { driversIn, failureOf, shopOf, signal, target } from '../drivers.fixture.js';
import { freePort } from '../free-port.js';

const web1 = target('web1');

describeWith(['sshd', 'ssh', 'ssh-keygen'], 'OpenSSH', () => {
  const folder = scratchFolder({ 'no config': '' });
  const at = (name) => path.join(folder, name);
  let sshd, ssh;
  const driversWith = (service, server, settings) =>
    driversIn(folder, { ...shopOf(service, server), ssh: { ...ssh, ...settings } });

  beforeAll(async () => {
    const port = await freePort();
    for (const key of ['host', 'id', 'other'])
      execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', at(key)]);
    const settings = [`ListenAddress 127.0.0.1:${port}`, `HostKey ${at('host')}`, `AuthorizedKeysFile ${at('id.pub')}`];
    const plain = [
      'PidFile none',
      'StrictModes no',
      'UsePAM no',
      'PasswordAuthentication no',
      'KexAlgorithms curve25519-sha256',
    ];
    writeFileSync(at('sshd_config'), [...settings, ...plain].join('\n'));
    writeFileSync(at('known hosts'), `[127.0.0.1]:${port} ${readFileSync(at('host.pub'))}`);
    writeFileSync(at('changed'), `[127.0.0.1]:${port} ${readFileSync(at('other.pub'))}`);
    if (process.platform === 'linux' && process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true });
    sshd = startProgram('sshd', ['-D', '-e', '-f', at('sshd_config')]);
    ssh = { port, identity: 'id', known_hosts: 'known hosts', config: 'no config' };
    await waitFor('sshd', () => sshd.output().includes('Server listening'));
  });
  afterAll(() => sshd.stop());

  test('each value reaches the remote program as one literal argument', async () => {
    const hostile = [
      `web1; touch ${at('marker')}`,
      `\`touch ${at('marker')}\``,
      '{{ 7*7 }}',
      "it's \\' $HOME *\nx",
      '',
    ];
    const values = Object.fromEntries(hostile.map((value, index) => [`v.${index}`, value]));
    const task = { ssh: ['printf', '<%s>', ...Object.keys(values).map((name) => `{${name}}`)] };
    const { output } = await driversWith().run(task, { server: web1, key: 'k', values }, signal);
    expect(output).toContain(hostile.map((value) => `<${value}>`).join(''));
    expect(existsSync(at('marker'))).toBe(false);
  });

  test('an address that would be an option is refused', async () => {
    const member = { name: 'm', service: 'shop', member: { id: 'm', address: '-oProxyCommand=x' } };
    const error = await failureOf(driversWith().run({ ssh: ['true'] }, { server: member, key: 'k' }, signal));
    expect(error.message).toContain('cannot be used as a name or an address');
  });

  test('before_off vetoes by its exit code, which is told from a server that cannot be reached or trusted', async () => {
    const failure = async (settings) => {
      const drivers = driversWith({ before_off: { ssh: ['sh', '-c', 'exit 7'] } }, {}, settings);
      return (await failureOf(drivers.hook('before_off', web1, 'k', signal))).failure;
    };
    expect(await failure({})).toBe('failed');
    expect(await failure({ port: await freePort() })).toBe('unavailable');
    expect(await failure({ known_hosts: 'changed' })).toBe('refused');
    expect(await failure({ known_hosts: 'no config' })).toBe('refused');
    expect(await failure({ identity: 'other' })).toBe('refused');
  });

  test('the probe signs in, and does not run the hook', async () => {
    const results = await driversWith({ restart: { ssh: ['touch', at('restarted')] } }).probe();
    expect(results).toMatchObject([{ subject: 'restart of shop', result: 'ok' }]);
    expect(existsSync(at('restarted'))).toBe(false);
  });

  describeWith(['wakeonlan'], 'Wake-on-LAN', () => {
    const mac = '02:00:5e:10:00:01';
    const card = createSocket('udp4');
    const machine = createServer();
    let watch;
    afterAll(() => [card.close(), machine.close(), clearInterval(watch)]);

    // The machine wakes only for the packet that the reference sender makes, and stops when a file appears.
    powerContract(async () => {
      await once(card.bind(0, '127.0.0.1'), 'listening');
      const [{ port }, status_port] = [card.address(), await freePort()];
      execFileSync('wakeonlan', ['-i', '127.0.0.1', '-p', String(port), mac]);
      const [reference] = await once(card, 'message');
      card.once('message', (packet) => packet.equals(reference) && machine.listen(status_port, '127.0.0.1'));
      watch = setInterval(() => existsSync(at('halted')) && machine.listening && machine.close(), 20);
      const shutdown = { ssh: ['touch', at('halted')] };
      const power = { driver: 'wake-on-lan', mac: '{labels.mac}', broadcast: '127.0.0.1', port, status_port, shutdown };
      return { drivers: driversWith({}, { power, labels: { mac } }), server: web1, isOn: () => machine.listening };
    });

    test('the packet is sent again while the server stays off', async () => {
      const power = { driver: 'wake-on-lan', mac, broadcast: '127.0.0.1', port: card.address().port };
      const heard = once(card, 'message');
      await driversWith({}, { power }).wakeAgain(web1, signal);
      expect((await heard)[0].subarray(-6).toString('hex')).toBe(mac.replaceAll(':', ''));
    });
  });
});
