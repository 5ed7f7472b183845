import { Join } from '../operators/join.js';
import { combinedExtent } from './extent.js';
import { changesOf, isInstant, NOW, viewOf, type Feed } from './feed.js';
import type { Lowering } from './lower.js';
import { join, type Plan, type PlanOf } from './plan.js';
import { describe, distinctTerms, field, fieldsIn, moveFields, substituteAll, type Term } from './term.js';

type Test = (term: Term) => boolean;

/** For an equality between something that passes one test and something that passes the other: those two. */
export function equalSides(term: Term, isFirst: Test, isSecond: Test): readonly [Term, Term] | undefined {
  if (term.kind !== 'call' || term.name !== '=' || term.args.some((arg) => arg.kind === 'constant')) return undefined;
  const [a, b] = term.args as [Term, Term];
  return isFirst(a) && isSecond(b) ? [a, b] : isFirst(b) && isSecond(a) ? [b, a] : undefined;
}

/** Whether each of the plan's rows lasts for one instant. */
function isMomentary(plan: Plan): boolean {
  if (plan.kind === 'window')
    return plan.shape.kind === 'range' && plan.shape.range === 1 && plan.shape.slide === 1 && !plan.shape.past;
  if (plan.kind === 'join') return plan.type !== 'full' && isMomentary(plan.left);
  return (plan.kind === 'select' || (plan.kind === 'aggregate' && plan.keys.length > 0)) && isMomentary(plan.input);
}

/** The inputs of nested inner joins, and all their conditions over the whole row. */
function flatten(plan: Plan, offset = 0): { leaves: { plan: Plan; offset: number }[]; on: Term[] } {
  if (plan.kind !== 'join' || plan.type !== 'inner') return { leaves: [{ plan, offset }], on: [] };
  const [left, right] = [flatten(plan.left, offset), flatten(plan.right, offset + plan.left.fields.length)];
  return {
    leaves: [...left.leaves, ...right.leaves],
    on: [...left.on, ...right.on, ...moveFields(plan.on, (i) => i + offset)],
  };
}

/** Inner joins start from rows that need not be kept, and go on to an input with an equality to hash, if there is one. */
export function lowerJoin(
  context: Lowering,
  plan: PlanOf<'join'>,
  where: readonly Term[],
  terms: readonly Term[],
): Feed {
  if (plan.type !== 'inner') return lowerPair(context, plan, where, terms);
  const { leaves, on } = flatten(plan);
  const conditions = [...on, ...where];
  const placed: number[] = [];
  const isPlaced: Test = (term) => fieldsIn([term]).every(({ index }) => placed.includes(index));
  const ordered: Plan[] = [];
  while (leaves.length > 0) {
    const best = leaves.findIndex(({ plan: leaf, offset }) => {
      const isOwn: Test = (term) =>
        fieldsIn([term]).every(({ index }) => index >= offset && index < offset + leaf.fields.length);
      return ordered.length === 0 ? isMomentary(leaf) : conditions.some((term) => equalSides(term, isPlaced, isOwn));
    });
    const [next] = leaves.splice(Math.max(0, best), 1);
    ordered.push(next!.plan);
    placed.push(...next!.plan.fields.map((_, index) => next!.offset + index));
  }
  const move = (all: readonly Term[]): Term[] => moveFields(all, (index) => placed.indexOf(index));
  const left = ordered.slice(0, -1).reduce((joined, next) => join('inner', joined, next, []));
  return lowerPair(context, join('inner', left, ordered.at(-1)!, move(conditions)), [], move(terms));
}

function lowerPair(
  { builder, lower }: Lowering,
  plan: PlanOf<'join'>,
  where: readonly Term[],
  terms: readonly Term[],
): Feed {
  const { type } = plan;
  const split = plan.left.fields.length;
  const isLeft: Test = (term) => fieldsIn([term]).every(({ index }) => index < split);
  const isRight: Test = (term) => fieldsIn([term]).every(({ index }) => index >= split);

  // A condition sinks into a side only if that side's rows are not kept when it fails.
  const leftFilter = type === 'full' ? [] : (type === 'inner' ? plan.on : where).filter(isLeft);
  const rightFilter = type === 'full' ? [] : plan.on.filter(isRight);
  const after = type === 'left' ? where.filter((term) => !isLeft(term)) : where;
  const both = plan.on.filter((term) => !rightFilter.includes(term) && !(type === 'inner' && isLeft(term)));
  const pairs = both.map((term) => equalSides(term, isLeft, isRight));
  const on = both.filter((_, index) => !pairs[index]);
  const [leftKeys, rightKeys] = [0, 1].map((side) => pairs.flatMap((pair) => pair?.[side] ?? [])) as [Term[], Term[]];

  const needed = fieldsIn([...on, ...after, ...terms]);
  const withNeeded = (keys: Term[], test: Test): Term[] => [
    ...keys,
    ...needed.filter((term) => test(term) && !keys.some(({ key }) => key === term.key)),
  ];
  const [leftTerms, rightTerms] = [withNeeded(leftKeys, isLeft), withNeeded(rightKeys, isRight)];
  const toRight = (all: readonly Term[]): Term[] => moveFields(all, (index) => index - split);
  const leftFeed = lower(plan.left, leftFilter, leftTerms);
  const shape = leftFeed.window?.shape;
  const isLookup = type !== 'full' && shape?.kind === 'range' && shape.range === 1 && shape.slide === 1;
  const left = isLookup ? leftFeed : changesOf(builder, leftFeed);
  const right = changesOf(builder, lower(plan.right, toRight(rightFilter), toRight(rightTerms)));

  const row = [...leftTerms, ...rightTerms];
  const rowFields = row.map((term, index) =>
    field(index, term.type, `${index < leftTerms.length ? 'left' : 'right'}.${describe(term, true)}`),
  );
  const columns: Term[] = [];
  for (const { index, key } of needed) columns[index] = rowFields[row.findIndex((term) => term.key === key)]!;
  const results = substituteAll(terms, columns);
  const emitted = distinctTerms(results);
  const spec = {
    type,
    keyCount: leftKeys.length,
    on: substituteAll(on, columns),
    where: substituteAll(after, columns),
    terms: emitted,
    isLookup,
  };
  const { output } = builder.add('join', [left, right], spec, (setting) => new Join(setting, [left, right], spec));

  const view = viewOf(output, emitted, isLookup ? left.extent : combinedExtent(left.extent, right.extent, 'join'));
  const resultTerms = results.map((result) => {
    const own = isLookup && result.kind === 'field' ? left.terms[result.index] : undefined;
    return own && isInstant(own) ? own : view.terms[emitted.findIndex(({ key }) => key === result.key)]!;
  });
  return {
    ...view,
    terms: resultTerms,
    window: isLookup ? NOW : undefined,
    onlyGrows: type === 'inner' && left.onlyGrows && right.onlyGrows,
  };
}
