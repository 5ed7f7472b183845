import pLimit from 'p-limit';
import type { Job, StepProgress } from '../../../knowledge/model/plan-record.js';
import type { ServerState } from '../../../knowledge/model/server-state.js';
import type { StepOutcome } from '../interpreter.js';
import type { Desk, Loop } from '../loop.js';
import { admit, returnWantedServers } from './admission.js';
import { beginStep, endStep } from './boundaries.js';
import type { Setting } from './phase.js';
import { isReturning, phaseOf } from './procedures.js';
import { applyResults, mustNotRepeat, stopForPerson, type Result } from './reports.js';
import { StepRun } from './step-run.js';

/** Some drivers start a process for each call. */
export const PARALLEL_CALLS = 16;
/** Small enough that the guards' answer is still fresh when the last call of a round is made. */
const JOBS_PER_ROUND = 64;
/** A job that is looked at this late was held up by Headroom, which must not count against the server. */
const OUTAGE_MS = 15_000;

type Position = Pick<StepProgress, 'direction' | 'step'>;

interface Round {
  readonly kind: 'round';
  readonly tries: readonly { readonly job: number; readonly setting: Setting }[];
  readonly isFindingOpen: boolean;
}

/** A restart that is under way is seen through, since half of one is worse than either end. */
const outlivesStop = (job: Job): boolean =>
  isReturning(job) || (!!job.changed && ['restart', 'power-cycle'].includes(job.procedure));

function sweep(run: StepRun): void {
  const { status, step, progress } = run;
  const hasFailedTask = step.action === 'run' && progress.jobs.some(({ state }) => state === 'failed');
  for (const job of run.open) {
    const server = run.server(job.server);
    const isGone = job.server !== undefined && !server;
    if (job.calling && mustNotRepeat(run, job)) stopForPerson(run, job, 'Headroom was interrupted while the task ran');
    else if (!run.undoing && (status.stop || hasFailedTask) && !outlivesStop(job)) {
      Object.assign(job, { state: 'skipped', note: 'the plan stopped', endedAt: run.desk.now });
    } else if (isGone && job.procedure === 'deprovision') run.end(job, 'done');
    else if (isGone) run.end(job, 'skipped', 'it is no longer in the CMS');
    else if (step.service !== undefined && !run.service)
      run.end(job, 'failed', `the site no longer has ${step.service}`);
    else if (server?.state.maintenance && !['run', 'verify'].includes(step.action))
      run.end(job, 'skipped', 'it is in maintenance');
  }
}

function dueJobs(run: StepRun): Job[] {
  const { now } = run.desk;
  // A task that must not be repeated is marked only when it can start at once. Each round stores the whole step, so a
  // very large one takes larger rounds.
  const most = run.step.action === 'run' ? PARALLEL_CALLS : Math.max(JOBS_PER_ROUND, run.progress.jobs.length / 8);
  const due: Job[] = [];
  // The longest overdue go first, or polling the first servers could keep the last from ever starting.
  for (const job of run.open.sort((a, b) => a.dueAt - b.dueAt)) {
    if (job.dueAt > now) break;
    if (now - job.dueAt > OUTAGE_MS) job.deadline += now - job.dueAt;
    job.dueAt = now;
    while (job.state === 'open' && phaseOf(job).needed?.(run.setting(job)) === false) run.advance(job);
    if (job.state === 'open') due.push(job);
    if (due.length >= most) break;
  }
  return due;
}

async function openStep(desk: Desk, id: string, at: Position): Promise<StepRun | StepOutcome> {
  const record = await desk.records.plan(id);
  if (record?.status.state !== 'running' || record.status.startedAt === undefined) return { kind: 'stop' };
  const { status, plan } = record;
  const inHand = at.direction === 'do' ? status.step : status.undoing?.[0];
  if (at.step !== inHand || !plan.steps[at.step]) return { kind: at.step < status.step ? 'done' : 'stop' };
  const [progress] = await desk.records.progress(id, at);
  if (progress ? progress.endedAt !== undefined : status.stop) return { kind: 'stop' };
  return new StepRun(desk, record, progress ?? (await beginStep(desk, record)));
}

/** Stores what the last round found. It is a transaction of its own, so that the guards see it in the next. */
async function closeRound(desk: Desk, id: string, at: Position, results: readonly Result[]): Promise<void> {
  const run = await openStep(desk, id, at);
  if (!(run instanceof StepRun)) return;
  await applyResults(run, results);
  await run.save();
}

/** Decides what is to be tried now, and stores that before any of it is. */
async function openRound(desk: Desk, id: string, at: Position): Promise<Round | StepOutcome> {
  const run = await openStep(desk, id, at);
  if (!(run instanceof StepRun)) return run;
  sweep(run);
  await returnWantedServers(run);
  const candidates = dueJobs(run);
  await admit(run, candidates);
  const due = candidates.filter((job) => job.state === 'open' && job.dueAt <= desk.now);
  for (const job of due) {
    const phase = phaseOf(job);
    if (phase.mark) run.patch(job.server, phase.mark(run.server(job.server)!.state, desk.now));
    if (phase.changes) run.commit(job);
  }
  const { open, status, step, progress } = run;
  if (open.length === 0) await endStep(run);
  await run.save();
  if (open.length === 0) return { kind: status.stop && !run.undoing ? 'stop' : 'done' };

  const idleMs = open.reduce((least, { dueAt }) => Math.min(least, dueAt - desk.now), Infinity);
  if (idleMs > 0) {
    const intervals =
      status.resting.length > 0
        ? run.plan.impact.map(({ service }) => desk.site.services.get(service)?.interval ?? Infinity)
        : [];
    return { kind: 'wait', ms: Math.min(idleMs, ...intervals) };
  }
  const finding =
    step.action === 'verify' && step.check === 'finding-closed' ? await desk.records.finding(step.finding) : undefined;
  const tries = due.map((job) => ({ job: progress.jobs.indexOf(job), setting: run.setting({ ...job }) }));
  return { kind: 'round', tries, isFindingOpen: finding?.state === 'open' };
}

function tryAll(loop: Loop, { tries, isFindingOpen }: Round, signal: AbortSignal): Promise<Result[]> {
  const drivers = loop.ports.drivers();
  const shared = new Map<string, Promise<unknown>>();
  return pLimit(PARALLEL_CALLS).map(tries, async ({ job, setting }): Promise<Result> => {
    const { phase, server } = setting.job;
    const key = [setting.plan.id, setting.undoing ? 'undo' : 'step', setting.index + 1, phase, server]
      .filter(Boolean)
      .join('-');
    function together<T>(call: (servers: readonly ServerState[]) => Promise<T>): Promise<T> {
      const isPeer = (other: Setting): boolean => other.job.phase === phase && other.job.server !== undefined;
      if (!shared.has(phase))
        shared.set(phase, call(tries.flatMap((other) => (isPeer(other.setting) ? other.setting.server.state : []))));
      return shared.get(phase) as Promise<T>;
    }
    try {
      const now = (): number => loop.ports.now();
      return {
        job,
        phase,
        report: await phaseOf(setting.job).attempt({ ...setting, drivers, signal, key, isFindingOpen, now, together }),
      };
    } catch (error) {
      // Headroom is stopping, which is no failure of the server's. The call stays marked as under way.
      return { job: signal.aborted ? -1 : job, phase, error };
    }
  });
}

/** Takes a step, or its undo, as far as it can go without waiting. */
export async function workOnStep(loop: Loop, id: string, at: Position, signal: AbortSignal): Promise<StepOutcome> {
  for (;;) {
    signal.throwIfAborted();
    const round = await loop.transact((desk) => openRound(desk, id, at));
    if (round.kind !== 'round') return round;
    const results = await tryAll(loop, round, signal);
    await loop.transact((desk) => closeRound(desk, id, at, results));
  }
}
