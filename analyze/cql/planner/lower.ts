import { lowerPast } from '../history/lower-past.js';
import { Apply } from '../operators/apply.js';
import { Match } from '../operators/match.js';
import { Tally } from '../operators/tally.js';
import { Union } from '../operators/union.js';
import { combinedExtent, keysExtent, streamExtent } from './extent.js';
import {
  changesOf,
  INSTANT,
  narrowed,
  plain,
  projected,
  routed,
  streamViewOf,
  viewOf,
  type Builder,
  type Feed,
} from './feed.js';
import { lowerAggregate } from './lower-aggregate.js';
import { equalSides, lowerJoin } from './lower-join.js';
import { lowerStream } from './lower-stream.js';
import type { Plan, PlanOf } from './plan.js';
import { ARRIVAL, conjuncts, digest, fieldsIn, keysOf, moveFields, substituteAll, type Term } from './term.js';

/** Gives the rows of `plan` that pass `where`, as `terms`. Filters and projections sink as far as they can. */
export type Lower = (plan: Plan, where: readonly Term[], terms: readonly Term[]) => Feed;

export interface Lowering {
  readonly builder: Builder;
  readonly lower: Lower;
}

const MAX_STEPS = 20_000;

export function lowerPlan(builder: Builder, root: Plan): Feed {
  // Some nodes are lowered more than once, which would multiply the work at each level of nesting.
  const known = new Map<Plan, Map<string, Feed>>();
  let steps = 0;
  const lower: Lower = (plan, where, terms) => {
    if (++steps > MAX_STEPS) throw new RangeError('The plan is too large.');
    const feeds = known.get(plan) ?? new Map<string, Feed>();
    const key = JSON.stringify([keysOf(where), keysOf(terms)]);
    if (!feeds.has(key)) known.set(plan, feeds.set(key, lowerNode(plan, where, terms)));
    return feeds.get(key)!;
  };
  const lowerNode: Lower = (plan, where, terms) => {
    switch (plan.kind) {
      case 'scan':
        return narrowed({ ...builder.read(plan.source), isNet: true }, where, terms);
      case 'select':
        return lower(
          plan.input,
          [...plan.where, ...substituteAll(where, plan.terms).flatMap(conjuncts)],
          substituteAll(terms, plan.terms),
        );
      case 'window':
        return lowerWindow(context, plan, where, terms);
      case 'join':
        return lowerJoin(context, plan, where, terms);
      case 'aggregate':
        return lowerAggregate(context, plan, where, terms);
      case 'set':
        return lowerSet(context, plan, where, terms);
      case 'stream':
        return narrowed(lowerStream(context, plan), where, terms);
      case 'apply':
        return narrowed(lowerApply(context, plan), where, terms);
      case 'match':
        return lowerMatch(context, plan, where, terms);
    }
  };
  const context = { builder, lower };
  return lower(root, [], root.fields);
}

function lowerWindow(
  { builder, lower }: Lowering,
  plan: PlanOf<'window'>,
  where: readonly Term[],
  terms: readonly Term[],
): Feed {
  const { input, shape, partition } = plan;
  const read = fieldsIn([...where, ...terms, ...partition]);
  const own = read.filter(({ index }) => index < input.fields.length);
  let stream: Feed = lower(input, [], own);
  if (shape.kind === 'range' && shape.past)
    return narrowed(lowerPast(builder, plan, { ...shape, past: shape.past }, own, stream), where, terms);
  let arrival = ARRIVAL;
  if (read.at(-1)?.index === input.fields.length + 1) {
    const numbered = { ...stream, terms: [...stream.terms, ARRIVAL] };
    stream = streamViewOf(projected(builder, numbered), numbered.terms, stream.extent);
    arrival = stream.terms.at(-1)!;
  }
  const columns: Term[] = [];
  own.forEach(({ index }, position) => (columns[index] = stream.terms[position]!));
  columns[input.fields.length] = INSTANT;
  columns[input.fields.length + 1] = arrival;
  const filter = substituteAll(where, columns);
  const isByCount = shape.kind === 'rows';
  return routed(builder, {
    port: stream.port,
    extent: stream.extent,
    where: isByCount ? stream.where : [...stream.where, ...filter],
    terms: substituteAll(terms, columns),
    window: { shape, partition: substituteAll(partition, columns), keep: isByCount ? filter : [] },
  });
}

function lowerApply(
  { builder, lower }: Lowering,
  { title, identity, planned, inputs, terms, fields }: PlanOf<'apply'>,
): Feed {
  const views = inputs.map((input, index) => plain(builder, lower(input, [], terms[index]!)));
  const { output } = builder.add('apply', views, identity, (setting) => new Apply(setting, views, title, planned));
  return viewOf(output, fields, streamExtent(title));
}

function lowerSet(
  { builder, lower }: Lowering,
  plan: PlanOf<'set'>,
  where: readonly Term[],
  terms: readonly Term[],
): Feed {
  const { operator } = plan;
  if (operator === 'Union all')
    return unite(builder, plan.inputs.map((input) => lower(input, where, terms)) as [Feed, Feed], terms);
  // DISTINCT is a grouping with no aggregates, which runs its window itself.
  if (operator === 'Distinct' && plan.inputs.length === 1) {
    const input = plan.inputs[0]!;
    return lower({ kind: 'aggregate', input, keys: input.fields, readings: [], fields: plan.fields }, where, terms);
  }
  const views = plan.inputs.map((input) => plain(builder, changesOf(builder, lower(input, where, input.fields))));
  const { output } = builder.add('tally', views, operator, (setting) => new Tally(setting, views, operator));
  const extent =
    operator === 'Distinct' ? combinedExtent(views[0]!.extent, views[1]!.extent, 'union') : views[0]!.extent;
  const view = viewOf(output, plan.fields, operator.endsWith('all') ? extent : keysExtent(plan.fields, extent));
  return narrowed({ ...view, isNet: true }, [], terms);
}

function unite(builder: Builder, feeds: readonly [Feed, Feed], terms: readonly Term[]): Feed {
  const [a, b] = [feeds[0].window, feeds[1].window];
  const shareWindow = a && b && a.shape.kind !== 'rows' && digest(a.shape) === digest(b.shape);
  const [left, right] = shareWindow ? feeds : [changesOf(builder, feeds[0]), changesOf(builder, feeds[1])];
  const views = [plain(builder, left), plain(builder, right)] as const;
  const { output } = builder.add('union', views, null, (setting) => new Union(setting, views));
  return {
    ...viewOf(output, terms, combinedExtent(left.extent, right.extent, 'union')),
    window: shareWindow ? { ...a, isAligned: a.isAligned && b.isAligned } : undefined,
    onlyGrows: left.onlyGrows && right.onlyGrows,
  };
}

function lowerMatch(
  { builder, lower }: Lowering,
  plan: PlanOf<'match'>,
  where: readonly Term[],
  terms: readonly Term[],
): Feed {
  const stepOf = plan.inputs.flatMap(({ fields }, step) => fields.map(() => step));
  const isOf = (step: number, term: Term): boolean => fieldsIn([term]).every(({ index }) => stepOf[index] === step);
  const isBefore = (step: number, term: Term): boolean => fieldsIn([term]).every(({ index }) => stepOf[index]! < step);
  const shared = plan.steps.map(({ on }, step) => on.filter((term) => !isOf(step, term)));
  const results = fieldsIn([...where, ...terms]);
  const needed = fieldsIn([...shared.flat(), ...results]);
  const compact = (all: readonly Term[]): Term[] =>
    moveFields(all, (from) => needed.findIndex(({ index }) => index === from));

  const views = plan.inputs.map((input, step) => {
    const local = (all: readonly Term[]): Term[] =>
      moveFields(
        all.filter((term) => isOf(step, term)),
        (index) => index - stepOf.indexOf(step),
      );
    return routed(builder, lower(input, local(plan.steps[step]!.on), local(needed)));
  });
  const steps = plan.steps.map(({ name, negated }, step) => {
    const pairs = shared[step]!.map((term) =>
      equalSides(
        term,
        (side) => isOf(step, side),
        (side) => isBefore(step, side),
      ),
    );
    return {
      name,
      negated,
      ownKeys: compact(pairs.flatMap((pair) => pair?.[0] ?? [])),
      earlierKeys: compact(pairs.flatMap((pair) => pair?.[1] ?? [])),
      on: compact(shared[step]!.filter((_, index) => !pairs[index])),
    };
  });
  const spec = { within: plan.within, steps, terms: compact(results) };
  const { output } = builder.add('match', views, spec, (setting) => new Match(setting, views, spec));
  const inResults = (all: readonly Term[]): Term[] =>
    moveFields(all, (from) => results.findIndex(({ index }) => index === from));
  return narrowed(viewOf(output, results, streamExtent('the matches')), inResults(where), inResults(terms));
}
