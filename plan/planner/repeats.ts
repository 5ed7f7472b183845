import type { OpenPlan } from '../../knowledge/model/controls.js';
import type { Trigger } from '../../knowledge/model/plan.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import { untilAndWhy } from '../guards/gates.js';
import type { Situation } from '../situation.js';
import type { Given } from './scope.js';
import { isAboutSize } from './triggers.js';

const REMEDY_REST_MS = HOUR_MS;

/** Why this proposal is not to be made now: it was rejected, or it is open already. A person may always ask. */
export function alreadyAnswered(
  { controls, activity, now }: Situation,
  { name, service }: Given,
  trigger: Trigger,
): string | undefined {
  if (trigger.kind === 'manual') return undefined;
  const time = trigger.kind === 'timer' ? Math.max(now, trigger.due) : now;
  const quiet = controls.quiets.find(
    (entry) => entry.operation === name && (entry.service ?? service) === service && time < entry.until,
  );
  if (quiet) return `${quiet.by} rejected this proposal, and it stays quiet${untilAndWhy(quiet)}.`;
  if (trigger.kind !== 'finding') return undefined;

  const { finding } = trigger;
  const answersIt = ({ operation, state, impact, trigger: cause }: OpenPlan): boolean => {
    if (operation !== name) return false;
    // A running plan's servers have been taken off the count, and the rest may start at once.
    if (isAboutSize(finding)) return state === 'awaiting-approval' && impact.some((part) => part.service === service);
    if (cause?.kind === 'finding') return cause.finding.id === finding.id;
    return impact.some(({ writes }) => writes.some((server) => finding.affected?.includes(server)));
  };
  const open = activity.plans.find(answersIt);
  return open && `A plan of ${name} for this is ${open.state === 'running' ? 'running' : 'awaiting approval'} already.`;
}

/** A finding may outlast its remedy for a while, and that is no reason to restart the same servers again. */
export function recentlyRemedied({ activity, now }: Situation, trigger: Trigger, attempt: number): Set<string> {
  if (trigger.kind !== 'finding' || attempt === 1 || isAboutSize(trigger.finding)) return new Set();
  const since = Math.max(now - REMEDY_REST_MS, trigger.finding.began ?? 0);
  const remedies = activity.changes.filter(
    ({ action, time, failed }) => (action === 'restart' || action === 'run') && time >= since && !failed,
  );
  return new Set(remedies.map(({ server }) => server));
}
