import type { Action } from '../../knowledge/model/plan.js';
import type { ServerState } from '../../knowledge/model/server-state.js';

/** A server's state once a step on it is confirmed. Behind balancers, turning on is not yet joining. */
export function stateAfter(state: ServerState, action: Action, time: number, hasBalancers = false): ServerState {
  switch (action) {
    case 'turn-on': {
      const wasOn = state.power === 'on';
      const traffic = hasBalancers ? (wasOn ? state.traffic : 'drained') : 'joined';
      return { ...state, power: 'on', ready: true, traffic, since: wasOn ? state.since : time };
    }
    case 'turn-off':
    case 'deprovision':
      return { ...state, power: 'off', ready: false, traffic: 'drained', since: time };
    case 'join':
      return { ...state, power: 'on', ready: true, traffic: 'joined' };
    case 'drain':
      return { ...state, traffic: 'drained' };
    case 'restart':
      return { ...state, ready: true, since: time };
    default:
      return state;
  }
}
