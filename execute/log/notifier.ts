import type { Call } from '../call.js';
import type { Notifier } from '../ports.js';

export function logNotifier(call: Call): Notifier {
  const { logger } = call.surroundings;
  return {
    async send({ title, ...notice }) {
      const level = ({ info: 'info', resolved: 'info', warning: 'warn', critical: 'error' } as const)[notice.severity];
      logger[level]({ notice }, title);
    },
    probe: async () => "notices go to Headroom's log and the console",
  };
}
