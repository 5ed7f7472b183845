import type { Job, PlanRecord, StepProgress } from '../../../knowledge/model/plan-record.js';
import type { Desk } from '../loop.js';
import { isReturning, newJob, type Procedure } from './procedures.js';
import type { StepRun } from './step-run.js';

const UNDO_MARGIN_MS = 120_000;

/** What reverses each procedure, and the aspect of a server that both change. */
const inverses: Partial<Record<string, readonly [Procedure, aspect: string]>> = {
  'turn-on': ['turn-off', 'power'],
  'turn-off': ['turn-on', 'power'],
  join: ['drain', 'traffic'],
  drain: ['join', 'traffic'],
  reconfigure: ['restore-settings', 'settings'],
  'raise-floor': ['restore-floor', 'floor'],
  'lower-floor': ['restore-floor', 'floor'],
};

/** Long enough to boot the server, or to drain it. */
export function undoTimeoutMs({ desk, step }: Pick<StepRun, 'desk' | 'step'>, name: string | undefined): number {
  const server = desk.fleet.server(name ?? '');
  const service = server && desk.site.services.get(server.service);
  if (!service) return step.timeoutMs;
  const booting = 2 * server.hardware.boot + (service.ready?.timeout ?? 0) + UNDO_MARGIN_MS;
  return ['turn-on', 'join', 'provision'].includes(step.action)
    ? Math.max(booting, service.limits.drain_timeout)
    : booting;
}

const madeADifference = ({ procedure, changed, memo }: Job): boolean =>
  !!changed &&
  !(procedure === 'drain' && memo.traffic === 'drained') &&
  !(procedure === 'join' && memo.traffic === 'joined');

/**
 * The undo of each step that left something changed, last first. Only the net change counts, so a server that was
 * drained, restarted and joined again is left alone.
 */
function planUndo(desk: Desk, { plan, status }: PlanRecord, done: readonly StepProgress[]): StepProgress[] {
  const scope = status.stop!.undo;
  const standing = new Map<string, { step: number; job: Job; procedure: Procedure }>();
  const settled = new Set<string | undefined>();
  const switchedOff = new Set<string | undefined>();

  for (const { step, jobs } of done) {
    for (const job of jobs) {
      if (isReturning(job)) settled.add(job.server);
      if (job.state === 'done' && job.procedure === 'deprovision') settled.add(job.server);
      if (job.changed && job.state !== 'failed' && job.procedure === 'turn-off') switchedOff.add(job.server);
      if (job.state === 'done' && job.procedure === 'turn-on') switchedOff.delete(job.server);
      for (const server of job.procedure === 'provision' ? (job.memo.created ?? []) : []) {
        const isPending = !job.memo.adopted?.includes(server);
        const member: Job = { ...job, server, state: isPending ? job.state : 'done', memo: {} };
        standing.set(`member ${server}`, { step, job: member, procedure: 'deprovision' });
      }
      const [procedure, aspect] = inverses[job.procedure] ?? [];
      if (!procedure || !madeADifference(job)) continue;
      const key = `${aspect} ${job.server ?? plan.steps[step]!.service} ${aspect === 'settings' ? step : ''}`;
      const first = standing.get(key);
      if (!first) standing.set(key, { step, job, procedure });
      else if (job.state === 'done' && job.procedure === first.procedure) standing.delete(key);
    }
  }

  const failed = new Set(status.dropped.flatMap((entry) => (entry.failed ? entry.server : [])));
  const isInScope = (job: Job): boolean =>
    scope === 'all' ||
    (scope !== 'none' && (job.state === 'failed' || failed.has(job.server!))) ||
    (scope === 'drains' && job.procedure === 'drain' && !switchedOff.has(job.server));

  const undo = new Map<number, StepProgress>();
  for (const { step, job, procedure } of standing.values()) {
    if (!isInScope(job) || (job.server !== undefined && settled.has(job.server))) continue;
    if (!undo.has(step)) undo.set(step, { step, direction: 'undo', startedAt: desk.now, jobs: [] });
    const { settings, pool } = job.memo;
    const timeoutMs = undoTimeoutMs({ desk, step: plan.steps[step]! }, job.server);
    undo.get(step)!.jobs.push({ ...newJob(procedure, job.server, desk.now, timeoutMs), memo: { settings, pool } });
  }
  return [...undo.values()].sort((a, b) => b.step - a.step);
}

/** Decides once what a stopped plan must undo, and stores it. */
export async function stepsToUndo(desk: Desk, id: string): Promise<number[]> {
  const record = await desk.records.plan(id);
  if (record?.status.state !== 'running' || !record.status.stop) return [];
  const { status } = record;
  if (!status.undoing) {
    const done = await desk.records.progress(id);
    if (done.some(({ endedAt }) => endedAt === undefined)) return [];
    const undo = planUndo(desk, record, done);
    for (const progress of undo) await desk.records.saveProgress(id, progress);
    status.undoing = undo.map(({ step }) => step);
    await desk.records.saveStatus(record);
  }
  return [...status.undoing];
}
