import type { Finding } from '../../../knowledge/model/finding.js';
import { formatCount, formatDuration, formatNames } from '../../../knowledge/model/format.js';
import type { Control, Inaction } from '../../../knowledge/model/loop-state.js';
import { isOpen, type PlanRecord } from '../../../knowledge/model/plan-record.js';
import type { ServiceTelemetry } from '../../../monitor/status.js';
import { operationsFor } from '../../../plan/planner/triggers.js';
import type { ServiceSummary } from './overview.js';
import type { Picture } from './picture.js';

/** What Headroom is doing about a service, or why it is doing nothing. */
export interface Standing {
  readonly doing: 'acting' | 'asking' | 'nothing';
  readonly reasons: readonly string[];
}

interface Circumstances {
  /** The service's open findings and its latest plans, newest first. */
  readonly findings: readonly (Finding & { readonly silencedUntil?: number })[];
  readonly plans: readonly PlanRecord[];
  readonly controls: readonly Control[];
  readonly inactions: readonly Inaction[];
  readonly telemetry: Pick<ServiceTelemetry, 'state' | 'reasons'>;
}

function describeControl(control: Control): string[] {
  const why = control.reason ? `: ${control.reason}` : '.';
  switch (control.kind) {
    case 'freeze':
      return [`${control.by} has frozen changes${control.allowGrowth ? ', except to add capacity' : ''}${why}`];
    case 'hold':
      return [`${control.by} holds at least ${formatCount(control.servers, 'server')} in service${why}`];
    case 'breaker':
      return [`Headroom has stopped acting on this service${why}`];
    case 'quiet':
      return [`${control.by} rejected a plan of ${control.operation}, so it is not proposed again for now${why}`];
    case 'maintenance':
      return [];
  }
}

function whyUnanswered(
  { site, now }: Picture,
  finding: Circumstances['findings'][number],
  { plans, inactions }: Circumstances,
): string[] {
  if ((finding.silencedUntil ?? 0) > now) return [`The ${finding.kind} finding is silenced.`];
  const operations = operationsFor(site, finding);
  if (operations.length === 0) return [`No operation answers the ${finding.kind} finding.`];
  const answer = plans.find(({ plan: { trigger } }) => trigger.kind === 'finding' && trigger.finding.id === finding.id);
  if (answer && isOpen(answer.status)) return [];
  const isLater = ({ operation, service, time }: Inaction): boolean =>
    operations.includes(operation) && service === finding.service && time >= (answer?.plan.createdAt ?? 0);
  const declined = inactions
    .filter(isLater)
    .flatMap(({ operation, reasons }) => reasons.map((reason) => `${operation}: ${reason}`));
  if (declined.length > 0 || !answer) return declined;
  return [
    `The last plan of ${answer.plan.operation} ended as ${answer.status.state}. ${answer.status.outcome ?? answer.plan.summary}`,
  ];
}

function whyStale({ delayMs }: Picture, { state, reasons }: Circumstances['telemetry']): string[] {
  const behind = `Samples are arriving, but have not been analysed yet. Headroom allows ${formatDuration(delayMs)} for late ones.`;
  return ['There are no fresh data, so the present capacity is held.', ...(state === 'receiving' ? [behind] : reasons)];
}

export function standingOf(picture: Picture, summary: ServiceSummary, circumstances: Circumstances): Standing {
  const { findings, plans, controls } = circumstances;
  const isInForce = (control: Control): boolean =>
    (control.until ?? Infinity) > picture.now &&
    control.kind !== 'maintenance' &&
    (control.service ?? summary.name) === summary.name;
  const undriven = picture.fleet
    .serversOf(summary.name)
    .filter(({ driven }) => !driven)
    .map(({ name }) => name);
  const reasons = [
    ...controls.filter(isInForce).flatMap(describeControl),
    ...(summary.mode === 'shadow'
      ? ['The service is in shadow mode: Headroom plans everything and changes nothing.']
      : []),
    ...(summary.mode === 'live' && undriven.length > 0 ? [`No power driver can switch ${formatNames(undriven)}.`] : []),
    ...(summary.data === 'none' ? ['The service has no metrics, so only timers and people act on it.'] : []),
    ...(summary.data === 'stale' ? whyStale(picture, circumstances.telemetry) : []),
    ...(summary.data === 'fresh' && findings.length === 0 ? ['No finding is open.'] : []),
    ...findings.flatMap((finding) => whyUnanswered(picture, finding, circumstances)),
    ...(summary.data === 'fresh' ? picture.needs.get(summary.name)!.reasons : []),
  ];
  const states = plans.map(({ status }) => status.state);
  const doing = states.includes('awaiting-approval') ? 'asking' : states.includes('running') ? 'acting' : 'nothing';
  return { doing, reasons: [...new Set(reasons)] };
}
