import type { StreamFunctionCall, StreamFunctionDefinition } from '../stream-functions/definition.js';
import { perArgument, positiveArgument } from '../stream-functions/keyed.js';
import type { Sequence } from './sequences.js';
import { Suppressor } from './suppressor.js';
import { contestedTypes, MOST_CONTESTED_TYPES } from './type-level.js';

const MOST_SEQUENCES = 100;
const MOST_STEPS = 10;

/** Reads `A B C = 5; D E`. A public sequence weighs 1 unless it says, and a private one must never appear. */
function sequencesOf(call: StreamFunctionCall, name: 'public' | 'private'): Sequence[] {
  const example = name === 'public' ? "'DOWN UP = 5; SLOW'" : "'DRAIN PATCH UP; SLOW DOWN = -10'";
  const fail = (reason: string): never => call.fail(name, reason, `write ${name} => ${example}`);
  const entries = call
    .constant(name, 'text')
    .split(';')
    .filter((entry) => entry.trim() !== '');
  if (entries.length === 0 || entries.length > MOST_SEQUENCES)
    fail(`${name} takes from 1 to ${MOST_SEQUENCES} sequences`);
  return entries.map((entry) => {
    const [steps, given, ...extra] = entry.split('=').map((part) => part.trim());
    const types = steps!.split(/[\s,]+/).filter(Boolean);
    if (types.length === 0 || types.length > MOST_STEPS || extra.length > 0)
      fail(`"${entry.trim()}" is not from 1 to ${MOST_STEPS} types and a weight`);
    // A mistyped private sequence would hide nothing, so what looks like a weight or a pattern is refused.
    const stray = types.find((type) => /[:()|*+?!]$|^[(!]/.test(type));
    if (stray) fail(`"${stray}" is not an event type`);
    if (given === undefined || (name === 'private' && given.toLowerCase() === 'never'))
      return { types, weight: name === 'public' ? 1 : -Infinity };
    const weight = Number(given);
    const isValid = Number.isFinite(weight) && (name === 'public' ? weight > 0 : weight < 0);
    return isValid
      ? { types, weight }
      : fail(`the weight "${given}" must be ${name === 'public' ? 'above zero' : 'below zero, or never'}`);
  });
}

/** Publishes a stream's rows so that public sequences show, and private ones do not. */
export const suppress: StreamFunctionDefinition = {
  inputs: 1,
  plan(call) {
    const columns = call.inputs[0]!;
    const type = call.expression('type', { type: 'text' });
    const per = perArgument(call);
    const withinMs = positiveArgument(call, 'within', '10 MINUTES');
    const sequences = [...sequencesOf(call, 'public'), ...sequencesOf(call, 'private')];
    if (contestedTypes(sequences).length > MOST_CONTESTED_TYPES) {
      call.fail(
        'private',
        `more than ${MOST_CONTESTED_TYPES} types are in both public and private sequences`,
        'split the feed in two',
      );
    }
    const method = call.constant('method', 'text', 'hybrid');
    if (method !== 'hybrid' && method !== 'types')
      return call.fail('method', `there is no method "${method}"`, "write 'hybrid' or 'types'");
    return {
      columns,
      memory: [{ growth: 'rate', bytes: 200 * sequences.length, per: 'each row in the window, at most' }],
      create(emit) {
        const suppressor = new Suppressor(sequences, withinMs, method);
        return {
          row(_input, at, values) {
            const own = values[type.index];
            if (typeof own === 'string' && suppressor.publishes(per ? values[per.index]! : null, own, at))
              emit(values.slice(0, columns.length));
          },
          get bytes() {
            return suppressor.bytes;
          },
          save: () => suppressor.save(),
          restore: (saved) => suppressor.restore(saved),
        };
      },
    };
  },
};
