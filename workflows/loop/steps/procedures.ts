import type { Job } from '../../../knowledge/model/plan-record.js';
import type { Step } from '../../../knowledge/model/plan.js';
import type { WholeService } from '../loop.js';
import type { Phase } from './phase.js';
import { poolPhases } from './pool-phases.js';
import { powerPhases } from './power-phases.js';
import { taskPhases } from './task-phases.js';
import { trafficPhases } from './traffic-phases.js';

const phases = { ...powerPhases, ...trafficPhases, ...poolPhases, ...taskPhases };
type PhaseName = keyof typeof phases;

const start = ['power-on', 'confirm-on', 'boot', 'after-on', 'ready'] as const;
const stop = ['read-power-to-stop', 'drain-again', 'before-off', 'power-off', 'confirm-off'] as const;
const join = ['join', 'confirm-join'] as const;

/** What each kind of job does, in order: observe, change the difference, confirm. */
export const procedures = {
  'turn-on': ['read-power-to-start', ...start],
  'turn-off': stop,
  join: ['read-balancers', 'ready', ...join, 'warm-up'],
  drain: ['read-balancers', 'drain', 'confirm-drain'],
  restart: ['drain-again', 'restart-task', 'settle', 'ready'],
  'power-cycle': [...stop, ...start],
  provision: ['read-pool', 'add-members', 'await-members'],
  welcome: ['after-on', 'ready', ...join, 'warm-up'],
  deprovision: ['drain-again', 'before-off', 'remove-member', 'confirm-gone'],
  'raise-floor': ['read-pool', 'set-floor', 'await-members'],
  'lower-floor': ['read-pool', 'set-floor'],
  'restore-floor': ['set-floor'],
  reconfigure: ['read-settings', 'reconfigure', 'confirm-settings'],
  'restore-settings': ['reconfigure', 'confirm-settings'],
  run: ['run'],
  'verify-ready': ['verify-ready'],
  'verify-task': ['verify-task'],
  'verify-finding': ['verify-finding'],
  wait: ['wait'],
  // For a drained server that is wanted after all; the second, where a request to power it off may have gone out.
  'give-back': ['ready', ...join],
  'bring-back': ['read-power-to-start', ...start, ...join],
} as const satisfies Record<string, readonly PhaseName[]>;

export type Procedure = keyof typeof procedures;

export const phaseOf = (job: Job): Phase => phases[job.phase as PhaseName];
export const phasesOf = (job: Job): readonly string[] => procedures[job.procedure as Procedure];
export const isReturning = ({ procedure }: Job): boolean => procedure === 'give-back' || procedure === 'bring-back';

export function procedureFor(step: Exclude<Step, { action: 'notify' }>, service: WholeService | undefined): Procedure {
  switch (step.action) {
    case 'restart':
      return service?.restart ? 'restart' : 'power-cycle';
    case 'provision':
      return step.floor === undefined ? 'provision' : 'raise-floor';
    case 'deprovision':
      return step.floor === undefined ? 'deprovision' : 'lower-floor';
    case 'verify':
      return step.check === 'finding-closed' ? 'verify-finding' : `verify-${step.check}`;
    default:
      return step.action;
  }
}

export function newJob(procedure: Procedure, server: string | undefined, now: number, timeoutMs: number): Job {
  const phase = procedures[procedure][0];
  return {
    server,
    procedure,
    phase,
    state: 'open',
    dueAt: now,
    phaseAt: now,
    deadline: now + timeoutMs,
    failures: 0,
    memo: {},
  };
}
