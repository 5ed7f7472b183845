import { CqlError, type Span } from '../error.js';
import { textOf, type From, type FromJoin, type FromSource, type Name } from '../language/ast.js';
import type { Query, QueryStatement, Select, StreamCall, WindowShape } from '../language/ast.js';
import {
  bind,
  bindCondition,
  coerce,
  commonType,
  hasAggregate,
  inScope,
  type Library,
  type Resolver,
} from './bind-expression.js';
import { Grouping } from './bind-grouping.js';
import { bindMatching, nameOfSource, type Bound } from './bind-matching.js';
import { bindStreamFunction, findStreamFunction } from './bind-stream-function.js';
import { Subqueries } from './bind-subquery.js';
import {
  asRelation,
  asResult,
  isStream,
  join,
  scan,
  select,
  toStream,
  windowed,
  type Named,
  type Plan,
} from './plan.js';
import { sameName, Scope, type ScopeColumn } from './scope.js';
import { groupedExpression, uniqueNames } from './select-list.js';
import { call, constant, distinctTerms, field, fieldsFor, type Term } from './term.js';

export interface Result {
  readonly plan: Plan;
  readonly names: readonly string[];
}

const SET_OPERATORS = {
  union: ['Distinct', 'Union all'],
  except: ['Except', 'Except all'],
  intersect: ['Intersect', 'Intersect all'],
} as const;

/** Checks one statement's names and types, and gives its plan. */
export class QueryBinder {
  readonly customAggregates = new Set<string>();
  readonly streamFunctionVersions: (number | undefined)[] = [];
  /** The streams that are read without a bounded window, to blame for unbounded memory. */
  readonly unwindowed: Span[] = [];
  private readonly bound = new Map<From, Bound>();
  private wantsLateRows = false;
  private readonly withLate = new Map<Named, Plan>();

  constructor(
    private readonly find: (name: Name) => Named,
    private readonly library: Library,
  ) {}

  statement({ query, master }: QueryStatement): Result {
    if (!master) {
      const { plan, names } = this.query(query);
      return { plan: asResult(plan), names };
    }
    const { plan, names } = this.query(query.kind === 'stream' ? query.query : query);
    const occasions = { sources: master.streams.map(this.find), clocks: master.clocks };
    return { plan: toStream(query.kind === 'stream' ? query.operator : 'rstream', asRelation(plan), occasions), names };
  }

  /** `lasting` is how long a pattern's match stays in the relation. */
  private query(query: Query, lasting: WindowShape = { kind: 'unbounded' }): Result {
    if (query.kind === 'select') return this.select(query, lasting);
    if (query.kind === 'stream') {
      const { plan, names } = this.query(
        query.query,
        query.operator === 'rstream' ? { kind: 'range', range: 1, slide: 1 } : undefined,
      );
      return { plan: toStream(query.operator, asRelation(plan)), names };
    }
    const [left, right] = [this.query(query.left, lasting), this.query(query.right, lasting)];
    const word = query.operator.toUpperCase();
    if (left.names.length !== right.names.length)
      throw new CqlError(
        query.span,
        `the sides of ${word} have ${left.names.length} and ${right.names.length} columns`,
        'select as many on each',
      );
    const fields = left.plan.fields.map(({ type }, index) => {
      const common = commonType(type, right.plan.fields[index]!.type);
      if (common) return field(index, common, left.names[index]!);
      throw new CqlError(
        query.span,
        `the sides of ${word} differ in the type of "${left.names[index]}"`,
        'convert one with CAST',
      );
    });
    const inputs = [left, right].map(({ plan }) => {
      const typed = plan.fields.map((own, index) => (own.type === 'null' ? constant(null, fields[index]!.type) : own));
      return select(asRelation(plan), [], typed);
    });
    return {
      plan: { kind: 'set', operator: SET_OPERATORS[query.operator][query.all ? 1 : 0], inputs, fields },
      names: left.names,
    };
  }

  private select(query: Select, lasting: WindowShape): Result {
    const { library } = this;
    const { plan: rows, scope } = this.rowsOf(query, lasting);
    const expressions = query.items.flatMap((item) => (item.kind === 'one' ? [item.expression] : []));
    const isGrouped =
      query.groupBy.length > 0 || query.having || expressions.some((each) => hasAggregate(each, library));
    const keys = query.groupBy.map((key) => bind(groupedExpression(key, query.items, scope), library, inScope(scope)));
    const grouping = isGrouped ? new Grouping(scope, distinctTerms(keys), library, this.customAggregates) : undefined;
    const subqueries = this.subqueries(rows, scope);
    const resolve = grouping?.resolve ?? subqueries.resolve;

    const columns = query.items.flatMap((item): { name: string; term: Term; alias?: Name | undefined }[] => {
      if (item.kind === 'one') {
        const { expression, alias } = item;
        const own =
          expression.kind === 'reference'
            ? scope.resolve(expression).name
            : textOf(expression.span).replace(/\s+/g, ' ');
        return [{ name: alias?.text ?? own, term: bind(expression, library, resolve), alias }];
      }
      return scope.columnsOf(item.of?.text, item.span).map(({ name, term }) => {
        const grouped = grouping ? grouping.keyFor(term) : term;
        if (!grouped) throw new CqlError(item.span, `"${name}" is not in GROUP BY`, 'list the columns instead of *');
        return { name, term: grouped };
      });
    });
    const withAliases: Resolver = (expression) => {
      if (expression.kind !== 'reference' || expression.path.length > 1) return resolve(expression);
      const isKey = scope.matches(expression.path).some(({ term }) => grouping!.keyFor(term));
      const aliased = isKey ? undefined : columns.find(({ alias }) => sameName(alias?.text, expression.path[0]));
      return aliased?.term ?? resolve(expression);
    };
    const having = bindCondition(query.having, library, withAliases);
    const terms = columns.map(({ term }) => term);
    const plan = select(grouping?.plan(rows) ?? subqueries.plan, having, terms);
    return {
      plan: query.distinct ? { kind: 'set', operator: 'Distinct', inputs: [plan], fields: plan.fields } : plan,
      names: uniqueNames(columns),
    };
  }

  /** FROM and WHERE. */
  private rowsOf({ from, matching, where }: Select, lasting: WindowShape): Bound {
    if (matching) {
      const bindStream = (source: FromSource): Bound => this.unwindowedSource(source);
      return withWindow(bindMatching(from, matching, where, { library: this.library, bindStream }), lasting, []);
    }
    const { plan, scope } = this.from(from);
    const subqueries = this.subqueries(plan, scope);
    const conditions = bindCondition(where, this.library, subqueries.resolve);
    return { plan: select(subqueries.plan, conditions, plan.fields), scope };
  }

  private subqueries(rows: Plan, scope: Scope): Subqueries {
    const bindQuery = (query: Query): Plan => this.query(query).plan;
    return new Subqueries(rows, scope, {
      library: this.library,
      bindQuery,
      scopeOf: ({ from }) => this.from(from).scope,
    });
  }

  /** A subquery's FROM is asked for twice, which would double the work at each level of nesting. */
  private from(from: From): Bound {
    return this.bound.getOrInsertComputed(from, () => this.bindFrom(from));
  }

  private bindFrom(from: From): Bound {
    if (from.kind === 'join') return this.join(from);
    const bound = this.unwindowedSource(from);
    const { shape, partition = [] } = from.window ?? { shape: { kind: 'unbounded' } as const };
    if (!isStream(bound.plan)) {
      if (shape.kind === 'unbounded') return bound;
      const suggestion = 'remove the window, or read ISTREAM(SELECT …) of it';
      throw new CqlError(
        from.window!.span,
        'a window applies to a stream, and this is a table or a relation',
        suggestion,
      );
    }
    if (shape.kind === 'range' && shape.past && (bound.plan.kind !== 'scan' || bound.plan.source.plan))
      throw new CqlError(
        from.window!.span,
        'history holds the rows of streams, and this is the result of a query',
        'put the window on the stream that the query reads, or keep its rows with INSERT INTO',
      );
    if (shape.kind === 'unbounded') this.unwindowed.push(from.span);
    const keys = partition.map((key) => bind(key, this.library, inScope(bound.scope)));
    // Partitions make no difference to a window by time.
    return withWindow(bound, shape, shape.kind === 'rows' ? distinctTerms(keys) : []);
  }

  private unwindowedSource(from: FromSource): Bound {
    const { source } = from;
    const result =
      'text' in source ? this.named(source) : source.kind === 'function' ? this.apply(source) : this.query(source);
    const plan = asResult(result.plan);
    const columns = result.names.map((name, index) => ({
      source: nameOfSource(from),
      name,
      term: plan.fields[index]!,
    }));
    return { plan, scope: new Scope(columns) };
  }

  private named(name: Name): Result {
    const named = this.find(name);
    const plan = this.wantsLateRows && named.yields === 'stream' ? this.withLateRows(named) : scan(named);
    return { plan, names: named.columns.map((column) => column.name) };
  }

  /** A query's own results lack the late rows of its streams, so it is bound again. */
  private withLateRows(named: Named): Plan {
    const { late, statement } = named;
    let plan = this.withLate.get(named);
    if (plan) return plan;
    if (statement?.kind === 'query') plan = this.statement(statement).plan;
    else {
      const inputs = [named, late!].map((source) => asRelation(scan(source)));
      plan = asResult({ kind: 'set', operator: 'Union all', inputs, fields: inputs[0]!.fields });
    }
    this.withLate.set(named, plan);
    return plan;
  }

  private apply(call: StreamCall): Result {
    const { version, takesLateRows = false } = findStreamFunction(call, this.library);
    const { wantsLateRows } = this;
    this.streamFunctionVersions.push(version);
    this.wantsLateRows ||= takesLateRows;
    const inputs = call.inputs.map((input) => this.unwindowedSource(input));
    this.wantsLateRows = wantsLateRows;
    return bindStreamFunction(call, inputs, this.library);
  }

  private join(from: FromJoin): Bound {
    const [left, right] = [this.from(from.left), this.from(from.right)];
    // A right join is a left join of the same two, the other way round.
    const [first, second] = from.type === 'right' ? [right, left] : [left, right];
    const fields = fieldsFor([...first.plan.fields, ...second.plan.fields]);
    const moved = second.scope.moved(fields.slice(first.plan.fields.length));
    const [leftScope, rightScope] = from.type === 'right' ? [moved, first.scope] : [first.scope, moved];
    let scope = leftScope.beside(rightScope, firstSource(from.right).span);
    const on = bindCondition(from.on, this.library, inScope(scope));
    const merged: ScopeColumn[] = [];
    const hidden = new Set<ScopeColumn>();
    for (const { text, span } of from.using ?? []) {
      const [a, b] = [leftScope, rightScope].map((side) => side.resolve({ path: [text], span })) as [
        ScopeColumn,
        ScopeColumn,
      ];
      const pair = [a.term, coerce(b.term, a.term.type, span)];
      on.push(call('=', 'boolean', pair));
      const term = from.type === 'full' ? call('coalesce', a.term.type, pair) : pair[from.type === 'right' ? 1 : 0]!;
      merged.push({ source: undefined, name: a.name, term });
      hidden.add(a).add(b);
    }
    scope = new Scope(
      [...merged, ...scope.columns.map((each) => (hidden.has(each) ? { ...each, isHidden: true } : each))],
      scope.clocks,
    );
    return { plan: join(from.type === 'right' ? 'left' : from.type, first.plan, second.plan, on), scope };
  }
}

const firstSource = (from: From): FromSource => (from.kind === 'source' ? from : firstSource(from.left));

function withWindow({ plan: stream, scope }: Bound, shape: WindowShape, partition: readonly Term[]): Bound {
  const plan = windowed(stream, shape, partition);
  const [time, arrival] = plan.fields.slice(-2) as [Term, Term];
  return { plan, scope: new Scope(scope.columns, [{ time, arrival, columns: stream.fields }]) };
}
