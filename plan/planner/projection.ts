import type { Action } from '../../knowledge/model/plan.js';
import type { ServerState } from '../../knowledge/model/server-state.js';

/** Written out, since a spread is several times slower, and a large plan does this for each server in each step. */
function changed(
  { name, service, maintenance, measuredBootMs, settings, member }: ServerState,
  power: ServerState['power'],
  ready: boolean,
  traffic: ServerState['traffic'],
  since: number,
): ServerState {
  const state = { name, service, power, traffic, ready, maintenance, since, measuredBootMs, settings, member };
  return state satisfies Record<keyof ServerState, unknown>;
}

/** A server's state once a step on it is confirmed. Behind balancers, turning on is not yet joining. */
export function stateAfter(state: ServerState, action: Action, time: number, hasBalancers = false): ServerState {
  const { power, ready, traffic, since } = state;
  switch (action) {
    case 'turn-on':
      return power === 'on'
        ? changed(state, 'on', true, hasBalancers ? traffic : 'joined', since)
        : changed(state, 'on', true, hasBalancers ? 'drained' : 'joined', time);
    case 'turn-off':
    case 'deprovision':
      return changed(state, 'off', false, 'drained', time);
    case 'join':
      return changed(state, 'on', true, 'joined', since);
    case 'drain':
      return changed(state, power, ready, 'drained', since);
    case 'restart':
      return changed(state, power, true, traffic, time);
    default:
      return state;
  }
}
