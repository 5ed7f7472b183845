import { setTimeout as sleep } from 'node:timers/promises';
import type { PlanState } from '../../knowledge/model/plan.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { JobView, PlanListing, PlanView } from '../api/plan-view.js';
import type { RunResult } from '../api/routes/plans.js';
import type { ClientOptions } from './client-options.js';
import { Client } from './client.js';
import type { Format } from './options.js';
import { printable, printRecord, printRows } from './output.js';

const POLL_MS = 500;
/** A step that lasts this long is explained, and no more often than this. */
const PATIENCE_MS = 5000;
/** A restart of Headroom is no reason to stop following a plan. */
const OUTAGE_MS = 120_000;

type Following = ClientOptions & { readonly wait?: boolean };
export type ListOptions = Following & {
  state?: string[];
  service?: string;
  operation?: string;
  finding?: string;
  limit: number;
};
export type AnswerOptions = Following & { digest?: string; comment?: string; quiet?: string; keep?: boolean };
export type RunOptions = Following & { dryRun?: boolean; key?: string };

const pathOf = (id: string): string => `/api/v1/plans/${encodeURIComponent(id)}`;

function standing({ state, approval, approvals, startedAt, notBefore }: PlanView): string {
  if (state === 'awaiting-approval')
    return `${state}, ${approvals.length} of ${approval.count} so far, until ${approval.expiresAt}`;
  return state === 'running' && !startedAt && Date.parse(notBefore) > Date.now()
    ? `approved, to run at ${notBefore}`
    : state;
}

const describeJob = ({ server, note, undo }: JobView): string =>
  `   ${undo ? 'undo: ' : ''}${server ? `${server}: ` : ''}${note}`;

function describePlan(plan: PlanView, heading: string): string[] {
  const section = (title: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? ['', `${title}:`, ...lines.map((line) => `  ${line}`)] : [];
  const steps = plan.steps.flatMap(({ text, state, jobs }, index) => [
    `${index + 1}. ${text}${state === 'pending' ? '' : ` [${state}]`}`,
    ...jobs
      .filter(({ note }) => note)
      .slice(0, 10)
      .map(describeJob),
  ]);
  const approvals = plan.approvals.map(
    ({ by, time, comment }) => `Approved by ${by} at ${time}${comment ? `: ${comment}` : ''}`,
  );
  const cleared = plan.cleared === undefined ? [] : [`The finding ${plan.cleared ? 'cleared' : 'did not clear'}.`];
  return [
    heading,
    plan.summary,
    ...section('Reasons', plan.reasons),
    ...section('Steps', steps),
    ...section('Approval', plan.steps.length > 0 ? [plan.approval.reason, ...approvals] : []),
    ...section('Stopping', plan.stop && !plan.outcome ? [plan.stop.reason] : []),
    ...section('Outcome', [...(plan.outcome ? [plan.outcome] : []), ...cleared]),
  ];
}

function printPlan(
  plan: PlanView,
  format: Format,
  heading = `Plan ${plan.id} of ${plan.operation} (digest ${plan.digest}): ${standing(plan)}`,
): void {
  if (format === 'table') console.log(describePlan(plan, heading).map(printable).join('\n'));
  else printRecord(plan, format);
}

/** Says each thing that a plan does once: its steps, why it stops, and what holds a step up. */
function narrator(): (plan: PlanView) => void {
  const said = new Map<string, string>();
  let saidAt = Date.now();
  const say = (topic: string, line: string | false | undefined): void => {
    if (!line || said.get(topic) === line) return;
    console.error(printable(line));
    said.set(topic, line);
    saidAt = Date.now();
  };
  return (plan) => {
    const step = plan.steps.find(({ state }) => state === 'running' || state === 'undoing');
    const held = step?.jobs.find(({ state, note }) => state === 'running' && note);
    const state = standing(plan);
    say('standing', state !== 'running' && state);
    say('stop', plan.stop && `stopping: ${plan.stop.reason}`);
    say('step', step && `${step.state}: ${step.text}`);
    if (Date.now() - saidAt >= PATIENCE_MS) say('held', held && describeJob(held));
  };
}

async function follow(client: Client, first: PlanView): Promise<PlanView> {
  const narrate = narrator();
  let [plan, answeredAt] = [first, Date.now()];
  while (plan.state === 'awaiting-approval' || plan.state === 'running') {
    narrate(plan);
    await sleep(POLL_MS);
    try {
      plan = await client.get<PlanView>(pathOf(plan.id));
      answeredAt = Date.now();
    } catch (error) {
      if (!(error instanceof UserError && error.kind === 'unavailable') || Date.now() - answeredAt > OUTAGE_MS)
        throw error;
    }
  }
  return plan;
}

async function conclude(
  client: Client,
  first: PlanView,
  options: Following,
  hopedFor: PlanState = 'succeeded',
): Promise<void> {
  const plan = options.wait ? await follow(client, first) : first;
  printPlan(plan, options.format);
  if (options.wait && plan.state !== hopedFor) process.exitCode = 1;
}

export async function showPlans(id: string | undefined, options: ListOptions): Promise<void> {
  const client = new Client(options);
  if (id !== undefined) return conclude(client, await client.get(pathOf(await client.fullId('plan', id))), options);
  if (options.wait) throw new UserError("--wait follows one plan; give the plan's id.");
  const { state, service, operation, limit, format } = options;
  const finding = options.finding && (await client.fullId('finding', options.finding));
  const filter = { state: state?.join(','), service, operation, finding };
  const plans = await client.list<PlanListing>('/api/v1/plans', filter, limit);
  const rows = format === 'table' ? plans.map((plan) => ({ ...plan, created: plan.createdAt })) : plans;
  printRows(rows, format, { columns: ['id', 'created', 'state', 'operation', 'summary'], empty: 'No plans.' });
}

export async function answerPlan(
  answer: 'approve' | 'reject' | 'cancel',
  given: string,
  options: AnswerOptions,
): Promise<void> {
  const client = new Client(options);
  const { comment, quiet, keep } = options;
  const id = await client.fullId('plan', given);
  // A plan never changes, so its id names its content as surely as its digest does.
  const digest = answer === 'approve' ? (options.digest ?? (await client.get<PlanView>(pathOf(id))).digest) : undefined;
  const plan = await client.send<PlanView>('POST', `${pathOf(id)}/${answer}`, { digest, comment, quiet, keep });
  await conclude(client, plan, options, answer === 'cancel' ? 'cancelled' : 'succeeded');
}

/** A cooldown ends by itself, so whoever waits for a plan waits for that too. */
async function outlastCooldown(dryRun: () => Promise<RunResult>): Promise<void> {
  for (let said = ''; ; await sleep(2 * POLL_MS)) {
    const { plan } = await dryRun();
    const blocks = plan?.state === 'blocked' ? plan.guards.filter(({ verdict }) => verdict === 'blocked') : [];
    if (blocks.length === 0 || blocks.some(({ guard }) => guard !== 'cooldown')) return;
    if (blocks[0]!.reason !== said) console.error(printable(`waiting: ${(said = blocks[0]!.reason)}`));
  }
}

export async function runOperation(
  operation: string,
  parameters: Record<string, string>,
  options: RunOptions,
): Promise<void> {
  const client = new Client(options);
  const { dryRun, format, key } = options;
  const ask = (action: 'dry-run' | 'run', body: object): Promise<RunResult> =>
    client.send('POST', `/api/v1/operations/${encodeURIComponent(operation)}/${action}`, body);
  if (options.wait) await outlastCooldown(() => ask('dry-run', { parameters }));
  const { plan, reasons } = await (dryRun ? ask('dry-run', { parameters }) : ask('run', { parameters, key }));
  if (!plan)
    return format === 'table'
      ? console.log(printable(`Nothing to do. ${reasons.join(' ')}`))
      : printRecord({ state: 'nothing', reasons }, format);
  if (dryRun) printPlan(plan, format, `A dry run of ${operation}. Its plan would be ${plan.state}.`);
  else await conclude(client, plan, options);
  if (plan.state === 'blocked') process.exitCode = 1;
}
