import { DriverError } from '../../../execute/driver-error.js';
import { hashId } from '../../../knowledge/model/hash.js';
import type { Step } from '../../../knowledge/model/plan.js';
import type { Attempt, Phase } from './phase.js';
import { holdUps } from './traffic-phases.js';

type PoolStep = Extract<Step, { action: 'provision' | 'deprovision' }>;

const countOf = ({ step, job }: Attempt): number => job.memo.count ?? (step as PoolStep).count;

/** The step's floor, less whatever part of the move the guards kept back. */
function floorOf(attempt: Attempt): number {
  const { action, floor, count } = attempt.step as PoolStep;
  return floor! + (action === 'provision' ? -1 : 1) * (count - countOf(attempt));
}

const readPool = ({ drivers, service, signal, together }: Attempt) =>
  together(() => drivers.pool(service.name, signal));

export const poolPhases = {
  'read-pool': {
    async attempt(attempt) {
      const pool = await readPool(attempt);
      const { desired, floor, members } = pool;
      return { pool, memo: { pool: { desired, floor, members: members.map(({ name }) => name) } } };
    },
  },

  // The provider records the key, so a repeat after a crash creates nothing.
  'add-members': {
    guarded: true,
    changes: true,
    async attempt(attempt) {
      await attempt.drivers.provision(attempt.service.name, countOf(attempt), attempt.key, attempt.signal);
      return {};
    },
  },

  'set-floor': {
    guarded: true,
    changes: true,
    async attempt(attempt) {
      const { undoing, step, job } = attempt;
      const before = job.memo.pool!.floor;
      // The floor may have moved past the plan's since it was made, and growth must not bring it down.
      const further = step.action === 'provision' ? Math.max : Math.min;
      const floor = undoing ? before! : further(floorOf(attempt), before ?? floorOf(attempt));
      await attempt.drivers.setFloor(attempt.service.name, floor, attempt.signal);
      return { pool: await readPool(attempt) };
    },
  },

  'await-members': {
    patient: true,
    async attempt(attempt) {
      const { pool: before, adopted = [] } = attempt.job.memo;
      const pool = await readPool(attempt);
      const isFloor = (attempt.step as PoolStep).floor !== undefined;
      if (!isFloor && pool.desired <= before!.desired && pool.members.length <= before!.members.length) {
        const advice = 'if another autoscaler owns the pool, write "manage: floor"';
        throw new DriverError('failed', `something else set the pool's size back to ${pool.desired}; ${advice}`);
      }
      const known = new Set([...before!.members, ...adopted]);
      // A plan keeps to the members that it saw first, since those that came later may be another plan's.
      const claimed = new Set(attempt.job.memo.created);
      const own = pool.members
        .filter(({ name, phase }) => !known.has(name) && phase !== 'leaving')
        .sort((a, b) => Number(claimed.has(b.name)) - Number(claimed.has(a.name)))
        .slice(0, isFloor ? undefined : countOf(attempt) - adopted.length);
      const adopt = own.filter(({ phase }) => phase === 'ready').map(({ name }) => name);
      const missing = isFloor
        ? floorOf(attempt) - pool.members.filter(({ phase }) => phase === 'ready').length
        : countOf(attempt) - adopted.length - adopt.length;
      const memo = { adopted: [...adopted, ...adopt], created: [...adopted, ...own.map(({ name }) => name)] };
      return { pool, adopt, memo, ...(missing > 0 && { wait: `${missing} more of its members to be ready` }) };
    },
  },

  'remove-member': {
    guarded: true,
    changes: true,
    async attempt(attempt) {
      const { drivers, service, plan, index, signal } = attempt;
      const held = await attempt.together(async (members) => {
        const reports = await holdUps(attempt, members);
        const drained = members.filter(({ name }) => !reports.has(name));
        const names = drained.map(({ name }) => name);
        try {
          await drivers.deprovision(service.name, drained, hashId(plan.id, index, names), signal);
        } catch (error) {
          if (!(error instanceof DriverError && error.failure === 'held')) throw error;
          // The provider protects one of them and has removed none, so all are still needed at the balancers.
          for (const name of names) reports.set(name, { veto: error.message });
        }
        return reports;
      });
      return held.get(attempt.server.name) ?? { state: { power: 'stopping', ready: false } };
    },
  },

  'confirm-gone': {
    patient: true,
    async attempt(attempt) {
      const pool = await readPool(attempt);
      const isThere = pool.members.some(({ name }) => name === attempt.job.server);
      return { pool, ...(isThere && { wait: 'it to leave the pool' }) };
    },
  },
} satisfies Record<string, Phase>;
