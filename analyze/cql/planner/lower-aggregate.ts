import { accumulator, inputsOf, mapInputs, type Accumulator, type Reading } from '../aggregates/accumulator.js';
import { Aggregate, type AggregateSpec } from '../operators/aggregate.js';
import { keysExtent, spanExtent, streamExtent, type Extent } from './extent.js';
import { changesOf, extentOf, viewOf, type Builder, type Feed, type PendingWindow } from './feed.js';
import type { Lowering } from './lower.js';
import type { Plan, PlanOf } from './plan.js';
import {
  allOf,
  call,
  constant,
  describeAll,
  distinctTerms,
  field,
  fieldsIn,
  keysOf,
  moveFields,
  NULL,
} from './term.js';
import { withArguments, type Term } from './term.js';

/** Longer windows by count grow with their rows instead of having a ring made whole for each key. */
const MAX_RING_ROWS = 1024;

/** `keys` and the readings are over the feed's terms; `where` and `terms` are over the keys and the readings. */
interface Grouped {
  readonly keys: readonly Term[];
  readonly readings: readonly Reading[];
  readonly where: readonly Term[];
  readonly terms: readonly Term[];
}

const isWithin = (some: readonly Term[], all: readonly Term[]): boolean =>
  keysOf(some).every((key) => keysOf(all).includes(key));

const isJoin = (plan: Plan): boolean => (plan.kind === 'select' ? isJoin(plan.input) : plan.kind === 'join');

const greatestDivisor = (a: number, b: number): number => (b === 0 ? a : greatestDivisor(b, a % b));

const mapReadings = (readings: readonly Reading[], map: (each: Accumulator) => Accumulator): Reading[] =>
  readings.map((reading) => ({ ...reading, accumulator: map(reading.accumulator) }));

const inputsOfAll = ({ keys, readings }: Grouped): Term[] =>
  distinctTerms([...keys, ...readings.flatMap((reading) => inputsOf(reading.accumulator))]);

/** The same grouping over a feed that gives `inputsOfAll`. */
function over(feed: Feed, grouped: Grouped): Grouped {
  const inputs = keysOf(inputsOfAll(grouped));
  const move = (term: Term): Term => feed.terms[inputs.indexOf(term.key)]!;
  return {
    ...grouped,
    keys: grouped.keys.map(move),
    readings: mapReadings(grouped.readings, (each) => mapInputs(each, move)),
  };
}

/** Drops the readings that nothing uses. */
function pruned({ keys, readings, where, terms }: Grouped): Grouped {
  const used = fieldsIn([...where, ...terms]).filter(({ index }) => index >= keys.length);
  const compact = (all: readonly Term[]): Term[] =>
    moveFields(all, (from) =>
      from < keys.length ? from : keys.length + used.findIndex(({ index }) => index === from),
    );
  return {
    keys,
    readings: used.map(({ index }) => readings[index - keys.length]!),
    where: compact(where),
    terms: compact(terms),
  };
}

/** Below this sum, no square overflows. */
const TAME_SUM = constant(1e150, 'double');

/** A variance that only decides a HAVING needs no exact sums, where the window is at hand to correct it. */
function withSpreads(grouped: Grouped): Grouped {
  const { keys, terms } = grouped;
  const readings = [...grouped.readings];
  const shown = keysOf(fieldsIn(terms));
  const rewrite = (term: Term): Term => {
    if (term.kind !== 'call') return term;
    if (term.name !== 'comoment') return withArguments(term, term.args.map(rewrite));
    const [sum, products] = [term.args[1]!, term.args[5]!];
    const { args, distinct } = readings[fieldsIn([products])[0]!.index - keys.length]!.accumulator;
    const [x, y] = args as [Term, Term];
    const counted = readings[fieldsIn([term.args[0]!])[0]!.index - keys.length]!.accumulator.args[0]!;
    if (distinct || x.kind === 'constant' || x.key !== y.key || x.key !== counted.key || shown.includes(products.key))
      return term;
    const spread = accumulator({ kind: 'spread', args: [x] });
    const known = readings.findIndex((reading) => reading.accumulator.key === spread.key);
    const index = known >= 0 ? known : readings.push({ accumulator: spread, part: 0 }) - 1;
    const isTame = call('<', 'boolean', [call('abs', 'double', [sum]), TAME_SUM]);
    // The last term keeps the count among the readings, since the spread reads it too.
    return call('case', 'double', [
      isTame,
      field(keys.length + index, 'double', 'spread'),
      call('*', 'double', [term.args[0]!, NULL]),
    ]);
  };
  return pruned({ ...grouped, where: grouped.where.map(rewrite), readings });
}

export function lowerAggregate(
  { builder, lower }: Lowering,
  plan: PlanOf<'aggregate'>,
  where: readonly Term[],
  terms: readonly Term[],
): Feed {
  const numbered = pruned({ keys: plan.keys, readings: plan.readings, where, terms });
  const { readings } = numbered;
  const unnumbered = {
    ...numbered,
    readings: mapReadings(readings, (each) =>
      each.order?.isArrival ? accumulator({ ...each, order: undefined }) : each,
    ),
  };

  const feed = lower(plan.input, [], inputsOfAll(unnumbered));
  const isInOrder = !isJoin(plan.input) && feed.window && isWithin(feed.window.partition, over(feed, unnumbered).keys);
  if (isInOrder || !readings.some((reading) => reading.accumulator.order?.isArrival))
    return group(builder, feed, unnumbered);
  return group(builder, lower(plan.input, [], inputsOfAll(numbered)), numbered);
}

/** Chooses how the window is run. */
function group(builder: Builder, feed: Feed, grouped: Grouped): Feed {
  if (!feed.window) return aggregate(builder, feed, grouped, { retraction: feed.onlyGrows ? 'none' : 'any' });
  const { shape, partition, keep } = feed.window;
  const { keys, readings } = over(feed, grouped);
  if (shape.kind === 'unbounded') return aggregate(builder, feed, grouped, { retraction: 'none' });
  if (shape.kind === 'since') return aggregate(builder, feed, grouped, { retraction: 'none', window: shape });
  if (shape.kind === 'range') {
    if (shape.range === shape.slide && keys.length > 0)
      return {
        ...periodic(builder, feed, grouped, shape.range),
        window: { ...feed.window, partition: [], isAligned: true },
      };
    if (shape.slide === 1) return aggregate(builder, feed, grouped, { retraction: 'fifo', window: shape });
    if (readings.every(({ accumulator }) => isMergeable(accumulator)))
      return inPanes(builder, feed, grouped, greatestDivisor(shape.range, shape.slide), feed.window);
  } else if (shape.slide === 1) {
    const isPartitioned = partition.length > 0;
    const fits = shape.rows <= MAX_RING_ROWS || shape.rows === Infinity;
    if (isPartitioned ? fits && isWithin(partition, keys) && isWithin(keys, partition) : shape.idle === undefined) {
      const gate = keep.length > 0 ? allOf(keep) : undefined;
      const retraction = shape.rows === Infinity ? 'none' : 'fifo';
      return aggregate(builder, feed, grouped, { retraction, window: shape, isPartitioned, gate });
    }
  }
  return aggregate(builder, changesOf(builder, feed), grouped, {
    retraction: isWithin(partition, keys) ? 'fifo' : 'any',
  });
}

function aggregate(
  builder: Builder,
  feed: Feed,
  grouped: Grouped,
  spec: AggregateSpec,
  extent: Extent = extentOf(feed),
): Feed {
  const hasRows = spec.window !== undefined && spec.retraction === 'fifo';
  const { keys, readings, where, terms } = hasRows ? withSpreads(over(feed, grouped)) : over(feed, grouped);
  const input = { port: feed.port, where: feed.where, terms: keys, extent };
  const outlet = { readings, where, terms };
  const operator = builder.add(
    'aggregate',
    [input],
    [spec, builder.merges || outlet],
    (setting) => new Aggregate(setting, input, spec),
  );
  const showsKeys = keys.every((_, index) => terms.some((term) => term.kind === 'field' && term.index === index));
  return { ...viewOf(operator.outlet(outlet), terms, keysExtent(keys, extent)), isNet: showsKeys };
}

/** The stream of each period's results. No row is kept. */
function periodic(builder: Builder, feed: Feed, grouped: Grouped, period: number): Feed {
  const results = aggregate(builder, feed, grouped, { retraction: 'none', period }, spanExtent(period));
  return {
    ...results,
    extent: streamExtent(describeAll(grouped.terms)),
    isNet: false,
    perPeriod: { period, extent: results.extent },
  };
}

const isMergeable = ({ kind, distinct, order }: Accumulator): boolean =>
  !distinct && !order && ['count', 'sum', 'products', 'min', 'max', 'first', 'last'].includes(kind);

/** A window that slides keeps one row of partial results for each group and pane, and aggregates those. */
function inPanes(builder: Builder, feed: Feed, grouped: Grouped, pane: number, window: PendingWindow): Feed {
  const partials: Reading[] = [];
  const columns = grouped.keys.map((key, index) => field(index, key.type, describeAll([key])));
  const partial = (source: Accumulator, part: number): Term => {
    const known = partials.findIndex((reading) => reading.accumulator.key === source.key && reading.part === part);
    if (known >= 0) return columns[grouped.keys.length + known]!;
    const type = ['count', 'sum', 'products'].includes(source.kind) ? 'double' : source.args[0]!.type;
    partials.push({ accumulator: source, part });
    columns.push(
      field(
        columns.length,
        type,
        `${source.kind.toUpperCase()}(${describeAll(source.args) || '*'})${part > 0 ? `.${part}` : ''}`,
      ),
    );
    return columns.at(-1)!;
  };
  const readings = grouped.readings.map(({ accumulator: source, part }): Reading => {
    const { kind } = source;
    const isSum = kind === 'sum' || kind === 'products';
    const args = isSum ? [partial(source, part & 2), partial(source, part | 1)] : [partial(source, 0)];
    return { accumulator: accumulator({ kind: isSum || kind === 'count' ? 'sum' : kind, args }), part: part % 2 };
  });
  const first = { keys: grouped.keys, readings: partials, where: [], terms: columns };
  const second = { ...grouped, keys: columns.slice(0, grouped.keys.length), readings };
  const panes = periodic(builder, { ...feed, terms: reordered(feed, grouped, first) }, first, pane);
  const terms = inputsOfAll(second).map((term) => panes.terms[fieldsIn([term])[0]!.index]!);
  return aggregate(builder, changesOf(builder, { ...panes, terms, window }), second, { retraction: 'fifo' });
}

/** The feed's terms, which are the inputs of `from`, as the inputs of `to`. */
function reordered(feed: Feed, from: Grouped, to: Grouped): Term[] {
  const inputs = keysOf(inputsOfAll(from));
  return inputsOfAll(to).map(({ key }) => feed.terms[inputs.indexOf(key)]!);
}
