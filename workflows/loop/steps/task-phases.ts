import { DriverError } from '../../../execute/driver-error.js';
import type { Settings, Subject } from '../../../execute/drivers.js';
import type { Step, TaskCall } from '../../../knowledge/model/plan.js';
import { waitUntil, type Attempt, type Phase, type Report } from './phase.js';

const subjectOf = ({ service, job, server }: Attempt): Subject => ({
  service: service.name,
  server: job.server === undefined ? undefined : server.state,
});

const changesOf = ({ step }: Attempt) => (step as Extract<Step, { action: 'reconfigure' }>).changes;

const wantedSettings = (attempt: Attempt): Settings =>
  attempt.undoing
    ? attempt.job.memo.settings!
    : Object.fromEntries(changesOf(attempt).map(({ field, to }) => [field, to]));

const reconfigure = (attempt: Attempt) =>
  attempt.drivers.reconfigure(subjectOf(attempt), wantedSettings(attempt), attempt.signal);

async function runTask({ drivers, step, job, server, key, signal }: Attempt): Promise<Report> {
  const { task, values } = step as TaskCall;
  const on = job.server === undefined ? undefined : server.state;
  const { output } = await drivers.run(
    { ...task, timeout: task.timeout ?? step.timeoutMs },
    { server: on, key, values },
    signal,
  );
  return { output };
}

export const taskPhases = {
  'read-settings': {
    async attempt(attempt) {
      const fields = changesOf(attempt).map(({ field }) => field);
      return { memo: { settings: await attempt.drivers.settings(subjectOf(attempt), fields, attempt.signal) } };
    },
  },
  reconfigure: { guarded: true, changes: true, attempt: (attempt) => reconfigure(attempt).then(() => ({})) },
  'confirm-settings': {
    patient: true,
    async attempt(attempt) {
      if ((await reconfigure(attempt)) === 'changed') return { wait: 'the settings to take effect' };
      return { state: { settings: { ...attempt.server?.state.settings, ...wantedSettings(attempt) } } };
    },
  },

  run: { guarded: true, changes: true, attempt: runTask },

  // The server may be another plan's to start, so this only looks.
  'verify-ready': {
    async attempt({ drivers, server: { state }, service, signal }) {
      if (state.power !== 'on' || !(state.ready || service.ready)) return { wait: 'it to start' };
      const { ready, reason } = await drivers.readiness(state, signal);
      return ready ? {} : { wait: `it to be ready (${reason})` };
    },
  },
  'verify-task': {
    patient: true,
    attempt: (attempt) =>
      runTask(attempt).catch((error: unknown) => {
        if (error instanceof DriverError && error.failure === 'failed')
          return { wait: `the check to pass (${error.message})` };
        throw error;
      }),
  },
  'verify-finding': { attempt: async ({ isFindingOpen }) => (isFindingOpen ? { wait: 'the finding to close' } : {}) },

  wait: {
    untimed: true,
    async attempt(attempt) {
      const { durationMs } = attempt.step as Extract<Step, { action: 'wait' }>;
      return waitUntil(attempt.job.phaseAt + durationMs, 'the time to pass', attempt);
    },
  },
} satisfies Record<string, Phase>;
