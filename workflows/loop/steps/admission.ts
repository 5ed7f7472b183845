import type { Job } from '../../../knowledge/model/plan-record.js';
import type { GuardName, Step } from '../../../knowledge/model/plan.js';
import { poolName, reachOf } from '../../../plan/dsl/reach.js';
import { drainsToCancel, guardStep, guardUndo } from '../../../plan/guards/step-guard.js';
import type { Situation } from '../../../plan/situation.js';
import { laterTimers } from '../../../plan/timers/firings.js';
import { needLifeMs } from '../loop.js';
import { isReturning, newJob, phaseOf } from './procedures.js';
import type { StepRun } from './step-run.js';
import { undoTimeoutMs } from './undo.js';

export const WANTED_BACK = 'the load needs it again';
const FROZEN_POLL_MS = 30_000;

/** These refuse a whole plan, where the other guards refuse a server. Unlike shadow mode, they are meant to end. */
const passingGates: readonly GuardName[] = ['freeze', 'freeze-window', 'breaker', 'contested'];

/** Drops the job's server from the plan, and puts it back in service if the plan took it out. */
export function giveBack(run: StepRun, job: Job, reason: string): void {
  const mayBeOff = job.phase === 'power-off' && job.changed;
  const isOut = mayBeOff || run.hasTakenOut(job.server);
  run.end(job, 'skipped', reason);
  if (run.undoing || !isOut) return;
  run.progress.jobs.push(
    newJob(mayBeOff ? 'bring-back' : 'give-back', job.server, run.desk.now, undoTimeoutMs(run, job.server)),
  );
}

/** Growth never waits behind a drain: servers that the load wants back leave the plan at once. */
export async function returnWantedServers(run: StepRun): Promise<void> {
  const { status, desk } = run;
  if (run.undoing || status.stop || status.resting.length === 0) return;
  const resting = new Set(status.resting);
  const jobs = new Map(run.open.map((job) => [job.server, job]));
  for (const server of drainsToCancel(await desk.situation(), run.plan)) {
    if (!resting.has(server)) continue;
    let job = jobs.get(server);
    if (!job) run.progress.jobs.push((job = newJob('drain', server, desk.now, 0)));
    giveBack(run, job, WANTED_BACK);
  }
}

/** Once begun these are seen through, but for a drain that the load wants back. Any other is judged before each try. */
const judgedOnce = ['power-on', 'join', 'add-members', 'drain'];

function needsGuards(run: StepRun, job: Job): boolean {
  if (!phaseOf(job).guarded || isReturning(job)) return false;
  if (!run.undoing) return !(job.changed && judgedOnce.includes(job.phase));
  const isFinal = ['power-off', 'remove-member', 'set-floor'].includes(job.phase);
  return isFinal || (!job.admitted && ['turn-off', 'drain', 'deprovision'].includes(job.procedure));
}

/** Putting a floor back removes capacity like any other step that lowers it. */
function mayRestoreFloor({ plan, step }: StepRun, situation: Situation, { memo }: Job): boolean {
  const floor = memo.pool!.floor!;
  if (floor >= (situation.pools?.get(step.service!)?.floor ?? Infinity)) return true;
  return !guardStep(situation, plan, { ...step, action: 'deprovision', count: 0, floor }).blocked;
}

async function admitUndo(run: StepRun, jobs: readonly Job[]): Promise<void> {
  const situation = await run.desk.situation();
  const servers = jobs.flatMap(({ server }) => server ?? []);
  const allowed = new Set(guardUndo(situation, run.plan, run.step.service!, servers));
  for (const job of jobs) {
    if (job.server === undefined ? mayRestoreFloor(run, situation, job) : allowed.has(job.server)) job.admitted = true;
    else run.end(job, 'skipped', 'the guards keep it as it is');
  }
}

/** A night's shutdown that was held up must leave alone what the morning's timer has since come due to start. */
function overtakers({ desk, plan, step }: StepRun): (server: string | undefined) => string | undefined {
  const isRemoval = ['turn-off', 'deprovision'].includes(step.action) || (step.action === 'drain' && !step.temporary);
  if (plan.trigger.kind !== 'timer' || !isRemoval) return () => undefined;
  const later = laterTimers(desk.site, plan.trigger.due, desk.now).filter(
    ({ operation }) => operation !== plan.operation,
  );
  return (server) => {
    const subject = server !== undefined && desk.site.servers.has(server) ? server : poolName(step.service!);
    return later.find(({ operation }) => reachOf(desk.site, operation).added.has(subject))?.operation;
  };
}

/** The step with the settings just read in place of the plan's, which may be old or unknown. */
function asRead({ step }: StepRun, jobs: readonly Job[]): Step {
  if (step.action !== 'reconfigure') return step;
  const changes = step.changes.map((change) => {
    const read = jobs.map(({ memo }) => memo.settings?.[change.field]).filter((value) => typeof value === 'number');
    return read.length > 0 ? { ...change, from: Math.max(...read) } : change;
  });
  return { ...step, changes };
}

/** Undoing a start is a change too, and a server that is left on and drained is one that no operation looks for. */
const waitsOutGate = ({ plan, step, progress }: StepRun, { server }: Job, guard: GuardName): boolean =>
  passingGates.includes(guard) &&
  step.action === 'join' &&
  plan.steps.slice(0, progress.step).some(({ action, servers }) => action === 'turn-on' && servers.includes(server!));

/** A start that is refused does not stop a plan that has started others, since those have yet to join. */
function stopsPlan({ plan, step, progress }: StepRun, guard: GuardName): boolean {
  if (!passingGates.includes(guard)) return guard === 'shadow';
  if (step.action !== 'turn-on') return true;
  const earlier = plan.steps.slice(0, progress.step);
  return !earlier.some(({ action }) => action === 'turn-on') && !progress.jobs.some(({ changed }) => changed);
}

async function admitStep(run: StepRun, due: readonly Job[]): Promise<void> {
  const { desk, service } = run;
  const overtakerOf = overtakers(run);
  for (const job of due) {
    const later = overtakerOf(job.server);
    if (later === undefined) continue;
    const reason = `The timer ${later} has since come due for the same servers.`;
    giveBack(run, job, reason);
    if (job.server === undefined) run.stop({ cause: 'guard', reason, undo: 'drains' });
  }
  const jobs = due.filter(({ state }) => state === 'open');
  if (jobs.length === 0) return;
  const situation = await desk.situation();
  const names = jobs.flatMap(({ server }) => server ?? []);
  const verdict = guardStep(situation, run.plan, asRead(run, jobs), names);
  const refusals = new Map(verdict.refused.map((refusal) => [refusal.server, refusal]));

  // Just after Headroom's own outage the data are stale for a moment, which is no reason to give up a plan.
  const isBlind = service !== undefined && service.metrics !== 'none' && !situation.needs.get(service.name)?.fresh;
  const waitsForData = (job: Job, guard: GuardName): boolean =>
    isBlind && guard === 'need' && desk.now - (job.blindSince ??= desk.now) < needLifeMs(service);

  for (const job of jobs) {
    const refusal = refusals.get(job.server!) ?? verdict.blocked;
    if (!refusal) {
      job.admitted = true;
      if (job.server === undefined && verdict.count !== undefined) job.memo = { ...job.memo, count: verdict.count };
    } else if (waitsForData(job, refusal.guard)) {
      Object.assign(job, { dueAt: desk.now + service!.interval, note: 'waiting for fresh data' });
    } else if (waitsOutGate(run, job, refusal.guard)) {
      const dueAt = desk.now + FROZEN_POLL_MS;
      // What was read before a long freeze is read again after it.
      Object.assign(job, newJob('join', job.server, dueAt, run.step.timeoutMs), { note: `waiting: ${refusal.reason}` });
    } else {
      giveBack(run, job, refusal.reason);
      if (job.server === undefined || stopsPlan(run, refusal.guard))
        run.stop({ cause: 'guard', reason: refusal.reason, undo: 'drains' });
    }
  }
}

/** Asks the guards about the jobs that are about to change something. Those refused are no longer due. */
export async function admit(run: StepRun, due: readonly Job[]): Promise<void> {
  // A new member is joined by the step that the guards allowed to create it.
  const jobs = due.filter((job) => job.procedure !== 'welcome' && needsGuards(run, job));
  if (jobs.length > 0) await (run.undoing ? admitUndo(run, jobs) : admitStep(run, jobs));
}
