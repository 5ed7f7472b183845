import { CapacityTally } from '../../knowledge/cms/reserve.js';
import { UserError } from '../../knowledge/model/user-error.js';
import type { DeclaredAction } from '../dsl/actions.js';
import type { ServiceGuard } from '../guards/service-guard.js';
import { wholeNumber } from './choose.js';
import type { Draft } from './draft.js';
import type { OnServers } from './server-actions.js';

function poolNamed(draft: Draft, word: string): ServiceGuard {
  const name = String(draft.scope.resolve(word));
  if (!draft.situation.site.services.get(name)?.pool) throw new UserError(`${name} has no pool`);
  return draft.guardOf(name);
}

export function provision(draft: Draft, declared: DeclaredAction & { action: 'provision' }): void {
  const guard = poolNamed(draft, declared.service);
  const { name: service, pool } = guard.service;
  const asked = Math.min(wholeNumber(draft, declared.count, Math.ceil), draft.options.most ?? Infinity);
  const { count, refusal } = guard.admitMembers(asked);
  const refused = refusal && count < asked ? [{ refusal, service }] : [];
  const floor = pool!.manage === 'floor' ? guard.present : undefined;
  const presentFloor = draft.situation.pools?.get(service)?.floor;
  if (count > 0 && floor !== undefined && floor <= (presentFloor ?? 0)) {
    draft.reasons.push(`The floor of ${service} is ${presentFloor} already.`);
    return;
  }
  draft.rulings.push({ action: 'provision', direction: 'growth', services: [service], asked, granted: count, refused });
  if (asked === 0) draft.reasons.push('The count for provision is zero.');
  if (count > 0) draft.add({ action: 'provision', count, floor }, service, undefined, declared);
}

/** The pool whose floor an action would lower, if its own autoscaler is to pick the members. */
export function floorManaged(draft: Draft, { target }: OnServers): ServiceGuard | undefined {
  const [first] = draft.scope.select(target, draft.current);
  const guard = first && draft.guardOf(first.service);
  return guard?.service.pool?.manage === 'floor' ? guard : undefined;
}

export function lowerFloor(draft: Draft, declared: OnServers, guard: ServiceGuard): void {
  const { name: service, reserve } = guard.service;
  const { count, keep } = declared.target;
  const serving = draft.situation.fleet.serving(service);
  const selected = draft.scope.select(declared.target, draft.current).length;
  const kept = keep === undefined ? 0 : wholeNumber(draft, keep, Math.ceil);
  const asked = Math.min(
    serving.length,
    count === undefined ? Math.max(0, selected - kept) : wholeNumber(draft, count, Math.floor),
  );

  const tally = new CapacityTally(reserve, serving);
  let refusal = guard.gate('removal') ?? guard.floors.doubt ?? guard.pace.cooldown;
  let granted = 0;
  for (const member of serving.slice(0, asked)) {
    tally.remove(member);
    if ((refusal ??= guard.floors.broken(tally))) break;
    granted++;
  }
  const floor = serving.length - granted;
  const presentFloor = draft.situation.pools?.get(service)?.floor;
  if (presentFloor !== undefined && presentFloor <= (granted > 0 ? floor : serving.length - asked)) {
    draft.reasons.push(`The floor of ${service} is ${presentFloor} already; its own autoscaler keeps the rest.`);
    return;
  }
  const refused = refusal && granted < asked ? [{ refusal, service }] : [];
  draft.rulings.push({ action: 'deprovision', direction: 'removal', services: [service], asked, granted, refused });
  if (granted > 0) draft.add({ action: 'deprovision', count: granted, floor }, service, undefined, declared);
}
