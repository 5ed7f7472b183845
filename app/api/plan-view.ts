import { formatTime } from '../../knowledge/model/format.js';
import type { Approval, Job, PlanRecord, PlanStatus, StepProgress } from '../../knowledge/model/plan-record.js';
import type { ApprovalTerms, Plan, Step, Trigger } from '../../knowledge/model/plan.js';
import { servicesOf } from '../../knowledge/store/plans.js';
import { isReturning } from '../../workflows/loop/steps/procedures.js';

type Timed<Of, Keys extends keyof Of> = Omit<Of, Keys> & { readonly [Key in keyof Pick<Of, Keys>]: string };
type TriggerOf<Kind> = Extract<Trigger, { kind: Kind }>;

export type TriggerView =
  | { readonly kind: 'finding'; readonly finding: Timed<TriggerOf<'finding'>['finding'], 'time' | 'began'> }
  | Timed<TriggerOf<'timer'>, 'due'>
  | TriggerOf<'manual'>;

export interface JobView extends Pick<Job, 'server' | 'phase' | 'note' | 'output'> {
  readonly state: 'running' | 'done' | 'failed' | 'skipped';
  /** It puts the server back, where the step's other jobs change it. */
  readonly undo: boolean;
}

export type StepView = Step & {
  readonly state: 'pending' | 'running' | 'done' | 'failed' | 'skipped' | 'undoing' | 'undone';
  readonly startedAt?: string;
  readonly endedAt?: string;
  readonly jobs: readonly JobView[];
};

/** A plan as a list shows it: as it was proposed, with how it stands. */
export interface PlanListing
  extends
    Omit<Timed<Plan, 'createdAt' | 'notBefore'>, 'trigger' | 'approval'>,
    Timed<
      Pick<
        PlanStatus,
        'state' | 'startedAt' | 'endedAt' | 'step' | 'dropped' | 'stop' | 'outcome' | 'needsPerson' | 'cleared'
      >,
      'startedAt' | 'endedAt'
    > {
  readonly trigger: TriggerView;
  readonly approval: Omit<Timed<ApprovalTerms, 'expiresAt'>, 'remindAt'>;
  readonly approvals: readonly Timed<Approval, 'time'>[];
  readonly services: readonly string[];
}

/** One plan, with each step's progress. */
export interface PlanView extends PlanListing {
  readonly steps: readonly StepView[];
  readonly temporalUrl: string | null;
}

export const optionalTime = (time: number | undefined): string | undefined =>
  time === undefined ? undefined : formatTime(time);

function triggerView(trigger: Trigger): TriggerView {
  if (trigger.kind === 'manual') return trigger;
  if (trigger.kind === 'timer') return { ...trigger, due: formatTime(trigger.due) };
  const { time, began } = trigger.finding;
  return { ...trigger, finding: { ...trigger.finding, time: formatTime(time), began: optionalTime(began) } };
}

export function planListing({ plan, status }: PlanRecord): PlanListing {
  const { state, step, dropped, stop, outcome, needsPerson, cleared } = status;
  const { id, ...proposal } = plan;
  const { remindAt: _remindAt, ...terms } = plan.approval;
  return {
    id,
    state,
    ...proposal,
    services: servicesOf(plan),
    trigger: triggerView(plan.trigger),
    createdAt: formatTime(plan.createdAt),
    notBefore: formatTime(plan.notBefore),
    approval: { ...terms, expiresAt: formatTime(terms.expiresAt) },
    approvals: status.approvals.map((approval) => ({ ...approval, time: formatTime(approval.time) })),
    startedAt: optionalTime(status.startedAt),
    endedAt: optionalTime(status.endedAt),
    ...{ step, dropped, stop, outcome, needsPerson, cleared },
  };
}

function stepState(step: Step, status: PlanStatus, done?: StepProgress, undone?: StepProgress): StepView['state'] {
  if (!done) return status.stop || (status.endedAt !== undefined && status.state !== 'shadow') ? 'skipped' : 'pending';
  if (done.endedAt === undefined) return 'running';
  if (undone && undone.endedAt === undefined) return 'undoing';
  if ([...done.jobs, ...(undone?.jobs ?? [])].some(({ state }) => state === 'failed')) return 'failed';
  const own = done.jobs.filter((job) => !isReturning(job));
  const reversed = new Set(undone?.jobs.filter(({ state }) => state === 'done').map(({ server }) => server));
  if (reversed.size > 0 && own.every((job) => !job.changed || job.server === undefined || reversed.has(job.server)))
    return 'undone';
  return step.action === 'notify' || own.some(({ state }) => state === 'done') ? 'done' : 'skipped';
}

const jobViews = (progress: StepProgress | undefined): JobView[] =>
  (progress?.jobs ?? []).map((job) => {
    const { server, phase, note, output, state } = job;
    return {
      server,
      state: state === 'open' ? 'running' : state,
      phase,
      note,
      output,
      undo: progress!.direction === 'undo' || isReturning(job),
    };
  });

export function planView(record: PlanRecord, progress: readonly StepProgress[], temporalUrl?: string): PlanView {
  const byStep = new Map(progress.map((entry) => [`${entry.direction} ${entry.step}`, entry]));
  const steps = record.plan.steps.map((step, index): StepView => {
    const [done, undone] = [byStep.get(`do ${index}`), byStep.get(`undo ${index}`)];
    return {
      ...step,
      state: stepState(step, record.status, done, undone),
      startedAt: optionalTime(done?.startedAt),
      endedAt: optionalTime(done?.endedAt),
      jobs: [...jobViews(done), ...jobViews(undone)],
    };
  });
  return { ...planListing(record), steps, temporalUrl: temporalUrl ?? null };
}
