import type { SiteFault, SitePath } from '../../knowledge/site/schema.js';
import { targetOf, type DeclaredAction } from '../dsl/actions.js';
import { isTimer } from '../dsl/events.js';
import type { Operation } from '../dsl/operation.js';
import { readQuantity, settingTypes } from '../dsl/parameters.js';
import { declaredFleet } from '../dsl/reach.js';
import { isReference } from '../dsl/selection.js';
import type { PlanService, PlanSite } from '../site.js';
import { complaintOf, noSuch } from './calendars.js';
import type { Names } from './names.js';
import { serviceFault, targetFaults, type KeyFault } from './targets.js';
import { taskFaults } from './tasks.js';

/** The keys of other stages that operations refer to. A site read with only this stage's keys has none. */
export interface Referents {
  readonly notifiers?: object;
  readonly rules?: object;
}

export function notifierFault({ notifiers }: PlanSite & Referents, name: string): string | undefined {
  const known = ['operators', ...Object.keys(notifiers ?? {})];
  return !notifiers || known.includes(name) ? undefined : noSuch('notifier', name, known);
}

function* settingFaults(
  names: Names,
  { parameters }: Operation,
  set: Readonly<Record<string, string>>,
): Generator<KeyFault> {
  for (const [field, text] of Object.entries(set)) {
    const type = settingTypes.get(field);
    const given = parameters[/^parameters\.(\w+)$/.exec(text)?.[1] ?? '']?.type;
    if (type && given && given !== type && !(type === 'number' && given === 'count')) {
      yield ['set', `${field} takes ${type}, and ${text} is ${given}; change the parameter's type`];
    } else if (isReference(text)) yield ['set', names.reference(text)];
    else
      yield ['set', type && !text.includes('{') ? complaintOf(() => readQuantity(type, text)) : names.template(text)];
  }
}

function* ownFaults(site: PlanSite, names: Names, operation: Operation, action: DeclaredAction): Generator<KeyFault> {
  const target = targetOf(action);
  if (target) yield* targetFaults(site, names, target);
  if (action.action === 'provision') {
    yield ['service', serviceFault(site, names, action.service)];
    yield ['count', names.expression(action.count, 'number')];
  }
  if (action.action === 'reconfigure') {
    yield* settingFaults(names, operation, action.set);
    const { service = [], batch: _batch, pause: _pause, ...narrowing } = action.target;
    const pool = service.find((name) => site.services.get(name)?.pool);
    for (const key of pool === undefined ? [] : Object.keys(narrowing))
      yield [key, `the pool of ${pool} is reconfigured as a whole; remove "${key}"`];
  }
  if (action.action === 'notify') {
    for (const name of action.to) yield ['to', notifierFault(site, name)];
    yield ['text', names.template(action.text)];
  }
  if (
    action.action === 'verify' &&
    action.check === 'finding-closed' &&
    (isTimer(operation.event) || operation.event.kind === 'manual')
  ) {
    yield ['finding', 'no finding starts this operation; verify something else, such as { ready: SERVERS }'];
  }
  if ('task' in action) yield* taskFaults(names, operation, action.task, target !== undefined);
}

/** Each action's place in the YAML, with those inside `rolling`. */
export function placed(actions: readonly DeclaredAction[], under: SitePath): [DeclaredAction, SitePath][] {
  return actions.flatMap((action, index): [DeclaredAction, SitePath][] => [
    [action, [...under, index]],
    ...(action.action === 'rolling' ? placed(action.actions, [...under, index, 'actions']) : []),
  ]);
}

export function* actionFaults(
  site: PlanSite,
  names: Names,
  operation: Operation,
  action: DeclaredAction,
  path: SitePath,
): Generator<SiteFault> {
  for (const [key, message] of ownFaults(site, names, operation, action)) {
    if (message) yield { path: [...path, action.action, key], message };
  }
  if (action.as === undefined) return;
  if (site.servers.has(action.as) || Object.hasOwn(operation.conditions, action.as)) {
    yield {
      path: [...path, 'as'],
      message: `"${action.as}" already names a server or a condition; choose another name`,
    };
  } else if (!targetOf(action) || action.action === 'verify') {
    yield { path: [...path, 'as'], message: `${action.action} has no servers to name; remove "as"` };
  }
  names.defineGroup(action.as);
}

/** A rollout makes new pods, and these balancers know only of the members that a plan has joined. */
const rollsOutUnseen = ({ pool, balancers = [], resizer }: PlanService & { resizer?: object }): boolean =>
  pool?.driver === 'kubernetes' &&
  !resizer &&
  balancers.some((balancer) => ['haproxy', 'nginx'].includes(Reflect.get(balancer, 'driver')));

/** What is wrong with giving an action these servers: it could never work on any of them. */
export function mismatch(site: PlanSite, action: DeclaredAction, names: readonly string[]): string | undefined {
  if (!targetOf(action) && action.action !== 'provision') return undefined;
  const fleet = declaredFleet(site);
  const servers = names.map((name) => fleet.server(name)!);
  const pools = servers.flatMap(({ service }) => (site.services.get(service)!.pool ? site.services.get(service)! : []));
  const name = action.action;
  if ((name === 'provision' || name === 'deprovision') && pools.length === 0) {
    return `${name} is for a service with a pool; for listed servers use ${name === 'provision' ? 'turn-on' : 'turn-off'}`;
  }
  if (servers.length === 0) return 'no server can ever match this; check its service, names and labels';
  if ((name === 'turn-on' || name === 'turn-off') && pools.length === servers.length) {
    return `the members of a pool have no power switch; use ${name === 'turn-on' ? 'provision' : 'deprovision'}`;
  }
  if (name === 'restart' && pools.length === servers.length && pools.every(({ restart }) => !restart)) {
    return `nothing says how to restart a member of ${pools[0]!.name}; give the service "restart"`;
  }
  const unseen = name === 'reconfigure' ? pools.find(rollsOutUnseen) : undefined;
  if (unseen) {
    return `this replaces every pod of ${unseen.name}, and its balancers would have none of the new ones; send its traffic through a Kubernetes Service, and remove "balancers"`;
  }
  if (['turn-off', 'drain', 'restart'].includes(name) && servers.every((server) => server.protected)) {
    return `${servers[0]!.name} is protected, so this could never run; choose other servers, or lift the protection`;
  }
  return undefined;
}
