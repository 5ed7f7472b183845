import type { PastShape } from '../language/ast.js';
import { spanExtent } from '../planner/extent.js';
import { plain, viewOf, type Builder, type Feed } from '../planner/feed.js';
import type { PlanOf } from '../planner/plan.js';
import { NULL, type Term } from '../planner/term.js';
import { PastWindow } from './past-window.js';

/** `live` is the stream with only the fields in `read`. The result has the window's fields, and NULL for those unread. */
export function lowerPast(
  builder: Builder,
  plan: PlanOf<'window'>,
  shape: PastShape,
  read: readonly (Term & { index: number })[],
  live: Feed,
): Feed {
  const { source: stream } = plan.input as PlanOf<'scan'>;
  const view = plain(builder, live);
  const columns = read.map(({ index }) => stream.columns[index]!);
  const { output } = builder.add(
    'past',
    [view],
    [shape, stream.name, columns],
    (setting) => new PastWindow(setting, view, { shape, stream, columns, history: builder.history }),
  );
  const kept = [...read, ...plan.fields.slice(-2)];
  const held = viewOf(output, kept, spanExtent(shape.range + shape.slide - 1));
  return { ...held, terms: plan.fields.map(({ key }) => held.terms[kept.findIndex((own) => own.key === key)] ?? NULL) };
}
