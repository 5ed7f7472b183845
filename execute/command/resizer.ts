import { parseBytes, parseNumber } from '../../knowledge/site/quantities.js';
import type { Call } from '../call.js';
import type { Resizer } from '../ports.js';
import type { ResizerSettings } from '../site.js';
import { outputOf } from '../transport/program.js';

function valueOf(setting: string, printed: string): string | number {
  if (setting !== 'cores' && setting !== 'memory') return printed;
  return parseNumber(printed) ?? parseBytes(printed) ?? printed;
}

export function commandResizer(settings: ResizerSettings, call: Call): Resizer {
  return {
    async read(names) {
      const entries: [string, string | number][] = [];
      for (const setting of names) {
        const printed = await outputOf(call.within({ values: { setting } }), settings.get, settings.env);
        entries.push([setting, valueOf(setting, call.secrets.scrub(printed))]);
      }
      return Object.fromEntries(entries);
    },
    async apply(changed) {
      for (const [setting, value] of Object.entries(changed)) {
        await outputOf(call.within({ values: { setting, value: String(value) } }), settings.set, settings.env);
      }
    },
  };
}
