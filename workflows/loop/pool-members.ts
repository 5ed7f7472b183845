import type { PoolMember, PoolView } from '../../execute/drivers.js';
import type { PoolState, ServerState } from '../../knowledge/model/server-state.js';
import type { WholeService } from './loop.js';

const powerIn = { pending: 'starting', ready: 'on', leaving: 'stopping' } as const;

/** A member's state from what its pool says. A pending member is not capacity. */
export function memberState(
  service: WholeService,
  found: PoolMember,
  known: ServerState | undefined,
  now: number,
): ServerState {
  const { name, phase, id, address, labels } = found;
  const power = powerIn[phase];
  const hasOwnChecks = service.ready !== undefined || service.after_on !== undefined;
  return {
    traffic: service.balancers.length > 0 ? 'drained' : 'joined',
    maintenance: false,
    ...known,
    name,
    service: service.name,
    power,
    ready: power === 'on' && (!hasOwnChecks || (known?.ready ?? false)),
    since: known?.power === power ? known.since : now,
    member: { id, ...(address && { address }), ...(labels && { labels }) },
  };
}

export const poolState = ({ members: _members, ...sizes }: PoolView, known: PoolState | undefined): PoolState =>
  JSON.parse(JSON.stringify({ ...sizes, settings: known?.settings }));
