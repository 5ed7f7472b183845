import { accumulator } from '../aggregates/accumulator.js';
import { CqlError } from '../error.js';
import type { Call, Expression, Query, Select, SelectItem } from '../language/ast.js';
import { bind, coerce, hasAggregate, inScope, type Library, type Resolver } from './bind-expression.js';
import { asRelation, join, select, type Plan } from './plan.js';
import type { Scope } from './scope.js';
import { call, constant, field, fieldsFor, NULL, substitute, TRUE, type Term } from './term.js';

export interface SubqueryContext {
  readonly library: Library;
  bindQuery(query: Query): Plan;
  /** The names that a SELECT's own FROM gives. */
  scopeOf(query: Select): Scope;
}

const FALSE = constant(false, 'boolean');
const test = (name: string, ...args: Term[]): Term => call(name, 'boolean', args);
const distinct = (input: Plan): Plan => ({ kind: 'set', operator: 'Distinct', inputs: [input], fields: input.fields });

const partsOf = (condition: Expression | undefined): Expression[] =>
  condition?.kind === 'call' && condition.name === 'and'
    ? condition.args.flatMap(partsOf)
    : condition
      ? [condition]
      : [];

const pathsIn = (expression: Expression): (readonly string[])[] =>
  expression.kind === 'call'
    ? expression.args.flatMap(pathsIn)
    : expression.kind === 'reference'
      ? [expression.path]
      : [];

/** What an aggregation's one column holds for a group that has no rows. */
function valueOfNothing(plan: Plan): Term | undefined {
  if (plan.kind !== 'select' || plan.input.kind !== 'aggregate' || plan.where.length > 0) return undefined;
  const { keys, readings } = plan.input;
  if (readings.some(({ accumulator }) => accumulator.kind === 'custom')) return undefined;
  const empty = readings.map(({ accumulator: { kind } }) =>
    ['count', 'sum', 'products'].includes(kind) ? constant(0, 'integer') : NULL,
  );
  return substitute(plan.terms[0]!, [...keys.map(() => NULL), ...empty]);
}

/**
 * Turns IN, EXISTS and scalar subqueries into left joins with relations that have at most one partner for a row.
 * `plan` is the outer rows with those joins added.
 */
export class Subqueries {
  constructor(
    public plan: Plan,
    private readonly scope: Scope,
    private readonly context: SubqueryContext,
  ) {}

  readonly resolve: Resolver = (expression) =>
    expression.kind === 'call' && expression.query
      ? this.bindSubquery(expression, expression.query)
      : inScope(this.scope)(expression);

  private bindSubquery(expression: Call, query: Query): Term {
    const { name, span } = expression;
    const { inner, outerKeys, isAggregation } = this.decorrelated(query);
    const own = inner.fields.slice(0, inner.fields.length - outerKeys.length);
    const keys = inner.fields.slice(own.length);
    if (name !== 'exists' && own.length !== 1)
      throw new CqlError(span, `this subquery gives ${own.length} columns`, 'select one');
    if (isAggregation && name === 'exists') return TRUE;
    if (name === 'exists') return this.exists(select(inner, [], keys), outerKeys);

    const subject = name === 'in' ? bind(expression.args[0]!, this.context.library, this.resolve) : NULL;
    const [value] = own as [Term];
    if (name === 'in') coerce(subject, value.type, expression.args[0]!.span);
    if (isAggregation) {
      const nothing = keys.length > 0 ? valueOfNothing(inner) : NULL;
      if (!nothing)
        throw new CqlError(
          span,
          'this subquery cannot refer to the outer query',
          'group it by the key, and join it in FROM',
        );
      const [result, found] = this.joined(select(inner, [], [...keys, value, TRUE]), outerKeys) as [Term, Term];
      const scalar = call('case', value.type, [found, result, nothing]);
      return name === 'in' ? test('=', subject, scalar) : scalar;
    }
    if (name !== 'in') return this.onlyValue(inner, outerKeys);
    // Without a match the answer is unknown if either side has a NULL, unless there are no rows at all.
    const matches = this.exists(select(inner, [], [...keys, value]), [...outerKeys, subject]);
    const hasRows = this.exists(select(inner, [], keys), outerKeys);
    const hasNull = this.exists(select(inner, [test('is null', value)], keys), outerKeys);
    const isUnknown = test('or', hasNull, test('and', hasRows, test('is null', subject)));
    return call('case', 'boolean', [matches, TRUE, isUnknown, NULL, FALSE]);
  }

  /** The subquery without its equalities to the outer query; their inner sides become its last columns. */
  private decorrelated(query: Query): { inner: Plan; outerKeys: Term[]; isAggregation: boolean } {
    const { library, bindQuery, scopeOf } = this.context;
    if (query.kind !== 'select' || query.matching)
      return { inner: asRelation(bindQuery(query)), outerKeys: [], isAggregation: false };
    const own = scopeOf(query);
    const isOuter = (path: readonly string[]): boolean =>
      own.matches(path).length === 0 && this.scope.matches(path).length > 0;
    const [local, innerKeys, outerKeys]: [Expression[], Expression[], Expression[]] = [[], [], []];
    for (const part of partsOf(query.where)) {
      const sides = part.kind === 'call' && part.name === '=' && !part.query ? part.args : [];
      const outer = sides.findIndex(
        (side, index) => pathsIn(side).every(isOuter) && !pathsIn(sides[1 - index]!).some(isOuter),
      );
      if (!pathsIn(part).some(isOuter)) local.push(part);
      else if (outer < 0)
        throw new CqlError(part.span, 'a subquery can refer to the outer query only in an equality', 'use a join');
      else {
        outerKeys.push(sides[outer]!);
        innerKeys.push(sides[1 - outer]!);
      }
    }
    const isGrouped =
      query.groupBy.length > 0 ||
      query.items.some((item) => item.kind === 'one' && hasAggregate(item.expression, library));
    const inner = asRelation(
      bindQuery({
        ...query,
        items: [
          ...query.items,
          ...innerKeys.map((expression): SelectItem => ({ kind: 'one', expression, alias: undefined })),
        ],
        where:
          local.length > 0
            ? { kind: 'call', name: 'and', args: local, depth: 1, size: 1, span: query.where!.span }
            : undefined,
        groupBy: isGrouped || query.having ? [...query.groupBy, ...innerKeys] : [],
      }),
    );
    const keyTypes = inner.fields.slice(inner.fields.length - innerKeys.length).map(({ type }) => type);
    return {
      inner,
      outerKeys: outerKeys.map((key, index) => coerce(bind(key, library, this.resolve), keyTypes[index]!, key.span)),
      isAggregation: isGrouped && query.groupBy.length === 0 && !query.having && !query.distinct,
    };
  }

  /** Joins a relation whose first columns must equal `keys`. Returns its other columns. */
  private joined(relation: Plan, keys: readonly Term[]): Term[] {
    const columns = fieldsFor(relation.fields, this.plan.fields.length);
    this.plan = join(
      'left',
      this.plan,
      relation,
      keys.map((key, index) => test('=', key, columns[index]!)),
    );
    return columns.slice(keys.length);
  }

  private exists(relation: Plan, keys: readonly Term[]): Term {
    const marked = distinct(select(relation, [], [...relation.fields, TRUE]));
    return test('not', test('is null', this.joined(marked, keys)[0]!));
  }

  /** A continuous query cannot stop with an error, so a subquery that has several rows gives NULL. */
  private onlyValue(inner: Plan, outerKeys: readonly Term[]): Term {
    const [value, ...keys] = inner.fields as [Term, ...Term[]];
    const sources = [accumulator({ kind: 'count', args: [] }), accumulator({ kind: 'min', args: [value] })];
    const [count, least] = [field(keys.length, 'integer', 'COUNT(*)'), field(keys.length + 1, value.type, 'value')];
    const readings = sources.map((source) => ({ accumulator: source, part: 0 }));
    const grouped: Plan = {
      kind: 'aggregate',
      input: inner,
      keys,
      readings,
      fields: [...fieldsFor(keys), count, least],
    };
    return this.joined(
      select(grouped, [test('=', count, constant(1, 'integer'))], [...fieldsFor(keys), least]),
      outerKeys,
    )[0]!;
  }
}
