import { DictionaryBuilder, type Value } from '../batch.js';
import type { StreamFunctionDefinition } from '../stream-functions/definition.js';
import { perArgument, positiveArgument } from '../stream-functions/keyed.js';
import { fitToSymbols, fitToTruth } from './fit.js';

const KEPT_ROWS = 10_000;
const MOST_SYMBOLS = 16;
const ROW_BYTES = 80;

interface Reading {
  readonly key: Value;
  readonly symbol: string;
  readonly isWrong: boolean;
}

function fit(readings: readonly Reading[], hasTruth: boolean): Value[] {
  const codes = new DictionaryBuilder();
  const runs = new Map<Value, number[]>();
  for (const { key, symbol, isWrong } of readings) {
    const code = codes.code(symbol);
    runs.getOrInsert(key, []).push(hasTruth ? Number(isWrong) : code);
  }
  const symbols = Math.max(2, codes.dictionary.length);
  if (!hasTruth && symbols > MOST_SYMBOLS)
    throw new RangeError(
      `error_model can fit ${MOST_SYMBOLS} different symbols without a truth, and there are ${symbols}`,
    );
  const { firstRight, staysRight, turnsRight } = hasTruth
    ? fitToTruth([...runs.values()])
    : fitToSymbols([...runs.values()], symbols);
  return [firstRight, staysRight, turnsRight, symbols, readings.length];
}

/** Fits the error model of `likely_matches` to the latest symbols, at each multiple of `every` that has new ones. */
export const errorModel: StreamFunctionDefinition = {
  inputs: 1,
  plan(call) {
    const symbol = call.expression('symbol', { type: 'text' });
    const truth = call.has('truth') ? call.expression('truth', { type: 'text' }) : undefined;
    const per = perArgument(call);
    const everyMs = positiveArgument(call, 'every', '1 HOUR', 3_600_000);
    return {
      columns: [
        ...['first_right', 'stays_right', 'turns_right'].map((name) => ({ name, type: 'double' }) as const),
        { name: 'symbols', type: 'integer' },
        { name: 'readings', type: 'integer' },
      ],
      memory: [{ growth: 'constant', bytes: 2 * KEPT_ROWS * ROW_BYTES, per: '' }],
      create(emit) {
        let state: { readings: Reading[]; due?: number } = { readings: [] };
        return {
          row(_input, at, values) {
            const observed = values[symbol.index];
            if (typeof observed !== 'string' || (truth && values[truth.index] === null)) return;
            if (state.readings.length === 2 * KEPT_ROWS) state.readings = state.readings.slice(KEPT_ROWS);
            state.readings.push({
              key: per ? values[per.index]! : null,
              symbol: observed,
              isWrong: truth !== undefined && values[truth.index] !== observed,
            });
            state.due = Math.ceil(at / everyMs) * everyMs;
          },
          get wakeAt() {
            return state.due;
          },
          wake() {
            state.due = undefined;
            emit(fit(state.readings.slice(-KEPT_ROWS), truth !== undefined));
          },
          get bytes() {
            return state.readings.length * ROW_BYTES;
          },
          save: () => state,
          restore: (saved) => void (state = saved),
        };
      },
    };
  },
};
