import { expect, test } from 'vitest';
import { engineWith, faultOf, readings, watch } from './run.fixture.js';

/** Counts each key's rows until it has been quiet for `gap`. */
const sessions = {
  inputs: 1,
  plan(call) {
    const per = call.expression('per');
    const gap = call.constant('gap', 'double', 10);
    if (gap <= 0) call.fail('gap', 'the gap must be above zero', 'lengthen it');
    return {
      columns: [per, { name: 'n', type: 'integer' }],
      memory: [{ growth: 'keys', bytes: 50, per: 'each open session' }],
      create(emit) {
        let open = new Map();
        return {
          bytes: 0,
          row: (_, at, values) =>
            open.set(values[per.index], { ends: at + gap, n: (open.get(values[per.index])?.n ?? 0) + 1 }),
          get wakeAt() {
            return Math.min(...[...open.values()].map(({ ends }) => ends));
          },
          wake: (at) => open.forEach(({ ends, n }, key) => ends <= at && open.delete(key) && emit([key, n])),
          save: () => open,
          restore: (saved) => (open = saved),
        };
      },
    };
  },
};
const open = (query) => engineWith({ q: query }, { streamFunctions: { sessions }, refuseUnbounded: true });

test('a stream function is woken on time, checkpointed, and read like any stream', () => {
  const query =
    'ISTREAM (SELECT x.per, n FROM Sessions((SELECT k FROM s WHERE v > 0), gap => 5 MS, per => UPPER(k)) [NOW] AS x)';
  const [first, second] = [open(query), open(query)];
  first.push('s', readings([1, 'a', 1], [2, 'b', 1], [6, 'a', 1], [7, 'b', 0]));
  first.advance(3);
  second.restore(first.checkpoint());
  const lines = watch(second, 'q');
  second.advance(99);
  expect(lines).toEqual(['7 + B 1', '11 + A 2']);
  expect(second.explain('q').memory.description).toContain('50 B for each open session');
});

test.each([
  ['session(s, per => k)', 'did you mean "sessions"?'],
  ['sessions(s)', 'needs "per"'],
  ['sessions(s, per => k, gab => 1)', 'did you mean "gap"?'],
  ['sessions(s, per => k, gap => v)', 'must be a constant'],
  ['sessions(s, per => k, gap => 0)', 'must be above zero'],
  ['sessions(s [NOW], per => k)', 'remove the window'],
  ['sessions(s, s, per => k)', 'takes 1 stream'],
])('refuses %s', (source, message) => {
  expect(faultOf(() => open(`SELECT * FROM ${source}`)).message).toContain(message);
});
