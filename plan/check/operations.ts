import type { Pattern } from '../../knowledge/model/plan.js';
import type { SiteFault, SitePath } from '../../knowledge/site/schema.js';
import { isTimer, type OperationEvent } from '../dsl/events.js';
import { actionsOf, type Operation } from '../dsl/operation.js';
import { isQuantity, readParameter, readQuantity } from '../dsl/parameters.js';
import { possibleServers, soleServiceOf } from '../dsl/reach.js';
import type { PlanSite } from '../site.js';
import { actionFaults, mismatch, notifierFault, placed, type Referents } from './actions.js';
import { complaintOf, noSuch, timerFaults } from './calendars.js';
import { Names } from './names.js';
import { targetFaults } from './targets.js';

type Found = readonly [path: SitePath, message: string | undefined];

const eventsOf: Record<Exclude<Pattern, 'notification'>, readonly OperationEvent['kind'][]> = {
  'periodic-customary': ['every', 'cron'],
  'periodic-compulsory': ['every', 'cron'],
  'non-periodic-customary': ['at', 'manual'],
  'error-recovery': ['finding', 'rule', 'query'],
};

function patternFault(operation: Operation): string | undefined {
  const { pattern, event } = operation;
  if (pattern === 'notification') {
    const other = actionsOf(operation).find(({ action }) => action !== 'notify');
    return (
      other && `a notification only notifies, and this one has ${other.action}; choose another pattern, or leave it out`
    );
  }
  if (eventsOf[pattern].includes(event.kind)) return undefined;
  const fitting = Object.entries(eventsOf).flatMap(([name, kinds]) => (kinds.includes(event.kind) ? name : []));
  return `${pattern} does not fit the event "${event.kind}"; write ${fitting.join(' or ')}, or leave it out`;
}

function* eventFaults(site: PlanSite & Referents, event: OperationEvent): Generator<Found> {
  for (const service of ('service' in event && event.service) || []) {
    if (!site.services.has(service)) yield [['event', 'service'], noSuch('service', service, site.services.keys())];
  }
  if (event.kind === 'rule' && site.rules) {
    const rules = Object.keys(site.rules);
    for (const rule of event.rule) if (!rules.includes(rule)) yield [['event', 'rule'], noSuch('rule', rule, rules)];
  }
  if (event.kind !== 'query') return;
  const queries = Object.entries(site.source.files)
    .filter(([file]) => /\.cql$/i.test(file))
    .flatMap(([, text]) =>
      Array.from(text.matchAll(/\bREGISTER\s+QUERY\s+"?([\p{L}\p{N}_-]+)/giu), ([, name]) => name!.toLowerCase()),
    );
  for (const query of event.query)
    if (!queries.includes(query.toLowerCase())) yield [['event', 'query'], noSuch('query', query, queries)];
}

function* parameterFaults(site: PlanSite, { parameters, event }: Operation): Generator<Found> {
  for (const [name, parameter] of Object.entries(parameters)) {
    const { type, default: usual } = parameter;
    const at = (key: string): SitePath => ['parameters', name, key];
    for (const key of ['min', 'max'] as const) {
      const bound = parameter[key];
      if (bound !== undefined)
        yield [
          at(key),
          isQuantity(type) ? complaintOf(() => readQuantity(type, bound)) : `${type} has no ${key}; use "choices"`,
        ];
    }
    if (usual !== undefined) yield [at('default'), complaintOf(() => readParameter(site, parameter, usual))];
    else if (event.kind !== 'manual')
      yield [at('default'), 'nobody is there to give this when the event comes; add "default"'];
  }
}

function* branchFaults(site: PlanSite, name: string): Generator<SiteFault> {
  const operation = site.operations[name]!;
  const at = ['operations', name];
  const hasOneService = soleServiceOf(site, name) !== undefined;
  for (const [index, { when, actions }] of operation.branches.entries()) {
    const names = new Names(operation, hasOneService);
    const branch = operation.judged ? [...at, 'judgment', index] : at;
    const faults: SiteFault[] = [];
    const note = (path: SitePath, message: string | undefined): unknown => message && faults.push({ path, message });
    for (const [condition, selection] of Object.entries(operation.conditions)) {
      const path = [...at, 'conditions', condition];
      for (const [key, message] of targetFaults(site, names, selection)) note([...path, key], message);
      if (site.servers.has(condition)) note(path, `"${condition}" already names a server; choose another name`);
      names.defineGroup(condition);
    }
    if (when !== undefined) note([...branch, 'when'], names.expression(when, 'boolean'));
    else if (index < operation.branches.length - 1)
      note(branch, 'only the last branch may leave out "when"; add it, or move this branch');

    const places = placed(actions, [...branch, 'actions']);
    for (const [action, path] of places) faults.push(...actionFaults(site, names, operation, action, path));
    const servers =
      faults.length === 0 &&
      [...eventFaults(site, operation.event)].length === 0 &&
      possibleServers(site, operation, actions);
    for (const [action, path] of places)
      if (servers) note([...path, action.action], mismatch(site, action, servers.get(action)!));
    yield* faults;
  }
}

/** What is wrong with one operation, taken alone. */
export function operationFaults(site: PlanSite, name: string): SiteFault[] {
  const operation = site.operations[name]!;
  const { event, approval } = operation;
  const found: Found[] = [
    [['pattern'], patternFault(operation)],
    ...eventFaults(site, event),
    ...parameterFaults(site, operation),
    ...approval.notify.map((to): Found => [['approval', 'notify'], notifierFault(site, to)]),
  ];
  return [
    ...found.flatMap(([path, message]) => (message ? { path: ['operations', name, ...path], message } : [])),
    ...(isTimer(event) ? timerFaults(site, event, ['operations', name, 'event']) : []),
    ...branchFaults(site, name),
  ];
}
