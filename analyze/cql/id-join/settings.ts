import type { Value } from '../batch.js';
import { digest } from '../planner/term.js';
import type { StreamFunctionCall } from '../stream-functions/definition.js';
import { positiveArgument } from '../stream-functions/keyed.js';
import type { ColumnInfo } from '../types.js';

const DAY_MS = 86_400_000;

export type Side = 0 | 1;

/** Where an input's rows have what the join needs. */
interface Input {
  readonly columns: readonly ColumnInfo[];
  readonly time: number;
  readonly id: number;
  readonly per: number | undefined;
}

export interface JoinSettings {
  readonly gives: 'joined' | 'unmatched';
  /** Equal for joins of the same streams by the same id, which share their ids. */
  readonly family: string;
  readonly inputs: readonly [Input, Input];
  readonly withinMs: number;
  readonly rememberMs: number;
  readonly columns: readonly ColumnInfo[];
  /** A row of the result, less its reason. */
  merge(first: readonly Value[] | undefined, second: readonly Value[] | undefined): Value[];
}

function freeName(name: string, taken: readonly ColumnInfo[], copy = 1): string {
  const tried = copy === 1 ? name : `${name}_${copy}`;
  return taken.some((other) => other.name.toLowerCase() === tried.toLowerCase())
    ? freeName(name, taken, copy + 1)
    : tried;
}

export function joinSettings(call: StreamFunctionCall, gives: JoinSettings['gives']): JoinSettings {
  const idNames = ['id', call.has('second_id') ? 'second_id' : 'id'];
  const inputOf = (input: Side): Input => {
    const columns = call.inputs[input]!;
    const time = columns.findIndex(({ type }) => type === 'timestamp');
    if (time < 0)
      call.fail(undefined, `the ${input ? 'second' : 'first'} stream has no time`, 'select its TIMESTAMP column too');
    const per = call.has('per') ? call.expression('per', { input }).index : undefined;
    return { columns, time, id: call.expression(idNames[input]!, { input }).index, per };
  };
  const inputs = [inputOf(0), inputOf(1)] as const;
  const withinMs = positiveArgument(call, 'within', '10 MINUTES');
  const rememberMs = positiveArgument(call, 'remember', '1 DAY', Math.max(DAY_MS, withinMs));
  if (rememberMs < withinMs) call.fail('remember', 'remember is shorter than within', 'make it at least as long');

  // As with USING, a column that must be equal on both sides is given once.
  const keyNames = ['id', 'per']
    .filter((name) => (name === 'id' ? !call.has('second_id') : call.has(name)))
    .map((name) => call.expression(name).name.toLowerCase());
  const [first, second] = [inputs[0].columns, inputs[1].columns];
  const twins = first.map(({ name, type }) =>
    keyNames.includes(name.toLowerCase())
      ? second.findIndex((other) => other.name.toLowerCase() === name.toLowerCase() && other.type === type)
      : -1,
  );
  const rest = [...second.keys()].filter((index) => !twins.includes(index));
  const reason: ColumnInfo[] = gives === 'unmatched' ? [{ name: 'unmatched', type: 'text' }] : [];
  const columns = [...first];
  for (const { name, type } of [...rest.map((index) => second[index]!), ...reason])
    columns.push({ name: freeName(name, columns), type });

  return {
    gives,
    family: digest([0, 1, 'per', ...idNames].map((argument) => call.written(argument))),
    inputs,
    withinMs,
    rememberMs,
    columns,
    merge(left, right) {
      const row = twins.map((twin, index) => (left ? left[index] : right![twin]) ?? null);
      for (const index of rest) row.push(right?.[index] ?? null);
      return row;
    },
  };
}
