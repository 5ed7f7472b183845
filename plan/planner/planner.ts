import { CqlError } from '../../analyze/cql/expression.js';
import type { Finding } from '../../knowledge/model/finding.js';
import { formatNames, formatTime } from '../../knowledge/model/format.js';
import { hashId } from '../../knowledge/model/hash.js';
import type { Decision, GuardResult, Plan, Trigger } from '../../knowledge/model/plan.js';
import { UserError } from '../../knowledge/model/user-error.js';
import { suggest } from '../../knowledge/site/suggest.js';
import type { Operation } from '../dsl/operation.js';
import { readParameters } from '../dsl/parameters.js';
import { soleServiceOf } from '../dsl/reach.js';
import type { PlanSite } from '../site.js';
import type { Situation } from '../situation.js';
import { overtakenServers } from '../timers/firings.js';
import { addActions } from './actions.js';
import { approvalTerms, approvedSleepers } from './approval.js';
import { switchedAlongside } from './dependency-waits.js';
import { Draft } from './draft.js';
import { guardResults, withheldBy } from './guard-results.js';
import { changesSomething, impactOf } from './impact.js';
import { alreadyAnswered, recentlyRemedied } from './repeats.js';
import { Scope, type Given } from './scope.js';
import { summarize } from './sentences.js';
import { outstanding, serviceOf } from './triggers.js';

export function planId(operation: string, trigger: Trigger, attempt = 1): string {
  const cause =
    trigger.kind === 'finding' ? trigger.finding.id : trigger.kind === 'timer' ? trigger.due : trigger.request;
  return hashId(operation, trigger.kind, cause, attempt);
}

const definitions = new WeakMap<Operation, string>();

/** Changes when the operation is edited in a way that could change its plans. */
export function definitionOf(operation: Operation): string {
  return definitions.getOrInsertComputed(operation, () => hashId({ ...operation, description: undefined }));
}

export function operationNamed(site: PlanSite, name: string): Operation {
  if (Object.hasOwn(site.operations, name)) return site.operations[name]!;
  throw new UserError(`There is no operation "${name}"; ${suggest(name, Object.keys(site.operations))}`, 'missing');
}

const nothing = (...reasons: string[]): Decision => ({ kind: 'nothing', reasons });

function whyNow(trigger: Trigger): string {
  if (trigger.kind === 'finding') return trigger.finding.summary;
  return trigger.kind === 'timer' ? `Its timer is due at ${formatTime(trigger.due)}.` : `${trigger.by} asked for it.`;
}

function write(situation: Situation, given: Given, trigger: Trigger, excluded: ReadonlySet<string>): Draft {
  const timer = trigger.kind === 'timer' ? trigger : undefined;
  const draft = new Draft(situation, new Scope(situation, given), {
    ahead: timer && timer.due > situation.now ? timer.due : undefined,
    most: timer?.remaining,
    excluded,
    ...(timer
      ? switchedAlongside(situation.site, given.name, timer.due)
      : { starting: new Set(), stopping: new Set() }),
  });
  const { branches } = given.operation;
  const branch = branches.find(({ when }) => when === undefined || draft.scope.evaluate(when) === true);
  const passedOver = branches.slice(0, branch && branches.indexOf(branch));
  draft.reasons.push(...passedOver.map(({ when }) => `"${when}" does not hold.`));
  if (branch?.when !== undefined) draft.reasons.push(`"${branch.when}" holds.`);
  addActions(draft, branch?.actions ?? []);
  return draft;
}

/** Servers whose shutdown was approved wake without an approver, even when others beside them would need one. */
function writeWithinApproval(
  situation: Situation,
  given: Given,
  trigger: Trigger,
  excluded: ReadonlySet<string>,
): Draft {
  const draft = write(situation, given, trigger, excluded);
  const sleepers = given.operation.approval.auto ? undefined : approvedSleepers(situation, trigger, draft.steps);
  if (!sleepers?.approved.length || sleepers.others.length === 0) return draft;
  const approved = new Set(sleepers.approved);
  const others = situation.fleet.all().flatMap(({ name }) => (approved.has(name) ? [] : name));
  const narrowed = write(situation, given, trigger, new Set(others));
  narrowed.reasons.push(
    `No approved shutdown covers waking ${formatNames(sleepers.others)}; run ${given.name} by hand for those.`,
  );
  return narrowed;
}

const isAboutServers = (action: string): boolean => action !== 'run' && action !== 'rolling';

/** Blocked is when guards leave nothing of what the operation is for, whatever commands and notices stand around it. */
function isBlocked({ rulings }: Draft): boolean {
  const asked = rulings.filter((ruling) => ruling.asked > 0);
  const main = asked.some(({ action }) => isAboutServers(action))
    ? asked.filter(({ action }) => isAboutServers(action))
    : asked;
  return main.length > 0 && main.every(({ granted }) => granted === 0);
}

function blockedSummary(action: string, service: string | undefined, objections: readonly GuardResult[]): string {
  const guards = formatNames([...new Set(objections.map(({ guard }) => guard))]);
  return `Guards block ${action}${service === undefined ? '' : ` in ${service}`}: ${guards}.`;
}

function summaryOf({ steps, standIns }: Draft): string {
  if (standIns.size === 0) return summarize(steps);
  const main = summarize(steps.filter(({ servers }) => !standIns.has(servers[0]!)));
  return `${main.slice(0, -1)}, while ${formatNames([...standIns])} ${standIns.size === 1 ? 'stands' : 'stand'} in.`;
}

function finish(draft: Draft, trigger: Trigger, attempt: number): Decision {
  const { situation, scope } = draft;
  const { name, operation, finding, service } = scope.given;
  const blocked = isBlocked(draft);
  if (!blocked && (draft.steps.length === 0 || (draft.triedToChange && !draft.steps.some(changesSomething)))) {
    return nothing(...(draft.reasons.length > 0 ? new Set(draft.reasons) : ['There is nothing to do.']));
  }
  const steps = blocked ? [] : draft.steps;
  const guards = guardResults(draft, blocked);
  const objections = guards.filter(({ verdict }) => verdict === 'blocked' || verdict === 'limited');
  const impact = impactOf(draft, steps);
  const owners = [...impact.map((part) => part.service), ...steps.filter(changesSomething).map((step) => step.service)];
  const inShadow =
    !situation.simulated &&
    owners.some((owner) => (situation.site.services.get(owner ?? '') ?? situation.site).mode === 'shadow');
  const cuts = draft.rulings.filter(({ asked, granted }) => granted < asked);
  const approval = approvalTerms(situation, operation, trigger, steps, impact);
  const id = planId(name, trigger, attempt);
  const notBefore = draft.options.ahead ?? situation.now;
  const plan: Plan = {
    id,
    digest: hashId(id, steps, approval.roles, approval.count, notBefore),
    operation: name,
    pattern: operation.pattern,
    trigger,
    attempt,
    createdAt: situation.now,
    notBefore,
    siteRevision: situation.site.source.revision,
    definition: definitionOf(operation),
    mode: inShadow ? 'shadow' : 'live',
    summary: blocked ? blockedSummary(cuts[0]!.action, impact[0]?.service ?? service, objections) : summaryOf(draft),
    cause: finding?.cause,
    steps,
    reasons: [
      ...new Set([
        whyNow(trigger),
        ...draft.reasons,
        ...(blocked
          ? []
          : cuts.map(
              ({ action, asked, granted }) => `Guards let ${action} have ${granted} of the ${asked} that it asks for.`,
            )),
        ...objections.map(({ reason }) => reason),
        ...(steps.some(({ action }) => action === 'reconfigure')
          ? [`The site is at revision ${situation.site.source.revision}.`]
          : []),
      ]),
    ],
    guards,
    impact,
    withheld: draft.rulings.reduce((most, ruling) => Math.max(most, withheldBy(ruling)), 0),
    approval,
  };
  return {
    kind: 'plan',
    plan,
    state: blocked ? 'blocked' : inShadow ? 'shadow' : approval.required ? 'awaiting-approval' : 'running',
  };
}

/** The finding with only what open plans do not cover, or undefined if they cover it all. */
function remainderOf(situation: Situation, finding: Finding): Finding | undefined {
  const servers = outstanding(situation, finding);
  return servers === 0 && finding.servers !== 0
    ? undefined
    : { ...finding, servers, service: serviceOf(situation.site, finding) };
}

/** Resolves an operation against the CMS. Throws a `UserError` for an unknown operation or a bad parameter. */
export function planOperation(situation: Situation, name: string, trigger: Trigger, attempt = 1): Decision {
  const { site, fleet, now } = situation;
  const operation = operationNamed(site, name);
  if (trigger.kind === 'manual' && /\bfinding\.\w/.test(JSON.stringify([operation.conditions, operation.branches]))) {
    throw new UserError(
      `${name} takes its values from a finding, so it cannot be run by hand; a dry run shows what it would do.`,
    );
  }
  const written = trigger.kind === 'manual' ? trigger.parameters : {};
  const parameters = readParameters(site, operation, written, (server) => fleet.server(server) !== undefined);
  let finding = trigger.kind === 'finding' ? trigger.finding : undefined;
  if (finding && operation.pattern !== 'notification') {
    finding = remainderOf(situation, finding);
    if (!finding) return nothing('The servers that are starting, stopping or coming back already answer this finding.');
  }
  const given = { name, operation, finding, parameters, service: finding?.service ?? soleServiceOf(site, name) };
  const answered = alreadyAnswered(situation, given, trigger);
  if (answered) return nothing(answered);

  const excluded =
    trigger.kind === 'timer'
      ? new Set([...overtakenServers(site, trigger.due, now), ...(trigger.treated ?? [])])
      : recentlyRemedied(situation, trigger, attempt);
  try {
    return finish(writeWithinApproval(situation, given, trigger, excluded), trigger, attempt);
  } catch (error) {
    if (!(error instanceof CqlError || error instanceof UserError)) throw error;
    const reason = `${name} cannot be planned: ${error instanceof CqlError ? `${error.reason}; ${error.suggestion}` : error.message}.`;
    // To a person's script, "nothing to do" would pass for success.
    if (trigger.kind === 'manual') throw new UserError(reason);
    return nothing(reason);
  }
}
