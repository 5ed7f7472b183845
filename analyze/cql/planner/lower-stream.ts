import { Difference } from '../operators/difference.js';
import type { View } from '../operators/operator.js';
import { Sample, type Triggers } from '../operators/sample.js';
import { SIGN } from '../runtime/rows.js';
import { streamExtent } from './extent.js';
import { changesOf, isInstant, plain, projected, viewOf, type Builder, type Feed } from './feed.js';
import type { Lowering } from './lower.js';
import { inputsOfPlan, type Plan, type PlanOf } from './plan.js';
import { call, constant, field, type Term } from './term.js';

const hasSign = (sign: number): Term =>
  call('=', 'boolean', [field(SIGN, 'integer', 'sign'), constant(sign, 'integer')]);

/** Whether the operator would give back just the rows of the stream under the feed's window. */
function passesThrough(operator: PlanOf<'stream'>['operator'], { window, onlyGrows, terms }: Feed): boolean {
  if (operator === 'dstream') return false;
  if (!window) return operator === 'istream' && onlyGrows === true;
  const { shape } = window;
  if (shape.kind === 'rows') return false;
  const entersAtOnce = shape.kind !== 'range' || shape.slide === 1 || window.isAligned === true;
  if (operator === 'rstream') return entersAtOnce && shape.kind === 'range' && shape.range === shape.slide;
  // A row that shows its instant cannot equal one that leaves.
  return shape.kind === 'unbounded' || (entersAtOnce && terms.some(isInstant));
}

/** ISTREAM, DSTREAM, RSTREAM and MASTER. */
export function lowerStream(context: Lowering, plan: PlanOf<'stream'>): View {
  const { builder, lower } = context;
  const { operator, input, master } = plan;
  const extent = streamExtent('its input');
  const feed = lower(input, [], input.fields);
  if (!master && passesThrough(operator, feed))
    return { port: feed.port, where: feed.where, terms: feed.terms, extent };

  let changes = changesOf(builder, feed);
  if (master || operator === 'rstream') {
    const view = plain(builder, changes);
    const triggers = master
      ? {
          views: master.sources.map((source) => instantsOf(builder, builder.read(source))),
          clocks: master.clocks,
          atStart: false,
        }
      : triggersOf(context, input);
    const emits = operator === 'rstream' ? 'whole' : 'changes';
    const identity = [emits, triggers.clocks, triggers.atStart];
    const { output } = builder.add(
      'sample',
      [view, ...triggers.views],
      identity,
      (setting) => new Sample(setting, view, triggers, emits),
    );
    changes = { ...viewOf(output, view.terms, extent), isNet: true };
    if (operator === 'rstream') return viewOf(output, view.terms, extent);
  }

  const sign = operator === 'istream' ? 1 : -1;
  if (changes.isNet) {
    const view = { port: changes.port, where: [hasSign(sign), ...changes.where], terms: changes.terms, extent };
    return sign > 0 ? view : viewOf(projected(builder, view, true), view.terms, extent);
  }
  const view = plain(builder, changes);
  return viewOf(
    builder.add('difference', [view], sign, (setting) => new Difference(setting, view, sign)).output,
    view.terms,
    extent,
  );
}

/** A view that has a row at the same instants. */
function instantsOf(builder: Builder, view: View): View {
  const bare = { ...view, terms: [] };
  return view.where.length === 0 ? bare : plain(builder, bare);
}

/** RSTREAM emits when one of the relation's windows gains or loses a row, even one that a filter then drops. */
function triggersOf({ builder, lower }: Lowering, root: Plan): Triggers {
  const windows: View[] = [];
  const relations: View[] = [];
  const clocks = new Set<number>();
  const seen = new Set<Plan>();
  const visit = (plan: Plan): void => {
    if (seen.has(plan)) return;
    seen.add(plan);
    if (plan.kind === 'scan') {
      relations.push(instantsOf(builder, builder.read(plan.source)));
      if (plan.source.plan) visit(plan.source.plan);
    } else if (plan.kind !== 'window') inputsOfPlan(plan).forEach(visit);
    else if (plan.shape.kind === 'range' && plan.shape.slide > 1) clocks.add(plan.shape.slide);
    else windows.push(instantsOf(builder, changesOf(builder, lower(plan, [], []))));
  };
  visit(root);
  const bySlideOnly = clocks.size > 0 && windows.length === 0;
  return { views: bySlideOnly ? [] : [...windows, ...relations], clocks: [...clocks], atStart: !bySlideOnly };
}
