import { parseNumber } from '../../knowledge/site/quantities.js';
import type { Call } from '../call.js';
import { DriverError } from '../driver-error.js';
import type { Power } from '../ports.js';
import type { Of } from '../settings/common.js';
import type { PowerSettings } from '../settings/power.js';
import { outputOf, requirePrograms } from '../transport/program.js';

const states = ['on', 'off', 'starting', 'stopping'] as const;

export function commandPower(settings: Of<PowerSettings, 'command'>, call: Call): Power {
  const run = (command: readonly string[]): Promise<string> => outputOf(call, command, settings.env);
  return {
    async state() {
      const printed = await run(settings.status);
      const state = states.find((known) => known === printed.toLowerCase());
      if (!state) throw new DriverError('refused', `"status" printed "${printed}"; it must print on or off`);
      return state;
    },
    turnOn: async () => void (await run(settings.turn_on)),
    turnOff: async () => void (await run(settings.turn_off)),
    async watts() {
      if (!settings.watts) return undefined;
      const printed = await run(settings.watts);
      const watts = parseNumber(printed.replace(/\s*w(atts)?$/i, '')) ?? -1;
      if (watts < 0) throw new DriverError('refused', `"watts" printed "${printed}"; it must print a number`);
      return watts;
    },
    probe: () => requirePrograms(call, [settings.turn_on, settings.turn_off]),
  };
}
