import { isServing } from '../../knowledge/cms/fleet.js';
import type { Finding } from '../../knowledge/model/finding.js';
import type { GuardName, Plan, Step } from '../../knowledge/model/plan.js';
import { guardStep } from '../guards/step-guard.js';
import type { Situation } from '../situation.js';
import { firesAt, overtakenBy } from '../timers/firings.js';
import { changesSomething } from './impact.js';
import { definitionOf } from './planner.js';

export type Review = { readonly keep: true } | { readonly keep: false; readonly reason: string };

const drop = (reason: string): Review => ({ keep: false, reason });

// A freeze, a cooldown or a gap in the data may be over by the time someone approves.
const makesUnsafe = new Set<GuardName>(['min-servers', 'hold', 'need', 'reserve']);

function hasNothingLeft({ fleet }: Situation, { action, servers }: Step): boolean {
  const isDone = (name: string): boolean => {
    const state = fleet.server(name)?.state;
    if (!state) return true;
    if (action === 'turn-on' || action === 'join') return isServing(state);
    return (action === 'drain' || action === 'turn-off' || action === 'restart') && state.power === 'off';
  };
  return servers.length > 0 && servers.every(isDone);
}

/**
 * Whether a plan that awaits approval is still safe and useful. It need not be the plan that would be made now: an
 * approval covers any subset, guards trim each step, and a remainder follows in another plan.
 */
export function reviewWaitingPlan(situation: Situation, plan: Plan, findingNow?: Finding): Review {
  const { site, needs, now } = situation;
  const operation = site.operations[plan.operation];
  if (!operation) return drop(`The site no longer has the operation ${plan.operation}.`);
  if (definitionOf(operation) !== plan.definition) return drop(`The operation ${plan.operation} has been edited.`);
  if (findingNow?.state === 'closed' && findingNow.kind !== 'message') return drop('The finding has closed.');
  if (plan.trigger.kind === 'timer' && !firesAt(site, plan.operation, plan.trigger.due))
    return drop('Its calendar has been edited, and the timer no longer fires at that time.');
  const later = plan.trigger.kind === 'timer' ? overtakenBy(site, plan.operation, plan.trigger.due, now) : undefined;
  if (later) return drop(`The timer of ${later.operation} has come due since.`);
  if (plan.notBefore > now) return { keep: true };

  const steps = plan.steps.filter(changesSomething);
  if (steps.every((step) => hasNothingLeft(situation, step)))
    return drop('Its servers are as it would leave them already.');
  // Only the first step can be judged against the fleet as it is; with batches, each that opens one.
  const opening = steps.filter(({ action, service }) => action === steps[0]!.action && service === steps[0]!.service);
  let reason = '';
  for (const step of opening) {
    const { blocked, refused } = guardStep(situation, plan, step);
    const isFresh = site.services.get(step.service ?? '')?.metrics === 'none' || needs.get(step.service ?? '')?.fresh;
    const isFinal = ({ guard, lasting }: NonNullable<typeof blocked>): boolean =>
      lasting || (isFresh === true && makesUnsafe.has(guard));
    if (!blocked || ![blocked, ...refused].every(isFinal)) return { keep: true };
    reason ||= blocked.reason;
  }
  return drop(reason);
}
