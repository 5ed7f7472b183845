import type { Value } from '../batch.js';
import type { StreamFunctionCall, StreamFunctionDefinition } from '../stream-functions/definition.js';
import { KeyedStates, perArgument, positiveArgument } from '../stream-functions/keyed.js';
import { newMatcherState, probabilityOf, takeSymbol, type MatchSettings, type Path, type Step } from './matcher.js';
import { compilePattern, PatternFault, type PatternState } from './symbol-pattern.js';

const MOST_TOP = 100;
const PATH_BYTES = 200;

function patternOf(call: StreamFunctionCall): PatternState[] {
  try {
    return compilePattern(call.constant('pattern', 'text'));
  } catch (error) {
    if (error instanceof PatternFault) call.fail('pattern', error.reason, error.suggestion);
    throw error;
  }
}

function settingsOf(call: StreamFunctionCall): MatchSettings {
  const top = call.constant('top', 'integer', 1);
  if (top < 1 || top > MOST_TOP) call.fail('top', `top must be from 1 to ${MOST_TOP}`, 'write top => 3');
  const symbols = call.constant('symbols', 'integer', 2);
  if (symbols < 2)
    call.fail('symbols', 'a stream with errors has at least two symbols', 'give the number of different symbols');
  const atLeast = call.constant('at_least', 'double', 0.01);
  if (atLeast < 0 || atLeast > 1) call.fail('at_least', 'at_least is a probability', 'write a number from 0 to 1');
  const withinMs = positiveArgument(call, 'within', '10 MINUTES');
  return {
    states: patternOf(call),
    withinMs,
    top,
    atLeast,
    isContiguous: call.constant('contiguous', 'boolean', false),
    wantedIfWrong: 1 / (symbols - 1),
  };
}

function describe(path: Path): Value[] {
  const steps: Step[] = [];
  for (let { step } = path; step; step = step.before) steps.unshift(step);
  const listed = (field: (step: Step) => string | number): string => steps.map(field).join(' ');
  return [
    probabilityOf(path),
    path.began,
    steps.filter(({ observed, assumed }) => observed !== assumed).length,
    listed(({ observed }) => observed),
    listed(({ assumed }) => assumed),
    listed(({ index }) => index - steps[0]!.index),
  ];
}

const isProbability = (value: Value | undefined): value is number =>
  typeof value === 'number' && value >= 0 && value <= 1;

/** Matches a regular expression over symbols that may be wrong, and gives the likeliest matches that end on each. */
export const likelyMatches: StreamFunctionDefinition = {
  inputs: 1,
  plan(call) {
    const symbol = call.expression('symbol', { type: 'text' });
    const per = perArgument(call);
    const chances = ['first_right', 'stays_right', 'turns_right'].map(
      (name) => call.expression(name, { type: 'double' }).index,
    );
    const settings = settingsOf(call);
    return {
      columns: [
        ...(per ? [{ name: per.name, type: per.type }] : []),
        { name: 'rank', type: 'integer' },
        { name: 'probability', type: 'double' },
        { name: 'began', type: 'timestamp' },
        { name: 'errors', type: 'integer' },
        { name: 'observed', type: 'text' },
        { name: 'assumed', type: 'text' },
        { name: 'offsets', type: 'text' },
      ],
      memory: [
        {
          growth: 'rate',
          bytes: PATH_BYTES * settings.top * settings.states.length,
          per: 'each symbol in the window, at most',
        },
      ],
      create(emit) {
        const matchers = new KeyedStates(settings.withinMs, () => newMatcherState(settings.states));
        return {
          row(_input, at, values) {
            const observed = values[symbol.index];
            const [firstRight, staysRight, turnsRight] = chances.map((index) => values[index]);
            if (typeof observed !== 'string' || firstRight === null || staysRight === null || turnsRight === null)
              return;
            if (!isProbability(firstRight) || !isProbability(staysRight) || !isProbability(turnsRight)) {
              throw new RangeError(
                `first_right, stays_right and turns_right must be from 0 to 1, not ${[firstRight, staysRight, turnsRight].join(', ')}`,
              );
            }
            const key = per ? [values[per.index] ?? null] : [];
            const matches = takeSymbol(settings, matchers.visit(key[0] ?? null, at).state, at, observed, {
              firstRight,
              staysRight,
              turnsRight,
            });
            matches.forEach((path, index) => emit([...key, index + 1, ...describe(path)]));
          },
          get bytes() {
            return matchers.bytes(({ waiting }) =>
              waiting.reduce((sum, paths) => sum + 40 + PATH_BYTES * paths.length, 0),
            );
          },
          save: () => matchers.save(),
          restore: (saved) => matchers.restore(saved),
        };
      },
    };
  },
};
