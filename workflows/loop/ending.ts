import { formatCount, formatDuration, formatNames } from '../../knowledge/model/format.js';
import type { Pursuit } from '../../knowledge/model/loop-state.js';
import type { PlanRecord, StepProgress } from '../../knowledge/model/plan-record.js';
import type { Plan, PlanState, Trigger } from '../../knowledge/model/plan.js';
import { changesSomething } from '../../plan/planner/impact.js';
import { nextAttempt } from '../../plan/planner/next-attempt.js';
import { countOutcome } from './breaker.js';
import type { Completion } from './interpreter.js';
import { HEADROOM, type Desk } from './loop.js';
import { noticeOfPlan } from './notices.js';
import { updatePursuit } from './pursuits.js';
import { TIMERS } from './records.js';
import { noteSetback } from './setbacks.js';
import { describeJobs } from './steps/boundaries.js';
import { isReturning } from './steps/procedures.js';

const LEAST_TIME_TO_CLEAR_MS = 900_000;

export const movesCapacity = ({ impact }: Plan): boolean =>
  impact.some(({ adds, removes, provisions }) => adds.length !== removes.length || provisions !== 0);

export const sentence = (text: string): string => (/[.!?]$/.test(text) ? text : `${text}.`);

function timerRetry({ plan, status }: PlanRecord): Trigger | undefined {
  const { state, dropped, needsPerson } = status;
  // The timer still stands, though the plan made for it ahead of time does not.
  if (state === 'superseded') return plan.trigger;
  if (needsPerson || state === 'rejected' || state === 'shadow' || status.stop?.by !== undefined) return undefined;
  const removals = plan.impact.reduce((sum, { removes }) => sum + removes.length, 0);
  const isWhole = state === 'expired' || state === 'rolled-back' || status.stop?.undo === 'all';
  const refused = isWhole ? Math.max(1, removals) : Math.max(dropped.length, Number(status.stop !== undefined));
  return nextAttempt(plan, refused, {
    steps: status.step,
    dropped: dropped.map(({ server }) => server),
    isUndone: isWhole,
  });
}

async function noteEnd(desk: Desk, record: PlanRecord, pursuit: Pursuit): Promise<void> {
  const { plan, status } = record;
  const { state, dropped } = status;
  const finding = plan.trigger.kind === 'finding' ? plan.trigger.finding : undefined;
  pursuit.last = {
    state,
    summary: plan.summary,
    time: desk.now,
    findingTime: finding?.time,
    siteRevision: plan.siteRevision,
  };
  if (state === 'failed' || state === 'rolled-back')
    pursuit.failures = status.needsPerson ? Number.MAX_SAFE_INTEGER : pursuit.failures + 1;
  if (finding && (state === 'succeeded' || state === 'shadow')) {
    const left = new Set(dropped.map(({ server }) => server));
    const reached = plan.withheld === 0 ? (finding.affected ?? []) : plan.steps.flatMap(({ servers }) => servers);
    pursuit.treated = [...new Set([...(pursuit.treated ?? []), ...reached.filter((server) => !left.has(server))])];
    pursuit.answered ||= !movesCapacity(plan);
    pursuit.failures = 0;
  }
  if (finding) return;
  pursuit.retry = timerRetry(record);
  await desk.records.send('wake', TIMERS);
  if (pursuit.retry && plan.pattern === 'periodic-compulsory' && state !== 'superseded' && !pursuit.answered) {
    pursuit.answered = true;
    const title = `${plan.operation} could not do all that it must, and keeps trying`;
    await noticeOfPlan(desk, plan, 'short', {
      severity: 'warning',
      title,
      text: [status.outcome, ...plan.reasons].join('\n'),
    });
  }
}

/** The one way by which a plan reaches a final state. */
export async function endPlan(
  desk: Desk,
  record: PlanRecord,
  state: PlanState,
  outcome: string,
  actor = HEADROOM,
): Promise<void> {
  const { plan, status } = record;
  const wasAsking = status.state === 'awaiting-approval';
  Object.assign(status, { state, outcome: sentence(outcome), endedAt: desk.now, resting: [] });
  await desk.records.saveStatus(record);
  const isSkipped = state === 'blocked' && plan.trigger.kind === 'timer' && plan.pattern !== 'periodic-compulsory';
  await desk.audit(actor, isSkipped ? 'plan.skipped' : `plan.${state}`, plan.id, status.outcome, {
    operation: plan.operation,
  });
  if (wasAsking) {
    await noticeOfPlan(desk, plan, 'answered', {
      severity: 'resolved',
      title: `No longer waiting (${state}): ${plan.summary}`,
      text: status.outcome,
    });
  }
  await updatePursuit(desk, plan, (pursuit) => noteEnd(desk, record, pursuit));
}

/** Members that a pool was asked for and has not yet named, so that no undo could remove them. */
function unseenMembers({ steps }: Plan, progress: readonly StepProgress[]): number {
  let unseen = 0;
  for (const { step: index, jobs } of progress) {
    const step = steps[index]!;
    const job = jobs.find(({ procedure, phase }) => procedure === 'provision' && phase === 'await-members');
    if (job && step.action === 'provision') unseen += (job.memo.count ?? step.count) - (job.memo.created?.length ?? 0);
  }
  return unseen;
}

function conclusion(
  { plan, status }: PlanRecord,
  progress: readonly StepProgress[],
): { state: PlanState; outcome: string; needsPerson: boolean } {
  const { stop, dropped } = status;
  const undoJobs = progress.flatMap(({ direction, jobs }) => (direction === 'undo' ? jobs : []));
  const stuck = [...undoJobs, ...progress.flatMap(({ jobs }) => jobs.filter(isReturning))].filter(
    ({ state }) => state === 'failed',
  );
  const kept = undoJobs.filter(({ state }) => state === 'skipped');
  const isUndone = undoJobs.some(({ changed }) => changed);
  const leftOut = `Left out ${formatNames(dropped.map(({ server }) => server))}: ${dropped[0]?.reason}`;
  const parts = [stop?.reason ?? (dropped.length > 0 ? leftOut : 'Every step was confirmed')];
  if (stuck.length > 0) parts.push(`The undo failed, and a person must put it right. ${describeJobs(stuck)}`);
  else if (stop?.undo === 'none') parts.push('Nothing was undone; a person must look');
  else if (kept.length > 0) parts.push(`Not undone for ${describeJobs(kept)}`);
  else if (isUndone)
    parts.push(stop?.undo === 'all' ? 'What could be undone was undone' : 'Servers left part-way were put back');

  const unseen = unseenMembers(plan, progress);
  if (unseen > 0) parts.push(`${formatCount(unseen, 'member')} that the pool was asked for may still appear`);

  const needsPerson = stuck.length > 0 || stop?.undo === 'none';
  const isRolledBack = stop?.undo === 'all' && isUndone && kept.length + unseen === 0;
  const stateBy = { cancel: 'cancelled', guard: 'blocked', failure: isRolledBack ? 'rolled-back' : 'failed' } as const;
  return {
    state: needsPerson ? 'failed' : stop ? stateBy[stop.cause] : 'succeeded',
    outcome: parts.map(sentence).join(' '),
    needsPerson,
  };
}

/** Ends a plan whose steps are all done, or whose undo is. */
export async function finishPlan(desk: Desk, id: string): Promise<void> {
  const record = await desk.records.plan(id);
  if (record?.status.state !== 'running' || record.status.startedAt === undefined) return;
  const { plan, status } = record;
  if (status.stop ? status.undoing?.length !== 0 : status.step < plan.steps.length) return;
  const { state, outcome, needsPerson } = conclusion(record, await desk.records.progress(id));
  status.needsPerson = needsPerson || undefined;
  await endPlan(desk, record, state, outcome, status.stop?.by);

  const hasFailed = state === 'failed' || state === 'rolled-back';
  if (hasFailed) {
    const title = `${needsPerson ? 'A person is needed' : state === 'failed' ? 'Failed' : 'Rolled back'}: ${plan.summary}`;
    await noticeOfPlan(desk, plan, 'failed', {
      severity: needsPerson ? 'critical' : 'warning',
      title,
      text: outcome,
      topic: `${id}-failed`,
    });
  }
  if (state !== 'cancelled') await noteSetback(desk, plan, state !== 'succeeded');
  // A plan that did its work on most servers is no sign that the service cannot be acted on.
  const writes = plan.impact.reduce((sum, impact) => sum + impact.writes.length, 0);
  const isMostlyDone = status.stop?.undo === 'failed' && !needsPerson && 2 * status.dropped.length < writes;
  if ((hasFailed && !isMostlyDone) || state === 'succeeded')
    await countOutcome(desk, plan, hasFailed ? outcome : undefined);
}

/** Waits a while for the finding behind a plan to close, and records whether it did. */
export async function assessPlan(desk: Desk, id: string): Promise<Completion> {
  const record = await desk.records.plan(id);
  if (record?.status.state !== 'succeeded' || record.status.cleared !== undefined) return { kind: 'done' };
  const { plan, status } = record;
  if (plan.trigger.kind !== 'finding' || !plan.steps.some(changesSomething)) return { kind: 'done' };
  const service = desk.site.services.get(plan.trigger.finding.service ?? '');
  const allowedMs = Math.max(LEAST_TIME_TO_CLEAR_MS, 60 * (service?.interval ?? 0)) + (service?.warmup ?? 0);
  const isOpen = (await desk.records.finding(plan.trigger.finding.id))?.state === 'open';
  if (isOpen && desk.now < status.endedAt! + allowedMs)
    return { kind: 'wait', ms: status.endedAt! + allowedMs - desk.now };
  status.cleared = !isOpen;
  await desk.records.saveStatus(record);
  const reason = isOpen
    ? `The finding was still open ${formatDuration(allowedMs)} after the plan ended.`
    : 'The finding closed.';
  await desk.audit(HEADROOM, isOpen ? 'plan.not-cleared' : 'plan.cleared', id, reason, {
    finding: plan.trigger.finding.id,
  });
  return { kind: 'done' };
}
