import pLimit from 'p-limit';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import type { Target } from '../drivers.js';
import type { Balancer, Seat } from '../ports.js';
import type { BalancerSettings } from '../settings/balancer.js';
import type { Of } from '../settings/common.js';
import { outputOf, requirePrograms } from '../transport/program.js';

export function commandBalancer(settings: Of<BalancerSettings, 'command'>, call: Call): Balancer {
  const run = (command: readonly string[], server: Target): Promise<string> =>
    outputOf(call.within({ server }), command, settings.env);

  async function seatOf(server: Target): Promise<Seat> {
    const printed = await run(settings.status, server);
    const [, state, active] = /^(joined|draining|drained|maintenance)(?:\s+(\d+))?$/.exec(printed.toLowerCase()) ?? [];
    if (state === undefined) {
      const advice = 'it must print joined, draining, drained or maintenance';
      throw new DriverError('refused', `"status" printed "${printed}" for ${server.name}; ${advice}`);
    }
    return {
      admitted: state === 'joined',
      active: Number(active ?? (state === 'draining' ? 1 : 0)),
      maintenance: state === 'maintenance',
    };
  }

  return {
    seats: (servers) => pLimit(8).map(servers, seatOf),
    join: async (server) => void (await run(settings.join, server)),
    async drain(server) {
      if ((await seatOf(server)).admitted) await run(settings.drain, server);
    },
    probe: () => requirePrograms(call, [settings.join, settings.drain]),
  };
}
