import { formatNames } from '../../../knowledge/model/format.js';
import type { Job, PlanRecord, StepProgress } from '../../../knowledge/model/plan-record.js';
import type { Action } from '../../../knowledge/model/plan.js';
import { HEADROOM, type Desk } from '../loop.js';
import { sendStepNotice } from '../notices.js';
import { WANTED_BACK } from './admission.js';
import { isReturning, newJob, procedureFor } from './procedures.js';
import type { StepRun } from './step-run.js';

/** In these, one server's failure says little about the others. */
const independent: readonly Action[] = ['turn-on', 'turn-off', 'join', 'drain', 'provision', 'deprovision'];

/** Gives the plan's step in hand a job for each server that is still in the plan. */
export async function beginStep(desk: Desk, { plan, status }: PlanRecord): Promise<StepProgress> {
  const step = plan.steps[status.step]!;
  const progress: StepProgress = { step: status.step, direction: 'do', startedAt: desk.now, jobs: [] };
  if (step.action === 'notify') {
    await sendStepNotice(desk, plan, status.step, step);
    return progress;
  }
  const dropped = new Set(status.dropped.map(({ server }) => server));
  const servers = step.servers.length === 0 ? [undefined] : step.servers.filter((server) => !dropped.has(server));
  const procedure = procedureFor(step, desk.site.services.get(step.service ?? ''));
  progress.jobs = servers.map((server) => newJob(procedure, server, desk.now, step.timeoutMs));
  return progress;
}

/** "web1 and web2: what went wrong". */
export function describeJobs(jobs: readonly Pick<Job, 'server' | 'note'>[]): string {
  const servers = jobs.flatMap(({ server }) => server ?? []);
  return `${servers.length > 0 ? `${formatNames(servers)}: ` : ''}${jobs[0]!.note}`;
}

function judge(run: StepRun): void {
  const { plan, status, step, progress } = run;
  const own = progress.jobs.filter((job) => !isReturning(job));
  const failed = own.filter(({ state }) => state === 'failed');
  const later = plan.steps.slice(progress.step + 1);
  if (failed.length > 0) {
    // A rolling change halts at its first failure; elsewhere the servers that did well are worth keeping.
    const isRolling = later.some(({ action }) => action === 'drain');
    const goesOn = independent.includes(step.action) && !isRolling && own.some(({ state }) => state === 'done');
    const reason = `Step ${progress.step + 1} failed. ${describeJobs(failed)}`;
    if (!goesOn) run.stop({ cause: 'failure', reason, undo: 'all' });
    else if (failed.some(({ server }) => server === undefined)) run.stop({ cause: 'failure', reason, undo: 'failed' });
  }

  const { dropped } = status;
  const out = new Set(dropped.map(({ server }) => server));
  const hasNoneLeft =
    out.size > 0 &&
    plan.impact.every(({ writes, provisions }) => provisions === 0 && writes.every((name) => out.has(name)));
  if (later.length > 0 && !hasNoneLeft) return;
  const lost = dropped.filter((entry) => entry.failed);
  const reason = (entries: typeof dropped): string =>
    describeJobs(entries.map(({ server, reason }) => ({ server, note: reason })));
  if (lost.length > 0) run.stop({ cause: 'failure', reason: reason(lost), undo: 'failed' });
  else if (hasNoneLeft)
    run.stop({
      cause: dropped.some(({ reason }) => reason === WANTED_BACK) ? 'cancel' : 'guard',
      reason: reason(dropped),
      undo: 'failed',
    });
}

/** Once no job is open: decides whether the plan goes on, and audits the step. */
export async function endStep(run: StepRun): Promise<void> {
  const { desk, plan, status, step, progress } = run;
  progress.endedAt = desk.now;
  if (run.undoing) status.undoing!.shift();
  else judge(run);
  if (!run.undoing && !status.stop) status.step++;

  const named = (state: Job['state']): string[] =>
    progress.jobs.flatMap((job) => (job.state === state && !isReturning(job) && job.server) || []);
  const failed = progress.jobs.filter(({ state }) => state === 'failed');
  const verb = run.undoing ? 'undo' : 'step';
  const isSkipped =
    progress.jobs.length > 0
      ? progress.jobs.every((job) => job.state === 'skipped' || isReturning(job))
      : step.action !== 'notify';
  const result = failed.length > 0 ? 'failed' : isSkipped ? 'skipped' : 'confirmed';
  const text = (run.undoing && step.undo) || step.text;
  await desk.audit(
    HEADROOM,
    `${verb}.${result}`,
    plan.id,
    failed.length > 0 ? `${text} ${describeJobs(failed)}` : text,
    {
      step: progress.step + 1,
      done: named('done'),
      failed: named('failed'),
      skipped: named('skipped'),
    },
  );
}
