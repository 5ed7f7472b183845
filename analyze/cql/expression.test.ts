import { expect, test } from 'vitest';
import { checkFunctions, evaluate, namesIn, parseExpression } from './expression.js';

const values = { spare: ['a', 'b'], 'service.min_servers': 1, 'finding.servers': null, name: 'web' };
const environment = {
  lookup: (path) => values[path.join('.')],
  functions: { count: (list) => list.length },
  names: Object.keys(values),
};
const valueOf = (text) => evaluate(parseExpression(text), environment);

test("evaluates with the caller's names and functions, and SQL's NULLs", () => {
  expect(valueOf('COUNT(spare) > service.min_servers')).toBe(true);
  expect(valueOf('finding.servers + 1 > 0')).toBe(null);
  expect(valueOf("least(coalesce(finding.servers, 9), 7 / 2) = 3.5 and name like 'w%'")).toBe(true);
});

test('lists the names, and what each is given to', () => {
  const uses = namesIn(parseExpression('count(spare) > service.min_servers'));
  expect(uses.map(({ path, argumentOf }) => [path, argumentOf])).toEqual([
    [['spare'], 'count'],
    [['service', 'min_servers'], '>'],
  ]);
});

test('explains its faults', () => {
  expect(() => valueOf('count(spar)')).toThrow('1:7: there is no "spar" here; did you mean "spare"?');
  expect(() => valueOf('spare > 0')).toThrow('spare is not a single value');
  expect(() => valueOf('name + 1')).toThrow('name is text; give a number here');
  expect(() => valueOf('1 2')).toThrow('expected an operator or the end');
  expect(() => checkFunctions(parseExpression('cont(spare)'), ['count'])).toThrow('did you mean "count"?');
});
