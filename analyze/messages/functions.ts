import { remembering } from '../cql/functions/scalar.js';
import type { AggregateDefinition, FunctionDefinition } from '../cql/index.js';

// Lists reach these functions as JSON text, since a table's cell holds one value.
const setOf = remembering((list: string) => new Set<string>(JSON.parse(list)), 10_000);

// An alternation of plain texts cannot backtrack far, so the native engine is safe here, and much the quickest.
const finderOf = remembering((list: string) => {
  const texts: string[] = JSON.parse(list);
  return new RegExp(texts.map((text) => RegExp.escape(text)).join('|') || '(?!)');
}, 8);

export const messageFunctions: Readonly<Record<string, FunctionDefinition>> = {
  listed: {
    parameters: ['text', 'text'],
    returns: 'boolean',
    takesNulls: true,
    apply: (value: string | null, list: string | null) => value !== null && list !== null && setOf(list).has(value),
  },
  contains_any: {
    parameters: ['text', 'text'],
    returns: 'boolean',
    apply: (text: string, list: string) => finderOf(list).test(text),
  },
};

/** The steps of an `after` rule. One id may be both, as a heartbeat is. */
export const ENDS_WAIT = 1;
export const STARTS_WAIT = 2;

// Both follow arrival order, which tells apart messages that share a timestamp.
export const messageAggregates: Readonly<Record<string, AggregateDefinition>> = {
  /** `WAITING_SINCE(step, time)`: when the oldest unanswered wait began. */
  waiting_since: {
    arity: 2,
    size: 1,
    init: (state, at) => void (state[at] = NaN),
    add(state, at, step, time) {
      if (step & ENDS_WAIT) state[at] = NaN;
      if (step & STARTS_WAIT && Number.isNaN(state[at])) state[at] = time;
    },
    result: (state, at) => state[at]!,
  },
  /** `LAST_DISORDER(step, time, within)`: when a step last came that neither began, repeated nor followed the one before. */
  last_disorder: {
    arity: 3,
    size: 3,
    init: (state, at) => void state.fill(NaN, at, at + 3),
    add(state, at, step, time, within) {
      const before = time - state[at + 2]! < within ? state[at + 1]! : NaN;
      if (step !== 0 && step !== before && step !== before + 1) state[at] = time;
      state[at + 1] = step;
      state[at + 2] = time;
    },
    result: (state, at) => state[at]!,
  },
};
