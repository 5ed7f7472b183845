import { accumulator } from '../aggregates/accumulator.js';
import { CqlError, type Span } from '../error.js';
import type { Call, Expression, Query, Select, SelectItem } from '../language/ast.js';
import { bind, coerce, hasAggregate, inScope, type Library, type Resolver } from './bind-expression.js';
import { asRelation, join, select, type Plan, type PlanOf } from './plan.js';
import type { Scope } from './scope.js';
import { allOf, call, constant, field, fieldsFor, NULL, substituteAll, TRUE, type Term } from './term.js';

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

/** An aggregation with its HAVING as one more column, so that every group has a row. */
function withVerdict(plan: Plan): Plan {
  const { input, where, terms } = plan as PlanOf<'select'>;
  return select(input, [], [...terms, allOf(where)]);
}

/** What an aggregation's columns hold for a group that has no rows. */
function rowOfNothing(plan: Plan): Term[] | undefined {
  const { input, terms } = plan as PlanOf<'select'>;
  const { keys, readings } = input as PlanOf<'aggregate'>;
  if (readings.some(({ accumulator }) => accumulator.kind === 'custom')) return undefined;
  const empty = readings.map(({ accumulator: { kind } }) =>
    ['count', 'sum', 'products'].includes(kind) ? constant(0, 'integer') : NULL,
  );
  return substituteAll(terms, [...keys.map(() => NULL), ...empty]);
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
    const [value] = own as [Term];
    const [given] = expression.args;
    const subject = given ? coerce(bind(given, this.context.library, this.resolve), value.type, given.span) : NULL;
    if (isAggregation) {
      const [result, isThere] = this.onlyRow(inner, outerKeys, span);
      if (name === 'exists') return call('case', 'boolean', [isThere, TRUE, FALSE]);
      if (name === 'in') return call('case', 'boolean', [isThere, test('=', subject, result), FALSE]);
      return call('case', value.type, [isThere, result, NULL]);
    }
    if (name === 'exists') return this.exists(select(inner, [], keys), outerKeys);
    if (name !== 'in') return this.onlyValue(inner, outerKeys);
    // Without a match the answer is unknown if either side has a NULL, unless there are no rows at all.
    const matches = this.exists(select(inner, [], [...keys, value]), [...outerKeys, subject]);
    const hasRows = this.exists(select(inner, [], keys), outerKeys);
    const hasNull = this.exists(select(inner, [test('is null', value)], keys), outerKeys);
    const isUnknown = test('or', hasNull, test('and', hasRows, test('is null', subject)));
    return call('case', 'boolean', [matches, TRUE, isUnknown, NULL, FALSE]);
  }

  /** With no GROUP BY, an aggregation has a row even where no row has the outer keys. Gives its value and its HAVING. */
  private onlyRow(aggregation: Plan, outerKeys: readonly Term[], span: Span): [value: Term, isThere: Term] {
    const plan = withVerdict(aggregation);
    const nothing = outerKeys.length > 0 ? rowOfNothing(plan) : [NULL];
    if (!nothing)
      throw new CqlError(
        span,
        'this subquery cannot refer to the outer query',
        'group it by the key, and join it in FROM',
      );
    const { fields } = plan;
    const keys = fields.slice(-1 - outerKeys.length, -1);
    const [found, value, verdict] = this.joined(
      select(plan, [], [...keys, TRUE, fields[0]!, fields.at(-1)!]),
      outerKeys,
    );
    const orElse = (term: Term, absent: Term): Term => call('case', term.type, [found!, term, absent]);
    return [orElse(value!, nothing[0]!), orElse(verdict!, nothing.at(-1)!)];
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
      query.having !== undefined ||
      query.items.some((item) => item.kind === 'one' && hasAggregate(item.expression, library));
    const isAggregation = isGrouped && query.groupBy.length === 0;
    // In GROUP BY, a whole number would be taken for a position.
    const varying = innerKeys.filter((key) => key.kind !== 'literal');
    const inner = asRelation(
      bindQuery({
        ...query,
        distinct: query.distinct && !isAggregation,
        items: [
          ...query.items,
          ...innerKeys.map((expression): SelectItem => ({ kind: 'one', expression, alias: undefined })),
        ],
        where:
          local.length > 0
            ? { kind: 'call', name: 'and', args: local, depth: 1, size: 1, span: query.where!.span }
            : undefined,
        groupBy: isGrouped ? [...query.groupBy, ...varying] : [],
      }),
    );
    const keyTypes = inner.fields.slice(inner.fields.length - innerKeys.length).map(({ type }) => type);
    return {
      inner,
      outerKeys: outerKeys.map((key, index) => coerce(bind(key, library, this.resolve), keyTypes[index]!, key.span)),
      isAggregation,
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
