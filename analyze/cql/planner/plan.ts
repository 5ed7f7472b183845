import type { Reading } from '../aggregates/accumulator.js';
import type { Statement, StreamOperator, WindowShape } from '../language/ast.js';
import type { MatchStep } from '../operators/match.js';
import type { View } from '../operators/operator.js';
import type { TallyKind } from '../operators/tally.js';
import type { StreamFunctionPlan } from '../stream-functions/definition.js';
import type { ColumnInfo } from '../types.js';
import { field, fieldsFor, type Term } from './term.js';

/** A stream, a table or a registered query, as other queries see it. */
export interface Named {
  readonly name: string;
  readonly yields: 'stream' | 'relation';
  readonly columns: readonly ColumnInfo[];
  readonly plan: Plan | undefined;
  /** For a stream, the rows that came after their instant had closed. */
  readonly late?: Named | undefined;
  readonly statement?: Statement;
  /** Undefined while it is suspended. */
  readonly view: View | undefined;
}

type Node =
  | { readonly kind: 'scan'; readonly source: Named }
  /** After the stream's columns come each row's instant and its arrival number. */
  | { readonly kind: 'window'; readonly input: Plan; readonly shape: WindowShape; readonly partition: readonly Term[] }
  | { readonly kind: 'select'; readonly input: Plan; readonly where: readonly Term[]; readonly terms: readonly Term[] }
  | {
      readonly kind: 'join';
      readonly type: 'inner' | 'left' | 'full';
      readonly left: Plan;
      readonly right: Plan;
      readonly on: readonly Term[];
    }
  | {
      readonly kind: 'aggregate';
      readonly input: Plan;
      readonly keys: readonly Term[];
      readonly readings: readonly Reading[];
    }
  | { readonly kind: 'set'; readonly operator: TallyKind | 'Union all'; readonly inputs: readonly Plan[] }
  | {
      readonly kind: 'stream';
      readonly operator: StreamOperator;
      readonly input: Plan;
      readonly master?: { readonly sources: readonly Named[]; readonly clocks: readonly number[] } | undefined;
    }
  | {
      readonly kind: 'apply';
      readonly title: string;
      /** Equal for calls that do the same to equal inputs. */
      readonly identity: unknown;
      readonly planned: StreamFunctionPlan;
      readonly inputs: readonly Plan[];
      /** For each input, over its own fields: what the function gets of a row. */
      readonly terms: readonly (readonly Term[])[];
    }
  | {
      readonly kind: 'match';
      readonly within: number;
      readonly inputs: readonly Plan[];
      readonly steps: readonly Pick<MatchStep, 'name' | 'negated' | 'on'>[];
    };

/**
 * What a query means, before any operator is chosen. `fields` are its own output columns; the terms of a node
 * read those of its inputs, one after another.
 */
export type Plan = Node & { readonly fields: readonly Term[] };

export type PlanOf<Kind extends Plan['kind']> = Extract<Plan, { kind: Kind }>;

export const scan = (source: Named): Plan => ({
  kind: 'scan',
  source,
  fields: source.columns.map(({ name, type }, index) => field(index, type, name)),
});

export function windowed(input: Plan, shape: WindowShape, partition: readonly Term[] = []): Plan {
  const count = input.fields.length;
  const fields = [...input.fields, field(count, 'timestamp', 'instant'), field(count + 1, 'integer', 'arrival')];
  return { kind: 'window', input, shape, partition, fields };
}

export const select = (input: Plan, where: readonly Term[], terms: readonly Term[]): Plan => ({
  kind: 'select',
  input,
  where,
  terms,
  fields: fieldsFor(terms),
});

export const join = (type: PlanOf<'join'>['type'], left: Plan, right: Plan, on: readonly Term[]): PlanOf<'join'> => ({
  kind: 'join',
  type,
  left,
  right,
  on,
  fields: fieldsFor([...left.fields, ...right.fields]),
});

export const toStream = (operator: StreamOperator, input: Plan, master?: PlanOf<'stream'>['master']): Plan => ({
  kind: 'stream',
  operator,
  input,
  master,
  fields: input.fields,
});

export const isStream = (plan: Plan): boolean =>
  plan.kind === 'scan' ? plan.source.yields === 'stream' : ['stream', 'match', 'apply'].includes(plan.kind);

/** A stream stands for the relation of all its rows so far. */
export const asRelation = (plan: Plan): Plan =>
  isStream(plan) ? select(windowed(plan, { kind: 'unbounded' }), [], plan.fields) : plan;

function onlyGrows(plan: Plan): boolean {
  if (plan.kind === 'window') return plan.shape.kind === 'unbounded';
  if (plan.kind === 'select') return onlyGrows(plan.input);
  if (plan.kind === 'join') return plan.type === 'inner' && onlyGrows(plan.left) && onlyGrows(plan.right);
  return plan.kind === 'set' && plan.operator === 'Union all' && plan.inputs.every(onlyGrows);
}

/** As in the CQL paper, a relation that only grows stands for the stream of its new rows. */
export const asResult = (plan: Plan): Plan => (onlyGrows(plan) ? toStream('istream', plan) : plan);

export function inputsOfPlan(plan: Plan): readonly Plan[] {
  if (plan.kind === 'scan') return [];
  if (plan.kind === 'join') return [plan.left, plan.right];
  return 'inputs' in plan ? plan.inputs : [plan.input];
}
