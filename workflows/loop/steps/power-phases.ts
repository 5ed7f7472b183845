import { DriverError } from '../../../execute/driver-error.js';
import type { PowerState } from '../../../execute/drivers.js';
import { waitUntil, type Attempt, type Phase, type Report, type Setting } from './phase.js';
import { onceDrained } from './traffic-phases.js';

const LONGEST_SETTLING_MS = 60_000;

async function powerOf({ drivers, server, signal }: Attempt): Promise<PowerState> {
  const power = await drivers.powerState(server.state, signal);
  if (power === undefined) throw new DriverError('refused', `${server.name} has no power driver; give it "power:"`);
  return power;
}

/** A device that is on its way to the other state may drop a request, so that is waited out. */
const readPowerPast = (transition: 'starting' | 'stopping'): Phase => ({
  async attempt(attempt) {
    const power = await powerOf(attempt);
    if (power === transition) return { wait: `it to finish ${transition}` };
    const isBooting = power === 'starting' || (power === 'on' && attempt.server.state.power === 'starting');
    return {
      memo: { power, ...(isBooting && { poweredAt: attempt.now() }) },
      state: { power, ...(power !== 'on' && { ready: false }) },
    };
  },
});

const isBeingStarted = ({ job }: Setting): boolean => job.memo.poweredAt !== undefined;
const isOn = ({ job }: Setting): boolean => job.memo.power === 'on';

async function askBeforeOff({ drivers, server, key, signal }: Attempt): Promise<Report> {
  try {
    return { output: (await drivers.hook('before_off', server.state, key, signal))?.output };
  } catch (error) {
    if (error instanceof DriverError && error.failure === 'failed')
      return { veto: `before_off vetoed: ${error.message}` };
    throw error;
  }
}

export const powerPhases = {
  'read-power-to-start': readPowerPast('stopping'),
  'read-power-to-stop': readPowerPast('starting'),

  'power-on': {
    needed: ({ job }) => job.memo.power === 'off',
    guarded: true,
    changes: true,
    mark: (_, now) => ({ power: 'starting', ready: false, since: now }),
    async attempt({ drivers, server, signal, now }) {
      const poweredAt = now();
      await drivers.turnOn(server.state, signal);
      return { memo: { poweredAt } };
    },
  },

  'confirm-on': {
    needed: isBeingStarted,
    patient: true,
    async attempt(attempt) {
      if ((await powerOf(attempt)) === 'on') return { state: { power: 'on' } };
      await attempt.drivers.wakeAgain(attempt.server.state, attempt.signal);
      return { wait: 'it to power on' };
    },
  },

  // A BMC says "on" long before anything runs, so with no probe the stated boot time is all there is to go by.
  boot: {
    needed: (setting) => isBeingStarted(setting) && !setting.service.ready,
    untimed: true,
    attempt: async (attempt) =>
      waitUntil(attempt.job.memo.poweredAt! + attempt.server.hardware.boot, 'it to boot', attempt),
  },

  'after-on': {
    needed: (setting) =>
      setting.service.after_on !== undefined && (isBeingStarted(setting) || setting.job.procedure === 'welcome'),
    patient: true,
    attempt: async ({ drivers, server, key, signal }) => ({
      output: (await drivers.hook('after_on', server.state, key, signal))?.output,
    }),
  },

  ready: {
    async attempt({ drivers, server, service, job, signal, now }) {
      const { power } = server.state;
      if (power === 'off' || power === 'stopping') throw new DriverError('refused', `it is ${power}`);
      if (power === 'starting')
        return { wait: 'it to power on', state: { power: (await drivers.powerState(server.state, signal)) ?? power } };
      const { ready, reason } = await drivers.readiness(server.state, signal);
      if (!ready) return { wait: `it to be ready (${reason})` };
      const { poweredAt } = job.memo;
      const isEnough = service.balancers.length === 0 && job.procedure === 'turn-on';
      return {
        state: {
          ready,
          ...(isEnough && { traffic: 'joined' }),
          ...(poweredAt !== undefined && service.ready && { measuredBootMs: now() - poweredAt }),
        },
      };
    },
  },

  'before-off': {
    needed: (setting) =>
      setting.service.before_off !== undefined && (isOn(setting) || setting.server.state.member !== undefined),
    guarded: true,
    attempt: askBeforeOff,
  },

  'power-off': {
    needed: isOn,
    guarded: true,
    changes: true,
    attempt: onceDrained(async ({ drivers, server, signal }) => {
      await drivers.turnOff(server.state, signal);
      return { state: { power: 'stopping', ready: false } };
    }),
  },

  'confirm-off': {
    needed: ({ job }) => job.memo.power !== 'off',
    patient: true,
    async attempt(attempt) {
      const power = await powerOf(attempt);
      if (power !== 'off') return { wait: `it to power off (it is ${power})` };
      return { memo: { power }, state: { power, ready: false, traffic: 'drained' } };
    },
  },

  'restart-task': {
    guarded: true,
    changes: true,
    mark: () => ({ ready: false }),
    attempt: onceDrained(async ({ drivers, server, key, signal, now }) => {
      const result = await drivers.hook('restart', server.state, key, signal);
      return { output: result?.output, state: { since: now() } };
    }),
  },

  // A restart task may return at once, and a rolling restart would then have every server starting together.
  settle: {
    needed: ({ service }) => !service.ready,
    untimed: true,
    attempt: async (attempt) =>
      waitUntil(
        attempt.job.phaseAt + Math.min(attempt.server.hardware.boot, LONGEST_SETTLING_MS),
        'it to start',
        attempt,
      ),
  },
} satisfies Record<string, Phase>;
