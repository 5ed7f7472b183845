import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scratchFolder } from '../../testing/files.js';
import { describeWith, startProgram } from '../../testing/programs.js';
import { waitFor } from '../../testing/wait.js';
import { powerContract } from '../contract.fixture.js';
import { driversIn, failureOf, linesOf, shopOf, signal, target } from '../drivers.fixture.js';
import { freePort } from '../free-port.js';
import { dcmiWatts } from './power.js';

const web1 = target('web1');
const chassis = `#!/bin/sh
cd "$(dirname "$0")"
if [ "$1" = get ]; then tail -n 1 calls | grep -q 'power 1' && echo power:1 || echo power:0; else echo "$2 $3" >>calls; fi
`;

describeWith(['ipmi_sim', 'ipmitool'], 'OpenIPMI', () => {
  const folder = scratchFolder({
    'chassis.sh': chassis,
    calls: '',
    right: 'bmc-password',
    wrong: 'not-the-password',
    'state/.keep': '',
    'bmc.emu': 'mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\nmc_enable 0x20\n',
  });
  let bmc, port;
  const driversWith = (file) =>
    driversIn(
      folder,
      shopOf(
        {},
        { power: { driver: 'ipmi', host: '{address}', port, user: 'admin', password: { file }, cipher_suite: 3 } },
      ),
    );

  beforeAll(async () => {
    port = await freePort();
    const lan = [
      'startlan 1',
      `addr 127.0.0.1 ${port}`,
      'priv_limit admin',
      'allowed_auths_admin md5',
      `guid ${'a1'.repeat(16)}`,
      'endlan',
    ];
    const rest = [`chassis_control "${folder}/chassis.sh"`, 'user 2 true "admin" "bmc-password" admin 10 md5'];
    writeFileSync(path.join(folder, 'lan.conf'), ['name "bmc"', 'set_working_mc 0x20', ...lan, ...rest, ''].join('\n'));
    bmc = startProgram('ipmi_sim', ['-c', 'lan.conf', '-f', 'bmc.emu', '-s', 'state', '-n'], { cwd: folder });
    await waitFor('ipmi_sim', () => driversWith('right').powerState(web1, signal));
  });
  afterAll(() => bmc.stop());

  powerContract(() => ({
    drivers: driversWith('right'),
    server: web1,
    isOn: () => linesOf(folder, 'calls').at(-1) === 'power 1',
  }));

  test('off is a request to shut down, never a cut', async () => {
    await driversWith('right').turnOn(web1, signal);
    await driversWith('right').turnOff(web1, signal);
    expect(linesOf(folder, 'calls').slice(-2)).toEqual(['power 1', 'shutdown 1']);
  });

  test('a wrong password is refused for good, and a BMC with no meter gives no watts', async () => {
    const error = await failureOf(driversWith('wrong').powerState(web1, signal));
    expect(error).toMatchObject({ failure: 'refused', message: expect.stringContaining('refused the login') });
    expect(await driversWith('right').watts(web1, signal)).toBeUndefined();
  });
});

test('a DCMI reading counts only while the meter is on', () => {
  const reading = (state) =>
    `\n    Instantaneous power reading:      220 Watts\n    Power reading state is:           ${state}\n`;
  expect([dcmiWatts(reading('activated')), dcmiWatts(reading('deactivated'))]).toEqual([220, undefined]);
});
