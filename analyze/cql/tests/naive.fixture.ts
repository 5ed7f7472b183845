// The oracle: works each query out afresh at every millisecond, straight from its syntax tree.
import { evaluate } from '../expression.js';
import { parseStatements } from '../language/parse.js';
import { naiveAggregates, ofNothing } from './naive-aggregates.fixture.js';

const keyOf = (row) => JSON.stringify(row);
const distinct = (rows) => [...new Map(rows.map((row) => [keyOf(row), row])).values()];

function minus(rows, others) {
  const left = others.map(keyOf);
  return rows.filter((row) => !(left.includes(keyOf(row)) && left.splice(left.indexOf(keyOf(row)), 1)));
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) groups.set(key(item), [...(groups.get(key(item)) ?? []), item]);
  return [...groups.values()];
}

// A binding is one row of a FROM clause: for each source, `{ row, at, order }`, or null beside an outer join.
const ownerOf = (binding, path) => (path.length > 1 ? binding[path[0]] : Object.values(binding)[0]);
const valueOf = (expression, binding) =>
  evaluate(expression, { lookup: (path) => ownerOf(binding, path)?.row[path.at(-1)] ?? null });
const holds = (condition, binding) => !condition || valueOf(condition, binding) === true;
const pathsIn = (expression) =>
  expression.kind === 'call' ? expression.args.flatMap(pathsIn) : expression.path ? [expression.path] : [];
const hasAggregate = (expression) =>
  expression.kind === 'call' && (expression.name in naiveAggregates || expression.args.some(hasAggregate));

const literal = (value, { span }) => ({ kind: 'literal', value: value ?? null, span });

function aggregated(expression, group) {
  if (expression.kind !== 'call') return expression;
  const { name, args, filter } = expression;
  if (!(name in naiveAggregates)) return { ...expression, args: args.map((arg) => aggregated(arg, group)) };
  const [path = []] = pathsIn(expression);
  let rows = group
    .filter((binding) => holds(filter, binding))
    .map((binding) => ({ ...ownerOf(binding, path), values: args.map((arg) => valueOf(arg, binding)) }))
    .filter(({ values }) => !values.includes(null))
    .sort((a, b) => a.order - b.order);
  if (expression.distinct) rows = groupBy(rows, ({ values }) => keyOf(values)).map(([first]) => first);
  const columns = [0, 1].map((index) => rows.map(({ values }) => values[index]));
  const value =
    rows.length > 0
      ? naiveAggregates[name](
          ...columns,
          rows.map(({ at }) => at),
        )
      : ofNothing[name];
  return literal(value, expression);
}

function inWindow(rows, { shape, partition }, now, alias) {
  const arrived = rows.filter(({ at }) => at <= now);
  if (shape.kind === 'unbounded') return arrived;
  if (shape.kind === 'range') {
    const end = Math.floor(now / shape.slide) * shape.slide;
    return rows.filter(({ at }) => end - shape.range < at && at <= end);
  }
  const partitions = groupBy(arrived, (item) => keyOf(partition.map((key) => valueOf(key, { [alias]: item }))));
  return partitions.flatMap((all) => {
    const idle = shape.idle ?? Infinity;
    if (now - all.at(-1).at >= idle) return [];
    const recent = all.slice(all.findLastIndex((item, i) => i === 0 || item.at - all[i - 1].at >= idle));
    return recent.slice(0, recent.length - (recent.length % shape.slide)).slice(-shape.rows);
  });
}

export class NaiveEvaluator {
  /** `streams` holds rows in arrival order, with their time in `t`; `tables` holds functions of the instant. */
  constructor(text, { streams, tables, start, end }) {
    this.statements = new Map(parseStatements({ text }).map((statement) => [statement.name.text, statement]));
    this.inputs = new Map(Object.entries(streams).map(([name, rows]) => [name, this.stamp(rows, (row) => row.t)]));
    this.tables = tables;
    this.instants = Array.from({ length: end - start + 1 }, (_, i) => start + i);
    this.start = start;
    this.known = new Map();
  }

  /** What a subscriber gets. */
  changes(name) {
    const { query, master } = this.statements.get(name);
    if (master || query.kind === 'stream')
      return this.stream(query, master).map(({ at, row }) => ({ at, sign: '+', row }));
    return this.instants.flatMap((at) => [
      ...minus(this.relation(query, at - 1), this.relation(query, at)).map((row) => ({ at, sign: '-', row })),
      ...minus(this.relation(query, at), this.relation(query, at - 1)).map((row) => ({ at, sign: '+', row })),
    ]);
  }

  stamp(rows, timeOf) {
    const stamped = rows.map((row) => ({ row, at: timeOf(row) })).sort((a, b) => a.at - b.at);
    return stamped.map((item, order) => ({ ...item, order }));
  }

  remember(node, key, compute) {
    if (!this.known.has(node)) this.known.set(node, new Map());
    const known = this.known.get(node);
    if (!known.has(key)) known.set(key, compute());
    return known.get(key);
  }

  stream(query, master) {
    return this.remember(query, 'stream', () => {
      const [operator, inner] = query.kind === 'stream' ? [query.operator, query.query] : ['rstream', query];
      const isCalled = (at) =>
        master.clocks.some((period) => at % period === 0) ||
        master.streams.some(({ text }) => this.inputs.get(text).some((item) => item.at === at));
      const isDue = master ? isCalled : operator === 'rstream' ? (at) => this.moves(inner, at) : () => true;
      let before = [];
      const items = this.instants.filter(isDue).flatMap((at) => {
        const now = this.relation(inner, at);
        const rows = { rstream: now, istream: minus(now, before), dstream: minus(before, now) }[operator];
        before = now;
        return rows.map((row) => ({ at, row }));
      });
      return items.map((item, order) => ({ ...item, order }));
    });
  }

  /** The windows, tables and relations under a query. */
  leaves(node) {
    if (node.kind === 'set' || node.kind === 'join') return [...this.leaves(node.left), ...this.leaves(node.right)];
    if (node.kind === 'call')
      return [...node.args, node.query].flatMap((part) => (part?.args || part?.from ? this.leaves(part) : []));
    if (node.kind === 'select')
      return [...this.leaves(node.from), ...(node.where?.args ? this.leaves(node.where) : [])];
    const query = this.queryOf(node);
    return query && query.kind !== 'stream' ? this.leaves(query) : [node];
  }

  /** Whether RSTREAM emits. */
  moves(query, at) {
    const leaves = this.leaves(query);
    const slideOf = ({ window }) => (window?.shape.kind === 'range' && window.shape.slide > 1 ? window.shape.slide : 0);
    if (leaves.some((leaf) => slideOf(leaf) && at % slideOf(leaf) === 0)) return true;
    const others = leaves.filter((leaf) => !slideOf(leaf));
    if (others.length < leaves.length && others.every((leaf) => this.tables[leaf.source.text])) return false;
    const content = (leaf, now) => keyOf(this.source(leaf, now).map(keyOf).sort());
    return at === this.start || others.some((leaf) => content(leaf, at) !== content(leaf, at - 1));
  }

  queryOf({ source }) {
    return source.kind ? source : this.statements.get(source.text).query;
  }

  streamOf(from) {
    const query = this.queryOf(from);
    return query ? query.kind === 'stream' && this.stream(query) : this.inputs.get(from.source.text);
  }

  source(from, now) {
    const stream = this.streamOf(from);
    if (stream) return inWindow(stream, from.window ?? { shape: { kind: 'unbounded' } }, now, aliasOf(from));
    const query = this.queryOf(from);
    return (query ? this.relation(query, now) : this.tables[from.source.text](now)).map((row) => ({ row }));
  }

  bindings(from, now) {
    if (from.kind === 'source') return this.source(from, now).map((item) => ({ [aliasOf(from)]: item }));
    const [lefts, rights] = [this.bindings(from.left, now), this.bindings(from.right, now)];
    const pairs = lefts.flatMap((left) =>
      rights.filter((right) => holds(from.on, { ...left, ...right })).map((right) => [left, right]),
    );
    const lonely = (all, side) => all.filter((one) => !pairs.some((pair) => pair[side] === one));
    return [
      ...pairs.map(([left, right]) => ({ ...left, ...right })),
      ...(from.type === 'left' || from.type === 'full' ? lonely(lefts, 0) : []),
      ...(from.type === 'right' || from.type === 'full' ? lonely(rights, 1) : []),
    ];
  }

  /** Every match, with the instant at which it is known. A condition is tested once all its steps have rows. */
  matches({ from, matching: { within, steps, on } }) {
    const sources = (node) => (node.kind === 'join' ? [...sources(node.left), ...sources(node.right)] : [node]);
    const rowsOf = (name) => this.streamOf(sources(from).find((source) => aliasOf(source) === name));
    const parts = (node) => (node.name === 'and' ? node.args.flatMap(parts) : [node]);
    const fits = (binding) =>
      (on ? parts(on) : []).every((part) => pathsIn(part).some(([name]) => !binding[name]) || holds(part, binding));
    return rowsOf(steps[0].name.text).flatMap((first) => {
      const deadline = first.at + within;
      let [binding, taken, barredFrom] = [{ [steps[0].name.text]: first }, first.at, Infinity];
      if (!fits(binding)) return [];
      for (const { name, negated } of steps.slice(1)) {
        const next = rowsOf(name.text).find(
          (item) => item.at > taken && item.at <= deadline && fits({ ...binding, [name.text]: item }),
        );
        if (negated) barredFrom = Math.min(barredFrom, next?.at ?? Infinity);
        else if (!next || barredFrom < next.at) return [];
        else [binding, taken, barredFrom] = [{ ...binding, [name.text]: next }, next.at, Infinity];
      }
      return barredFrom < Infinity ? [] : [{ binding, at: steps.at(-1).negated ? deadline : taken }];
    });
  }

  relation(query, now) {
    if (now < this.start) return [];
    return this.remember(query, now, () => (query.kind === 'set' ? this.set(query, now) : this.select(query, now)));
  }

  set({ operator, all, left, right }, now) {
    const [a, b] = [this.relation(left, now), this.relation(right, now)].map((rows) => (all ? rows : distinct(rows)));
    if (operator === 'union') return all ? [...a, ...b] : distinct([...a, ...b]);
    return operator === 'except' ? minus(a, b) : minus(a, minus(a, b));
  }

  /** The expression with its subqueries worked out for one outer row. */
  answered(expression, outer, now) {
    if (expression?.kind !== 'call') return expression;
    const args = expression.args.map((arg) => this.answered(arg, outer, now));
    if (!expression.query) return { ...expression, args };
    const values = this.select(expression.query, now, outer).map((row) => Object.values(row)[0]);
    if (expression.name === 'subquery') return literal(values.length === 1 ? values[0] : null, expression);
    if (expression.name === 'exists' || values.length === 0) return literal(values.length > 0, expression);
    return { ...expression, args: [...args, ...values.map((value) => literal(value, expression))] };
  }

  select(query, now, outer = {}) {
    const { items, where, having, groupBy: keys } = query;
    const matched =
      query.matching && this.remember(query, 'matches', () => this.matches(query)).filter(({ at }) => at <= now);
    const rows = (matched?.map(({ binding }) => binding) ?? this.bindings(query.from, now))
      .map((binding) => ({ ...binding, ...outer }))
      .filter((binding) => holds(this.answered(where, binding, now), binding));
    const isGrouped = keys.length > 0 || having || items.some(({ expression }) => hasAggregate(expression));
    const byKey = (binding) => keyOf(keys.map((key) => valueOf(key, binding)));
    const groups = !isGrouped ? rows.map((binding) => [binding]) : keys.length > 0 ? groupBy(rows, byKey) : [rows];
    const result = groups
      .filter((group) => !having || holds(aggregated(having, group), group[0] ?? {}))
      .map((group) =>
        Object.fromEntries(
          items.map(({ expression, alias }) => [alias.text, valueOf(aggregated(expression, group), group[0] ?? {})]),
        ),
      );
    return query.distinct ? distinct(result) : result;
  }
}

const aliasOf = ({ alias, source }) => (alias ?? source).text;
