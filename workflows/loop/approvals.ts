import { hasRole, type Actor, type Role } from '../../knowledge/model/actor.js';
import type { Finding } from '../../knowledge/model/finding.js';
import { formatCount, formatNames, formatTime } from '../../knowledge/model/format.js';
import { isOpen, type PlanRecord } from '../../knowledge/model/plan-record.js';
import type { Plan } from '../../knowledge/model/plan.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { reviewWaitingPlan } from '../../plan/planner/review.js';
import { serviceOf } from '../../plan/planner/triggers.js';
import { setControls } from './controls.js';
import { endPlan } from './ending.js';
import type { Gate } from './interpreter.js';
import { HEADROOM, type Desk } from './loop.js';
import { noticeOfPlan } from './notices.js';
import { awaitsEarlierTimer, ORDER_POLL_MS } from './timer-order.js';

const DEFAULT_QUIET_MS = HOUR_MS;
/** A plan that needs no approval is looked at again only if it has lain this long. */
const FRESH_PLAN_MS = 60_000;

export function askForApproval(desk: Desk, plan: Plan, reminder = 0): Promise<void> {
  const { count, roles, expiresAt, onTimeout } = plan.approval;
  const terms = `It needs ${formatCount(count, 'approval')} (${roles.join(' or ')}) by ${formatTime(expiresAt)}`;
  return noticeOfPlan(desk, plan, `ask-${reminder}`, {
    severity: 'warning',
    title: `${reminder > 0 ? 'Still waiting for approval' : 'Approval needed'}: ${plan.summary}`,
    text: [...plan.reasons, `${terms}, and ${onTimeout === 'approve' ? 'runs' : 'expires'} otherwise.`].join('\n'),
  });
}

async function markApproved(desk: Desk, { plan, status }: PlanRecord, by: string): Promise<void> {
  status.state = 'running';
  await noticeOfPlan(desk, plan, 'answered', { severity: 'resolved', title: `Approved by ${by}: ${plan.summary}` });
}

async function findingNow(desk: Desk, then: Finding): Promise<Finding> {
  const stored = await desk.records.finding(then.id);
  return stored ?? (await desk.shortagesUnderHolds()).find(({ id }) => id === then.id) ?? { ...then, state: 'closed' };
}

/** Silence is consent only if Headroom was there to hear an objection. */
const hasMissedItsEnd = ({ now }: Desk, { plan: { approval }, status }: PlanRecord): boolean =>
  status.state === 'awaiting-approval' &&
  now - (approval.remindAt[status.reminders] ?? approval.expiresAt) > FRESH_PLAN_MS;

/** Ends a plan that has not begun, if its time has run out or it is no longer right. True if it did. */
export async function retireIfStale(desk: Desk, record: PlanRecord): Promise<boolean> {
  const { plan, status } = record;
  const { required, expiresAt, onTimeout } = plan.approval;
  if (!required && desk.now - plan.createdAt < FRESH_PLAN_MS) return false;
  // A timer that needs no approval runs however late it is, and a finding's plan while the finding is open.
  const lapses = (required && onTimeout === 'expire') || (plan.trigger.kind === 'manual' && status.state === 'running');
  if (desk.now >= expiresAt && lapses) {
    const what = status.state === 'running' ? 'It could not be started' : 'It was not approved';
    await endPlan(desk, record, 'expired', `${what} by ${formatTime(expiresAt)}`);
    return true;
  }
  if (desk.now >= expiresAt && hasMissedItsEnd(desk, record)) {
    await endPlan(desk, record, 'superseded', 'Headroom was down while people could have objected');
    return true;
  }
  const finding = plan.trigger.kind === 'finding' ? await findingNow(desk, plan.trigger.finding) : undefined;
  const review = reviewWaitingPlan(await desk.situation(), plan, finding);
  if (!review.keep) await endPlan(desk, record, 'superseded', review.reason);
  return !review.keep;
}

/** Reminds, expires or starts a waiting plan, as the time has it. */
export async function reviewPlan(desk: Desk, id: string): Promise<Gate> {
  const record = await desk.records.plan(id);
  if (!record || !isOpen(record.status)) return { kind: 'closed' };
  const { plan, status } = record;
  const { now } = desk;
  const open: Gate = { kind: 'open', next: status.step, steps: plan.steps.length };
  if (status.startedAt !== undefined) return open;
  if (await retireIfStale(desk, record)) return { kind: 'closed' };

  const { expiresAt, remindAt } = plan.approval;
  if (status.state === 'awaiting-approval' && now >= expiresAt) {
    await markApproved(desk, record, 'its timeout');
    await desk.audit(
      HEADROOM,
      'plan.approved',
      id,
      'Nobody answered in time, and the operation says "on_timeout: approve".',
    );
  }
  const reminders = remindAt.filter((time) => time <= now).length;
  if (status.state === 'awaiting-approval' && reminders > status.reminders) {
    status.reminders = reminders;
    await askForApproval(desk, plan, reminders);
  }
  let wakeAt = status.state === 'running' ? plan.notBefore : Math.min(expiresAt, remindAt[reminders] ?? Infinity);
  if (
    wakeAt <= now &&
    plan.trigger.kind === 'timer' &&
    (await awaitsEarlierTimer(desk, plan.operation, plan.trigger.due))
  )
    wakeAt = now + ORDER_POLL_MS;
  if (wakeAt <= now) {
    status.startedAt = now;
    await desk.audit(HEADROOM, 'plan.started', id, plan.approval.required ? undefined : plan.approval.reason);
  }
  await desk.records.saveStatus(record);
  return wakeAt <= now ? open : { kind: 'wait', ms: wakeAt - now };
}

async function planToDecide(
  desk: Desk,
  id: string,
  actor: Actor,
  digest: string | undefined,
  ...others: Role[]
): Promise<PlanRecord> {
  const record = await desk.requirePlan(id);
  const roles = [...new Set([...record.plan.approval.roles, ...others])];
  if (!roles.some((role) => hasRole(actor, role))) {
    throw new UserError(
      `Plan ${id} is decided by the role ${roles.join(' or ')}, which ${actor.name} does not have.`,
      'forbidden',
    );
  }
  if (digest !== undefined && digest !== record.plan.digest)
    throw new UserError(`That is not the digest of plan ${id}; read the plan again.`, 'conflict');
  return record;
}

export const notWaiting = ({ plan, status }: PlanRecord): UserError =>
  new UserError(
    `Plan ${plan.id} is not awaiting approval; it is ${status.state}. ${status.outcome ?? ''}`.trim(),
    'conflict',
  );

/** Records one person's approval. If the plan turns out to be stale it is ended instead, and false is returned. */
export async function approvePlan(
  desk: Desk,
  id: string,
  actor: Actor,
  digest: string,
  comment?: string,
): Promise<boolean> {
  const record = await planToDecide(desk, id, actor, digest);
  const { plan, status } = record;
  const isRepeat = status.approvals.some(({ by }) => by === actor.name);
  // A request that is sent again, because its answer was lost, succeeds again.
  if (isRepeat && status.state === 'running') return true;
  if (status.state !== 'awaiting-approval') throw notWaiting(record);
  if (isRepeat)
    throw new UserError(`${actor.name} has already approved plan ${id}; it needs another person.`, 'conflict');
  await desk.records.send('wake', id);
  if (await retireIfStale(desk, record)) return false;

  status.approvals.push({ by: actor.name, time: desk.now, comment });
  await desk.audit(actor.name, 'plan.approved', id, comment, {
    digest,
    approvals: status.approvals.length,
    needed: plan.approval.count,
  });
  if (status.approvals.length >= plan.approval.count)
    await markApproved(desk, record, formatNames(status.approvals.map(({ by }) => by)));
  await desk.records.saveStatus(record);
  return true;
}

/** Keeps a finding from bringing the same proposal straight back. A timer's next firing is a new question. */
async function quieten(
  desk: Desk,
  { operation, trigger }: Plan,
  by: string,
  forMs: number,
  reason?: string,
): Promise<void> {
  if (trigger.kind !== 'finding' || forMs <= 0) return;
  await setControls(desk, by, [
    { kind: 'quiet', operation, service: serviceOf(desk.site, trigger.finding), by, reason, until: desk.now + forMs },
  ]);
}

export interface Answer {
  readonly comment?: string;
  readonly digest?: string;
  /** How long the same proposal is not made again. */
  readonly quietMs?: number;
}

const saying = (verb: string, actor: Actor, comment?: string): string =>
  `${verb} by ${actor.name}${comment ? `: ${comment}` : ''}`;

export async function rejectPlan(
  desk: Desk,
  id: string,
  actor: Actor,
  { comment, digest, quietMs = DEFAULT_QUIET_MS }: Answer,
): Promise<void> {
  const record = await planToDecide(desk, id, actor, digest);
  if (record.status.state !== 'awaiting-approval') throw notWaiting(record);
  await endPlan(desk, record, 'rejected', saying('Rejected', actor, comment), actor.name);
  await quieten(desk, record.plan, actor.name, quietMs, comment);
  await desk.records.send('wake', id);
}

/** A running plan stops at its next safe point, and is undone. With `keep`, only drained servers are put back. */
export async function cancelPlan(
  desk: Desk,
  id: string,
  actor: Actor,
  answer: Answer & { readonly keep?: boolean },
): Promise<void> {
  const { comment, quietMs = DEFAULT_QUIET_MS, keep, digest } = answer;
  const record = await planToDecide(desk, id, actor, digest, 'operator');
  const { plan, status } = record;
  if (!isOpen(status)) throw new UserError(`Plan ${id} has already ended; it is ${status.state}.`, 'conflict');
  if (status.stop) return;
  if (status.step === plan.steps.length) throw new UserError(`Plan ${id} has already done its last step.`, 'conflict');
  const reason = saying('Cancelled', actor, comment);
  status.stop = { cause: 'cancel', reason, by: actor.name, undo: keep ? 'drains' : 'all' };
  if (status.startedAt === undefined) {
    await endPlan(desk, record, 'cancelled', reason, actor.name);
  } else {
    await desk.records.saveStatus(record);
    await desk.audit(actor.name, 'plan.cancel-requested', id, comment);
  }
  await quieten(desk, plan, actor.name, quietMs, comment);
  await desk.records.send('wake', id);
}
