import { capacityAggregates } from '../../analyze/capacity/statistics/aggregates.js';
import { builtinAggregates } from '../../analyze/cql/aggregates/catalog.js';
import { CqlError, type Span } from '../../analyze/cql/error.js';
import type { Expression, From, FromSource, Query, Select, StreamCall } from '../../analyze/cql/language/ast.js';
import { inputStreams } from '../../knowledge/model/streams.js';
import { SiteError } from '../../knowledge/site/parse.js';
import type { SiteSource } from '../../knowledge/site/source.js';
import { siteStatements } from '../analysis/site-statements.js';
import { perColumnOf, siteStreams, storedNameOf, type SiteStreams } from '../streams/site-streams.js';

/** A result's columns, in lower case, whose value tells the row's partition. */
type Keys = ReadonlySet<string>;

/** Of rows that are all in one partition, and so need none. */
const WHOLE: Keys = new Set();
const GENERATED_KEYS: Keys = new Set(['server', 'service', 'source']);
const aggregates = new Set([...builtinAggregates.keys(), ...Object.keys(capacityAggregates())]);

const aggregatesRows = (expression: Expression | undefined): boolean =>
  expression?.kind === 'call' && (aggregates.has(expression.name) || expression.args.some(aggregatesRows));

const subqueriesIn = (expression: Expression | undefined): Query[] =>
  expression?.kind === 'call'
    ? [
        ...(expression.query ? [expression.query] : []),
        ...[...expression.args, expression.filter].flatMap(subqueriesIn),
      ]
    : [];

const conjuncts = (expression: Expression | undefined): readonly Expression[] =>
  !expression
    ? []
    : expression.kind === 'call' && expression.name === 'and'
      ? expression.args.flatMap(conjuncts)
      : [expression];

const sourcesOf = (from: From): FromSource[] =>
  from.kind === 'source' ? [from] : [...sourcesOf(from.left), ...sourcesOf(from.right)];
const joinsOf = (from: From): Exclude<From, FromSource>[] =>
  from.kind === 'source' ? [] : [...joinsOf(from.left), ...joinsOf(from.right), from];

function refuse(span: Span, what: string, remedy: string): never {
  throw new CqlError(
    span,
    `${what} takes rows from every service, and each partition sees only its own`,
    `${remedy}, or run Headroom with one partition`,
  );
}

/** Finds each query's keys, and refuses one whose result in a partition would depend on the rows of another. */
class Locality {
  constructor(
    private readonly queries: ReadonlyMap<string, Query>,
    private readonly streams: SiteStreams['own'],
  ) {}

  private readonly known = new Map<Query, Keys>();

  keysOf(query: Query): Keys {
    return this.known.getOrInsertComputed(query, () => this.work(query));
  }

  private work(query: Query): Keys {
    if (query.kind === 'stream') return this.keysOf(query.query);
    if (query.kind === 'select') return this.keysOfSelect(query);
    const right = this.keysOf(query.right);
    if (right === WHOLE && this.keysOf(query.left) === WHOLE) return WHOLE;
    const keys = new Set([...this.keysOf(query.left)].filter((key) => right.has(key)));
    if (keys.size === 0 && !(query.operator === 'union' && query.all))
      refuse(query.span, `this ${query.operator.toUpperCase()}`, 'select server, service or source on both sides');
    return keys;
  }

  private keysOfSource({ source, window }: FromSource): Keys {
    let keys: Keys;
    if ('kind' in source) keys = source.kind === 'function' ? this.keysOfCall(source) : this.keysOf(source);
    else {
      const name = source.text.toLowerCase();
      const query = this.queries.get(name);
      const stream = Object.entries(inputStreams).find(([own]) => own === name)?.[1];
      const own = this.streams.get(storedNameOf(name));
      if (own) keys = own.key ? new Set([own.key.name.toLowerCase()]) : WHOLE;
      else keys = query ? this.keysOf(query) : stream ? new Set([stream.key]) : GENERATED_KEYS;
    }
    if (keys === WHOLE) return keys;
    const isKey = (term: Expression): boolean => term.kind === 'reference' && keys.has(term.path.at(-1)!.toLowerCase());
    if (window?.shape.kind === 'rows' && !window.partition.some(isKey))
      refuse(window.span, 'this window', 'add PARTITION BY server, service or source');
    return keys;
  }

  /** A stream function keeps apart the rows of each value of its `per`. */
  private keysOfCall(call: StreamCall): Keys {
    const inputs = call.inputs.map((input) => this.keysOfSource(input));
    if (inputs.every((keys) => keys === WHOLE)) return WHOLE;
    const per = perColumnOf(call);
    if (per === undefined || !inputs.every((keys) => keys.has(per)))
      refuse(
        call.span,
        `this ${call.name.text.toUpperCase()}`,
        'give it a per => server, service or source that divides each of its streams',
      );
    return new Set([per]);
  }

  private keysOfSelect(select: Select): Keys {
    const sources = sourcesOf(select.from).map((source) => ({
      source,
      name: (source.alias ?? ('kind' in source.source ? undefined : source.source))?.text.toLowerCase(),
      keys: this.keysOfSource(source),
      tie: source,
    }));
    type Source = (typeof sources)[number];
    const ownerOf = (term: Expression): Source | undefined => {
      if (term.kind !== 'reference') return undefined;
      const [column, qualifier] = term.path.map((part) => part.toLowerCase()).reverse();
      return sources.find(({ name, keys }) => (qualifier === undefined || name === qualifier) && keys.has(column!));
    };

    const tie = (tied: readonly (Source | undefined)[]): void => {
      const ties = tied.flatMap((source) => source?.tie ?? []);
      for (const source of sources) if (ties.includes(source.tie)) source.tie = ties[0]!;
    };
    const joins = joinsOf(select.from);
    for (const test of [select.where, select.matching?.on, ...joins.map(({ on }) => on)].flatMap(conjuncts))
      if (test.kind === 'call' && test.name === '=') tie(test.args.map(ownerOf));
    for (const join of joins) {
      for (const { text } of join.using ?? [])
        tie(sources.filter(({ source, keys }) => sourcesOf(join).includes(source) && keys.has(text.toLowerCase())));
    }
    const apart = sources.find((source) => source.tie !== sources[0]!.tie);
    const isWhole = sources.every(({ keys }) => keys === WHOLE);
    if (apart && !isWhole) refuse(apart.source.span, 'this join', 'join on equal servers, services or sources');

    const items = select.items.flatMap((item) => (item.kind === 'one' ? [item] : []));
    const expressions = [
      select.where,
      select.having,
      ...joins.map(({ on }) => on),
      ...items.map(({ expression }) => expression),
    ];
    const wide = expressions.flatMap(subqueriesIn).find((subquery) => !isWhole || this.keysOf(subquery) !== WHOLE);
    if (wide) refuse(wide.span, 'this subquery', 'write it as a join on equal servers, services or sources');
    const keys = new Set([
      ...items.flatMap(({ expression, alias }) =>
        expression.kind === 'reference' && ownerOf(expression)
          ? (alias?.text ?? expression.path.at(-1)!).toLowerCase()
          : [],
      ),
      ...select.items.flatMap((item) =>
        sources.flatMap(({ name, keys }) =>
          item.kind === 'all' && (!item.of || item.of.text.toLowerCase() === name) ? [...keys] : [],
        ),
      ),
    ]);
    const isGrouped =
      select.groupBy.length > 0 || [select.having, ...items.map(({ expression }) => expression)].some(aggregatesRows);
    const isAlias = (term: Expression): boolean =>
      term.kind === 'reference' && term.path.length === 1 && keys.has(term.path[0]!.toLowerCase());
    // With no GROUP BY, each of the other partitions would give a row for its empty window.
    if (isWhole && isGrouped && select.groupBy.length === 0)
      refuse(select.span, 'this aggregate', 'give it a GROUP BY');
    if (isWhole) return WHOLE;
    if (isGrouped && !select.groupBy.some((term) => ownerOf(term) || isAlias(term)))
      refuse(select.span, 'this aggregate', 'add server, service or source to its GROUP BY');
    if (select.distinct && keys.size === 0)
      refuse(select.span, 'this DISTINCT', 'select server, service or source too');
    return keys;
  }
}

/** Throws a `SiteError` for the queries of a loaded site that cannot run in partitions. */
export function refuseQueriesAcrossServices(source: SiteSource): void {
  const statements = siteStatements(source).filter((statement) => statement.kind === 'query');
  const locality = new Locality(
    new Map(statements.map(({ name, query }) => [name.text.toLowerCase(), query])),
    siteStreams(source).own,
  );
  const faults = new Map<string, CqlError>();
  for (const { query, master } of statements) {
    try {
      if (master?.streams[0]) refuse(master.streams[0].span, 'this MASTER', 'use CLOCK(…)');
      locality.keysOf(query);
    } catch (error) {
      if (!(error instanceof CqlError)) throw error;
      faults.set(error.message, error);
    }
  }
  if (faults.size === 0) return;
  throw new SiteError(
    Array.from(faults.values(), ({ file, line, column, reason, suggestion }) => ({
      file: file!,
      line,
      column,
      message: `${reason}; ${suggestion}`,
    })),
    source.root,
  );
}
