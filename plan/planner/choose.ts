import { inDependencyOrder } from '../../knowledge/cms/dependencies.js';
import { isServing, type FleetServer } from '../../knowledge/cms/fleet.js';
import { spreadForReserve } from '../../knowledge/cms/reserve.js';
import { inStartOrder, inStopOrder, type Candidate } from '../../knowledge/energy/server-order.js';
import { HOUR_MS } from '../../knowledge/model/time.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { Target } from '../dsl/actions.js';
import type { Direction, Refusal } from '../guards/refusal.js';
import type { ServiceGuard } from '../guards/service-guard.js';
import type { Draft, Ruling } from './draft.js';

export interface Choice {
  readonly action: string;
  readonly target: Target;
  readonly as?: string;
  readonly direction: Direction;
  /** The action would change nothing on this server. */
  isDone(server: FleetServer, guard: ServiceGuard): boolean;
  admit(server: FleetServer, guard: ServiceGuard): Refusal | undefined;
}

const RECENT_FAILURE_MS = HOUR_MS;

/** A count's value. Halves go the way that leaves more capacity, and NULL is a fault, never "all". */
export function wholeNumber(draft: Draft, expression: string, round: (value: number) => number): number {
  const value = draft.scope.evaluate(expression);
  if (typeof value !== 'number' || !Number.isFinite(value))
    throw new UserError(`${expression} is ${value ?? 'NULL'}, not a number`);
  return Math.max(0, round(value));
}

function byService(draft: Draft, servers: FleetServer[], direction: Direction): [string, FleetServer[]][] {
  const groups = Map.groupBy(servers, ({ service }) => service);
  const order = groups.size > 1 ? inDependencyOrder(draft.situation.site, groups.keys()) : [...groups.keys()];
  return (direction === 'removal' ? order.reverse() : order).map((service) => [service, groups.get(service)!]);
}

const isDoubtful = ({ state }: FleetServer): boolean => state.maintenance || state.power === 'unknown';

const describe = ({ hardware, size, state }: FleetServer): Candidate => ({ hardware, size, since: state.since });

/** The best first. Those that carry nothing stop first; those that failed lately, or are not plainly off, start last. */
export function inOrderOfChoice(
  draft: Draft,
  service: string,
  servers: FleetServer[],
  direction: Direction,
): readonly FleetServer[] {
  if (direction === 'other' || servers.length < 2) return servers;
  const { fleet, activity, now } = draft.situation;
  const growing = direction === 'growth';
  const failed = new Set<string>();
  for (const change of activity.changes)
    if (change.failed && now - change.time < RECENT_FAILURE_MS) failed.add(change.server);
  const tiers: FleetServer[][] = [[], [], []];
  for (const server of (growing ? inStartOrder : inStopOrder)(servers, describe)) {
    const { state } = server;
    const isSecond = growing ? state.power !== 'on' : isServing(state);
    const isLast =
      (failed.size > 0 && failed.has(server.name)) ||
      (growing && (state.power === 'unknown' || state.power === 'stopping'));
    tiers[isLast ? 2 : Number(isSecond)]!.push(server);
  }
  const settings = draft.guardOf(service).service;
  const [first, ...others] = tiers.map((tier) =>
    spreadForReserve(settings, tier, fleet.serving(service), growing ? 'start' : 'stop'),
  );
  return first!.concat(...others);
}

/** The servers that an action works on, by service, in the order in which to take the services. */
export function choose(draft: Draft, choice: Choice): [string, FleetServer[]][] {
  const { target, direction } = choice;
  const { excluded, most = Infinity } = draft.options;
  let selected = draft.scope.select(target, draft.current);
  if (excluded.size + draft.dropped.size > 0)
    selected = selected.filter(({ name }) => !excluded.has(name) && !draft.dropped.has(name));
  const groups = byService(draft, selected, direction).map(([service, servers]) => {
    const guard = draft.guardOf(service);
    return { service, guard, open: servers.filter((server) => !choice.isDone(server, guard)) };
  });
  const open = groups.reduce((sum, group) => sum + group.open.length, 0);
  const [forCount, forKeep] = direction === 'growth' ? [Math.ceil, Math.floor] : [Math.floor, Math.ceil];
  const count = target.count === undefined ? undefined : wholeNumber(draft, target.count, forCount);
  // Those that cannot be counted on are not among the ones kept.
  const doubtful =
    target.keep !== undefined && direction === 'removal'
      ? groups.flatMap((group) => group.open.filter(isDoubtful)).length
      : 0;
  const wanted =
    count ??
    (target.keep === undefined ? open : Math.max(0, open - doubtful - wholeNumber(draft, target.keep, forKeep)));
  const isCounted = target.count !== undefined || target.keep !== undefined;
  const asked = Math.min(wanted, open, isCounted ? most : Infinity);

  const refused: Ruling['refused'][number][] = [];
  let granted = 0;
  const chosen = groups.map(({ service, guard, open }): [string, FleetServer[]] => {
    const admitted: FleetServer[] = [];
    for (const server of asked > 0 ? inOrderOfChoice(draft, service, open, direction) : []) {
      if (granted + admitted.length === asked) break;
      const refusal = choice.admit(server, guard);
      if (refusal) refused.push({ refusal, service, server: server.name });
      else admitted.push(server);
    }
    granted += admitted.length;
    return [service, admitted];
  });

  if (!isCounted) for (const { server } of refused) draft.dropped.add(server!);
  draft.scope.define(
    choice.as,
    isCounted ? chosen.flatMap(([, servers]) => servers) : selected.filter(({ name }) => !draft.dropped.has(name)),
  );
  draft.rulings.push({
    action: choice.action,
    direction,
    services: groups.map(({ service }) => service),
    asked,
    granted,
    refused,
  });
  if (selected.length === 0 && draft.steps.length === 0)
    draft.reasons.push(`No server is selected for ${choice.action}.`);
  else if (open === 0 && draft.steps.length === 0)
    draft.reasons.push(`Every server selected for ${choice.action} is as it should be already.`);
  else if (count !== undefined && count > open)
    draft.reasons.push(`${choice.action} asks for ${count}, and there are only ${open} to choose from.`);
  else if (isCounted && wanted === 0) draft.reasons.push(`The count for ${choice.action} is zero.`);
  return chosen.filter(([, servers]) => servers.length > 0);
}

export function inBatches<T>(items: readonly T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
