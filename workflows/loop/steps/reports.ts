import { DriverError } from '../../../execute/driver-error.js';
import { formatDuration } from '../../../knowledge/model/format.js';
import type { Job } from '../../../knowledge/model/plan-record.js';
import { messageOf } from '../../../knowledge/model/user-error.js';
import { tripContested } from '../breaker.js';
import { giveBack } from './admission.js';
import type { Report } from './phase.js';
import { newJob, phaseOf } from './procedures.js';
import type { StepRun } from './step-run.js';

const FIRST_POLL_MS = 250;
const SLOWEST_POLL_MS = 10_000;
const FIRST_RETRY_MS = 2000;
const SLOWEST_RETRY_MS = 60_000;
const OUTPUT_KEPT = 2000;

/** What came of one try, which `job` and `phase` identify. */
export type Result = { readonly job: number; readonly phase: string } & (
  { readonly report: Report } | { readonly error: unknown }
);

export const mustNotRepeat = ({ step }: StepRun, job: Job): boolean =>
  job.phase === 'run' && step.action === 'run' && !step.repeatable;

export function stopForPerson(run: StepRun, job: Job, why: string): void {
  const reason = `${why}, so whether the task took effect is not known; it is not marked "repeatable"`;
  run.end(job, 'failed', reason);
  run.stop({ cause: 'failure', reason: job.server ? `${job.server}: ${reason}` : reason, undo: 'none' });
}

function waitOn(run: StepRun, job: Job, what: string, until: number | undefined): void {
  const { now } = run.desk;
  if (!phaseOf(job).untimed && now >= job.deadline) {
    return run.end(job, 'failed', `timed out after ${formatDuration(now - job.phaseAt)} waiting for ${what}`);
  }
  const slowest = Math.min(SLOWEST_POLL_MS, run.service?.interval ?? Infinity);
  const poll = Math.min(slowest, Math.max(FIRST_POLL_MS, (now - job.phaseAt) / 2));
  job.dueAt = until ?? Math.min(now + poll, job.deadline);
  job.note = `waiting for ${what}`;
}

function applyReport(run: StepRun, job: Job, report: Report): void {
  job.memo = { ...job.memo, ...report.memo };
  if (report.output) job.output = report.output.slice(-OUTPUT_KEPT);
  run.patch(job.server, report.state);
  if (report.pool) run.notePool(report.pool, job);
  for (const member of report.adopt ?? []) {
    run.progress.jobs.push(newJob('welcome', member, run.desk.now, run.step.timeoutMs));
    run.noteChange(member, 'provision');
  }
  if (report.skip !== undefined) return run.end(job, 'skipped', report.skip);
  if (report.veto !== undefined) {
    // Counted as a failure of the server's, so that the planner picks another next time.
    run.noteChange(job.server, run.step.action, true);
    return giveBack(run, job, report.veto);
  }
  if (report.wait !== undefined) return waitOn(run, job, report.wait, report.until);
  run.advance(job);
}

async function applyError(run: StepRun, job: Job, error: unknown): Promise<void> {
  const failure = error instanceof DriverError ? error.failure : 'refused';
  const message = messageOf(error);
  if (failure === 'held') {
    run.patch(job.server, { maintenance: true });
    return run.end(job, 'skipped', message);
  }
  if (failure === 'timeout' && mustNotRepeat(run, job)) return stopForPerson(run, job, message);
  if (failure === 'contested') await tripContested(run.desk, run.step.service!, message);
  if (phaseOf(job).patient && (failure === 'unavailable' || failure === 'timeout')) {
    return waitOn(run, job, `an answer (${message})`, undefined);
  }
  // Giving up on an undo leaves work for a person, so it always gets a few tries.
  const retries = run.undoing ? Math.max(run.step.retries, 3) : run.step.retries;
  const isFinal = failure === 'refused' || failure === 'contested' || job.failures >= retries;
  if (isFinal) return run.end(job, 'failed', message);
  job.dueAt = run.desk.now + Math.min(SLOWEST_RETRY_MS, FIRST_RETRY_MS * 2 ** job.failures++);
  job.note = `trying again after: ${message}`;
}

export async function applyResults(run: StepRun, results: readonly Result[]): Promise<void> {
  for (const result of results) {
    const job = run.progress.jobs[result.job];
    // A worker that was given up for dead may still report, after another has moved the job on.
    if (job?.state !== 'open' || job.phase !== result.phase) continue;
    job.calling = undefined;
    if ('report' in result) applyReport(run, job, result.report);
    else await applyError(run, job, result.error);
  }
}
