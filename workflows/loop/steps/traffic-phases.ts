import { DriverError } from '../../../execute/driver-error.js';
import { formatCount } from '../../../knowledge/model/format.js';
import type { ServerState } from '../../../knowledge/model/server-state.js';
import { waitUntil, type Attempt, type Phase, type Report, type Setting } from './phase.js';

const inMaintenance: Report = { skip: 'it is in maintenance at a balancer', state: { maintenance: true } };

const draining = (active: number): Report => ({ wait: `it to drain (${formatCount(active, 'connection')})` });

/** Each call applies the drain again, so a balancer's reload cannot undo it. */
async function drain({ drivers, server, signal }: Attempt): Promise<Report> {
  const { state, active, maintenance } = await drivers.drain(server.state, signal);
  if (maintenance) return inMaintenance;
  return state === 'drained' ? { state: { traffic: state } } : draining(active);
}

/**
 * The last look before servers are stopped, since a hook or an outage may have lasted past a balancer's reload. It
 * gives a report for each that may not be stopped yet.
 */
export async function holdUps(
  { drivers, signal }: Attempt,
  servers: readonly ServerState[],
): Promise<Map<string, Report>> {
  const reports = new Map<string, Report>();
  try {
    const traffic = await drivers.traffic(servers, signal);
    for (const server of servers) {
      const seen = traffic?.get(server.name);
      if (seen?.maintenance) reports.set(server.name, inMaintenance);
      else if (seen && seen.state !== 'drained')
        reports.set(server.name, draining((await drivers.drain(server, signal)).active));
    }
  } catch (error) {
    if (!(error instanceof DriverError && error.retryable)) throw error;
    for (const { name } of servers) reports.set(name, { wait: `an answer (${error.message})` });
  }
  return reports;
}

export const onceDrained =
  (stop: (attempt: Attempt) => Promise<Report>) =>
  async (attempt: Attempt): Promise<Report> =>
    (await attempt.together((servers) => holdUps(attempt, servers))).get(attempt.server.name) ?? stop(attempt);

async function join({ drivers, server, signal }: Attempt): Promise<Report> {
  const { state } = await drivers.join(server.state, signal);
  return state === 'joined' ? { state: { traffic: state } } : { wait: 'every balancer to send it traffic' };
}

/** The changing call is a phase apart from its confirmation, since only its failures use up retries. */
const firstCall =
  (call: (attempt: Attempt) => Promise<Report>) =>
  async (attempt: Attempt): Promise<Report> => ({ state: (await call(attempt)).state });

const markDraining: Phase['mark'] = ({ traffic }) => (traffic === 'joined' ? { traffic: 'draining' } : {});

const leansOnItLater = ({ plan, index, undoing }: Setting): boolean =>
  !undoing && plan.steps.slice(index + 1).some(({ action }) => action === 'drain' || action === 'deprovision');

export const trafficPhases = {
  // Nothing is marked or changed unless every balancer answers.
  'read-balancers': {
    async attempt({ drivers, server, signal, together }) {
      const traffic = (await together((servers) => drivers.traffic(servers, signal)))?.get(server.name);
      return traffic?.maintenance ? inMaintenance : { memo: { traffic: traffic?.state ?? server.state.traffic } };
    },
  },

  drain: { guarded: true, changes: true, mark: markDraining, attempt: firstCall(drain) },
  'confirm-drain': { needed: ({ server }) => server.state.traffic !== 'drained', patient: true, attempt: drain },
  'drain-again': {
    needed: ({ job }) => job.memo.power !== 'off',
    guarded: true,
    patient: true,
    mark: markDraining,
    attempt: drain,
  },

  join: { guarded: true, changes: true, attempt: firstCall(join) },
  'confirm-join': { needed: ({ server }) => server.state.traffic !== 'joined', patient: true, attempt: join },

  // A server warms on real traffic, so the wait comes after it joins and before the plan takes another away.
  'warm-up': {
    needed: (setting) => !!setting.service.warmup && leansOnItLater(setting),
    untimed: true,
    attempt: async (attempt) => waitUntil(attempt.job.phaseAt + attempt.service.warmup!, 'it to warm up', attempt),
  },
} satisfies Record<string, Phase>;
