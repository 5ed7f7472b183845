import { noControls } from '../../knowledge/model/controls.js';
import type { Finding } from '../../knowledge/model/finding.js';
import type { Decision, Trigger } from '../../knowledge/model/plan.js';
import { isTimer, type OperationEvent } from '../dsl/events.js';
import type { Situation } from '../situation.js';
import { operationNamed, planOperation } from './planner.js';
import { isAboutSize } from './triggers.js';

export interface DryRunOptions {
  readonly parameters?: Readonly<Record<string, string>>;
  /** Parts of the finding to suppose; the rest are made up to fit the event. */
  readonly finding?: Partial<Finding>;
}

/** A finding that the event would match, about one server. */
function supposedFinding(
  { site, fleet, now }: Situation,
  event: OperationEvent,
  given: Partial<Finding> = {},
): Finding {
  const service = given.service ?? (('service' in event && event.service?.[0]) || [...site.services.keys()][0]);
  const kind =
    given.kind ?? (event.kind === 'finding' ? event.finding[0]! : event.kind === 'rule' ? 'message' : 'query');
  const server = (
    fleet.serving(service ?? '').find((candidate) => !candidate.protected) ?? fleet.serversOf(service ?? '')[0]
  )?.name;
  return {
    id: 'dry-run',
    time: now,
    state: 'open',
    kind,
    service,
    ...(isAboutSize({ kind })
      ? { servers: 1 }
      : { server, source: server, affected: server === undefined ? [] : [server] }),
    cause: event.kind === 'finding' ? event.cause?.[0] : undefined,
    rule: event.kind === 'rule' ? event.rule[0] : undefined,
    query: event.kind === 'query' ? event.query[0] : undefined,
    summary: `Supposing a finding of the kind ${kind}${service === undefined ? '' : ` in ${service}`}.`,
    evidence: {},
    ...given,
  };
}

/** What an operation would do if its event came now. Guards apply; plans that are waiting or rejected do not hide it. */
export function dryRun(situation: Situation, name: string, { parameters = {}, finding }: DryRunOptions = {}): Decision {
  const { event } = operationNamed(situation.site, name);
  const { activity, controls, now } = situation;
  let trigger: Trigger = { kind: 'manual', request: 'dry-run', by: 'A dry run', parameters };
  let { needs } = situation;
  if (isTimer(event) && Object.keys(parameters).length === 0) trigger = { kind: 'timer', due: now };
  else if (!isTimer(event) && event.kind !== 'manual') {
    trigger = { kind: 'finding', finding: supposedFinding(situation, event, finding) };
    // The supposed count stands, whatever the forecast wants; the guards still know the real need.
    needs = new Map(Array.from(needs, ([service, need]) => [service, { ...need, wanted: null }]));
  }
  const running = activity.plans.filter(({ state }) => state === 'running');
  const supposed = {
    ...situation,
    needs,
    controls: { ...controls, quiets: noControls.quiets },
    activity: { ...activity, plans: running },
  };
  return planOperation(supposed, name, trigger);
}
