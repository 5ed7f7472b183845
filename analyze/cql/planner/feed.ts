import type { HistoryPort } from '../history/port.js';
import type { WindowShape } from '../language/ast.js';
import type { Operator, Port, Setting, View } from '../operators/operator.js';
import { Project } from '../operators/project.js';
import { Route } from '../operators/route.js';
import { RowWindow } from '../operators/row-window.js';
import { Tally } from '../operators/tally.js';
import { TimeWindow } from '../operators/time-window.js';
import { FIRST_COLUMN, TIME } from '../runtime/rows.js';
import { windowExtent, type Extent } from './extent.js';
import type { Named } from './plan.js';
import { field, fieldsFor, fieldsIn, substituteAll, type Term } from './term.js';

/** A window that no operator runs yet, so that the reader can run it in a cheaper way or do without it. */
export interface PendingWindow {
  readonly shape: WindowShape;
  readonly partition: readonly Term[];
  /** A filter that must come after a window by count. */
  readonly keep: readonly Term[];
  /** Every row is stamped with a multiple of the slide. */
  readonly isAligned?: boolean | undefined;
}

/** How a plan's rows can be read: as a stream under `window`, or else as the changes of a relation. */
export interface Feed extends View {
  readonly window?: PendingWindow | undefined;
  /** For a stream of periodic results: how many each period has. */
  readonly perPeriod?: { readonly period: number; readonly extent: Extent } | undefined;
  /** No row ever leaves. */
  readonly onlyGrows?: boolean | undefined;
  /** No row both enters and leaves at one instant. */
  readonly isNet?: boolean | undefined;
}

/** Makes the operators of one query, or finds equal ones to share. */
export interface Builder {
  /** `identity` is whatever, beside the views, tells this operator from others of its class. */
  add<Made extends Operator>(
    kind: string,
    views: readonly View[],
    identity: unknown,
    make: (setting: Setting) => Made,
  ): Made;
  read(source: Named): View;
  /** Whether queries with different aggregates may share a window. */
  readonly merges: boolean;
  readonly history: HistoryPort | undefined;
}

export const INSTANT = field(TIME, 'timestamp', 'instant');
export const NOW: PendingWindow = {
  shape: { kind: 'range', range: 1, slide: 1 },
  partition: [],
  keep: [],
  isAligned: true,
};

export const isInstant = (term: Term): boolean => term.key === INSTANT.key;

/** The view of a port whose columns hold `terms`. */
export const viewOf = (port: Port, terms: readonly Term[], extent: Extent): View => ({
  port,
  where: [],
  terms: fieldsFor(terms, FIRST_COLUMN),
  extent,
});

/** The same for a stream made from `terms` instant by instant, in which a column that held the instant still does. */
export function streamViewOf(port: Port, terms: readonly Term[], extent: Extent): View {
  const view = viewOf(port, terms, extent);
  return { ...view, terms: view.terms.map((own, index) => (isInstant(terms[index]!) ? terms[index]! : own)) };
}

/** Filters and projects a feed, without an operator. */
export function narrowed(feed: Feed, where: readonly Term[], terms: readonly Term[]): Feed {
  const isWhole = feed.terms.every((_, index) => terms.some((term) => term.kind === 'field' && term.index === index));
  return {
    ...feed,
    where: [...feed.where, ...substituteAll(where, feed.terms)],
    terms: substituteAll(terms, feed.terms),
    isNet: feed.isNet && isWhole,
  };
}

/** Hands one of a stream's conditions of the form `column = constant` to a `Route`, which other queries share. */
export function routed(builder: Builder, feed: Feed): Feed {
  const equalities = feed.where.flatMap((condition) => {
    const sides = condition.kind === 'call' && condition.name === '=' ? condition.args : [];
    const column = sides.find((side) => side.kind === 'field' && side.index >= FIRST_COLUMN);
    const wanted = sides.find((side) => side.kind === 'constant');
    return column && wanted && wanted.value !== null ? [{ condition, column, value: wanted.value }] : [];
  });
  const chosen = equalities.find(({ column }) => column.type === 'text') ?? equalities[0];
  if (!chosen) return feed;
  const view = { port: feed.port, where: [], terms: [chosen.column], extent: feed.extent };
  const route = builder.add('route', [view], null, (setting) => new Route(setting, view));
  return { ...feed, port: route.portFor(chosen.value), where: feed.where.filter((each) => each !== chosen.condition) };
}

export function projected(builder: Builder, view: View, asInsertions = false): Port {
  return builder.add('project', [view], asInsertions, (setting) => new Project(setting, view, asInsertions)).output;
}

/** A view whose port has exactly its rows and columns, for operators that are not generated. */
export function plain(builder: Builder, view: View): View {
  const { port, where, terms, extent } = view;
  const isPlain =
    where.length === 0 &&
    port.rows.width === FIRST_COLUMN + terms.length &&
    terms.every((term, index) => term.kind === 'field' && term.index === FIRST_COLUMN + index);
  return viewOf(isPlain ? port : projected(builder, view), terms, extent);
}

/** How many rows the relation can hold. */
export function extentOf({ window, extent, perPeriod }: Feed): Extent {
  if (!window) return extent;
  const { shape, partition } = window;
  if (!perPeriod || shape.kind !== 'range') return windowExtent(shape, partition, extent);
  const periods = (shape.range + shape.slide) / perPeriod.period - 1;
  return { ...perPeriod.extent, count: perPeriod.extent.count * periods };
}

/** The changes of the relation, with an operator for any pending window. */
export function changesOf(builder: Builder, feed: Feed): Feed {
  if (!feed.window) return feed;
  const { shape, partition, keep } = feed.window;
  if (shape.kind === 'unbounded') return { ...feed, window: undefined, onlyGrows: true };
  // The window holds columns and not expressions, so that more queries can share it.
  const columns = fieldsIn([...keep, ...feed.terms]);
  const input = plain(builder, { ...feed, terms: [...columns, ...partition], extent: extentOf(feed) });
  const { output } = builder.add('window', [input], [shape, columns.length], (setting) =>
    shape.kind === 'rows'
      ? new RowWindow(setting, input, shape, columns.length)
      : new TimeWindow(setting, input, shape),
  );
  const held = viewOf(output, columns, extentOf(feed));
  const moved: Term[] = [];
  columns.forEach(({ index }, position) => (moved[index] = held.terms[position]!));
  return { ...held, where: substituteAll(keep, moved), terms: substituteAll(feed.terms, moved) };
}

/** A relation in a form that later queries can start from: net changes, from an operator that knows what it holds. */
export function held(builder: Builder, feed: Feed): View {
  const changes = changesOf(builder, feed);
  const view = plain(builder, changes);
  if (changes.isNet && view.port.owner.snapshot) return view;
  return viewOf(
    builder.add('hold', [view], null, (setting) => new Tally(setting, [view], 'Hold')).output,
    view.terms,
    view.extent,
  );
}
