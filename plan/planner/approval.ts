import { formatCount } from '../../knowledge/model/format.js';
import type { ApprovalTerms, ServiceImpact, Step, Trigger } from '../../knowledge/model/plan.js';
import type { Operation } from '../dsl/operation.js';
import type { Situation } from '../situation.js';
import { changesSomething } from './impact.js';

const MAX_REMINDERS = 24;

/** Of the servers that a timer's steps would wake, those whose shutdown a person approved. Undefined if they do more. */
export function approvedSleepers(
  { activity }: Situation,
  trigger: Trigger,
  steps: readonly Step[],
): { approved: string[]; others: string[] } | undefined {
  const changing = steps.filter(changesSomething);
  if (trigger.kind !== 'timer' || !changing.every(({ action }) => action === 'turn-on' || action === 'join'))
    return undefined;
  const wasApproved = new Map<string, boolean>();
  for (const { server, action, approved = false, failed } of activity.changes) {
    if (!failed) wasApproved.set(server, approved && (action === 'turn-off' || action === 'drain'));
  }
  const servers = [...new Set(changing.flatMap((step) => step.servers))];
  return {
    approved: servers.filter((name) => wasApproved.get(name)),
    others: servers.filter((name) => !wasApproved.get(name)),
  };
}

/** Why no one need be asked, if that is so. */
function standingApproval(
  situation: Situation,
  { approval }: Operation,
  trigger: Trigger,
  steps: readonly Step[],
  impact: readonly ServiceImpact[],
): string | undefined {
  if (!steps.some(changesSomething)) return 'It changes nothing.';
  if (approval.auto) return 'The operation says "approval: auto".';
  if (approvedSleepers(situation, trigger, steps)?.others.length === 0)
    return 'The approval of the shutdown also covers waking these servers.';
  if (approval.auto_up_to === undefined) return undefined;
  // A step that names no servers may touch any number of them.
  const sizeOf = ({ action, service, servers }: Step): number => {
    if (servers.length > 0) return 0;
    return action === 'reconfigure'
      ? Math.max(1, situation.fleet.serversOf(service!).length)
      : Number(action === 'run');
  };
  const size =
    impact.reduce((sum, { writes, provisions }) => sum + writes.length + Math.abs(provisions), 0) +
    steps.reduce((sum, step) => sum + sizeOf(step), 0);
  return size <= approval.auto_up_to
    ? `It changes ${formatCount(size, 'server')}, and up to ${approval.auto_up_to} need no approval.`
    : undefined;
}

export function approvalTerms(
  situation: Situation,
  operation: Operation,
  trigger: Trigger,
  steps: readonly Step[],
  impact: readonly ServiceImpact[],
): ApprovalTerms {
  const { roles, count, expires, ask, remind, notify, on_timeout, auto_up_to } = operation.approval;
  const standing = standingApproval(situation, operation, trigger, steps, impact);
  const { now } = situation;
  const due = trigger.kind === 'timer' ? Math.max(now, trigger.due) : now;
  // A timer that goes ahead unless someone objects does so at its own time, unless people were asked very late.
  const expiresAt =
    on_timeout === 'approve' && due > now && !standing
      ? Math.max(due, now + Math.min(ask, expires) / 2)
      : due + expires;
  const every = Math.max(remind ?? (expiresAt - now) / 2, (expiresAt - now) / (MAX_REMINDERS + 1));
  const reminders = standing ? 0 : Math.ceil((expiresAt - now) / every - 1e-9) - 1;
  const asking = `${count === 1 ? 'One person' : `${count} different people`} with the role ${roles.join(' or ')} must approve`;
  return {
    required: standing === undefined,
    reason:
      standing ??
      `${asking}${auto_up_to === undefined ? '' : `, since it changes more than ${formatCount(auto_up_to, 'server')}`}.`,
    roles,
    count,
    expiresAt,
    onTimeout: on_timeout,
    remindAt: Array.from({ length: reminders }, (_, index) => Math.round(now + (index + 1) * every)),
    notify,
  };
}
