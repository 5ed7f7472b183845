import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import type { Power } from '../ports.js';
import type { Of } from '../settings/common.js';
import type { PowerSettings } from '../settings/power.js';
import { exitError, runProgram, type Exit } from '../transport/program.js';

// Asking again with a wrong password would lock the account.
const BAD_LOGIN = /RAKP 2 HMAC is invalid|unauthorized name|invalid role|[Ii]nsufficient privilege|no matching cipher/;

export function ipmiPower(settings: Of<PowerSettings, 'ipmi'>, call: Call): Power {
  async function ipmitool(...command: string[]): Promise<Exit> {
    const { host, port, user, password, cipher_suite } = settings;
    const session = [
      ...['-I', 'lanplus', '-H', call.fill.word(host), '-p', String(port), '-N', '2', '-R', '3'],
      ...['-U', call.fill.text(await call.secrets.read(user)), '-E'],
      ...(cipher_suite === undefined ? [] : ['-C', String(cipher_suite)]),
    ];
    // Only with -v does ipmitool tell a wrong password from a silent BMC.
    const exit = await runProgram(call, ['ipmitool', '-v', ...session, ...command], { IPMITOOL_PASSWORD: password });
    if (exit.code !== 0 && BAD_LOGIN.test(exit.stderr + exit.stdout)) {
      throw new DriverError('refused', 'the BMC refused the login; check "user", "password" and "cipher_suite"');
    }
    if (/Unable to establish/.test(exit.stderr)) {
      throw new DriverError(
        'unavailable',
        `no session with ${call.fill.text(host)}:${port}; check that IPMI over LAN is on, and reachable by UDP`,
      );
    }
    return exit;
  }

  async function chassisPower(action: 'status' | 'on' | 'soft'): Promise<string> {
    const exit = await ipmitool('chassis', 'power', action);
    if (exit.code !== 0)
      throw exitError('ipmitool', exit, /Invalid (data|command)/.test(exit.stderr) ? 'refused' : 'unavailable');
    return exit.stdout;
  }

  return {
    async state() {
      const printed = await chassisPower('status');
      const state = /Chassis Power is (on|off)/.exec(printed)?.[1];
      if (!state) throw new DriverError('unavailable', `ipmitool printed "${printed.trim()}"`);
      return state as 'on' | 'off';
    },
    turnOn: async () => void (await chassisPower('on')),
    turnOff: async () => void (await chassisPower('soft')),
    watts: async () => dcmiWatts((await ipmitool('dcmi', 'power', 'reading')).stdout),
  };
}

/** A BMC whose meter is switched off still prints a reading, of zero. */
export function dcmiWatts(printed: string): number | undefined {
  const watts = /Instantaneous power reading:\s+(\d+) Watts/.exec(printed)?.[1];
  return watts === undefined || /state is:\s+deactivated/.test(printed) ? undefined : Number(watts);
}
