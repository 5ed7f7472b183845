import { nextDaily } from '../functions/time.js';
import type { WindowShape } from '../language/ast.js';
import { costOf, describeWindow } from '../planner/extent.js';
import { namedFields, valueFields } from '../runtime/records.js';
import { FIRST_COLUMN, Queue, type Rows } from '../runtime/rows.js';
import type { MemoryPart } from '../types.js';
import { SimpleOperator, type Setting, type View } from './operator.js';

type TimeShape = Extract<WindowShape, { kind: 'range' | 'since' }>;

const ENTERS = 0;
const LEAVES = 1;

export const roundUp = (time: number, step: number): number => (step === 1 ? time : Math.ceil(time / step) * step);

/** Writes the entries and exits up to `until`. The first `inside` rows have entered; returns how many have now. */
export function runQueue(queue: Queue, inside: number, until: number, output: Rows): number {
  const { data, width, length } = queue;
  let { head } = queue;
  let entered = head + inside;
  for (;;) {
    const enters = entered < length ? data[entered * width + ENTERS]! : Infinity;
    const leaves = head < entered ? data[head * width + LEAVES]! : Infinity;
    if (enters > until && leaves > until) break;
    if (leaves <= enters) output.add(leaves, -1, data, head++ * width + FIRST_COLUMN);
    else output.add(enters, 1, data, entered++ * width + FIRST_COLUMN);
  }
  queue.head = head;
  return entered - head;
}

/** Turns a stream into the changes of a window by time. Rows leave in the order in which they entered. */
export class TimeWindow extends SimpleOperator {
  /** `inside` rows at the head of the queue have entered; the others wait for a slide. */
  override readonly variables = { inside: 0, landmark: -Infinity };
  private readonly queue: Queue;

  constructor(
    setting: Setting,
    view: View,
    private readonly shape: TimeShape,
  ) {
    super(setting, [view], view.terms.length);
    this.queue = this.keep(
      'rows',
      new Queue([...namedFields('enters', 'leaves'), ...valueFields('column ', view.terms)]),
    );
  }

  run(_from: number, until: number): void {
    this.enqueue();
    this.variables.inside = runQueue(this.queue, this.variables.inside, until, this.output.rows);
  }

  describe(): string {
    return `Window ${describeWindow(this.shape, [])}`;
  }

  override memory(): MemoryPart[] {
    return [costOf(this.inputs[0]!.extent, this.queue.width)];
  }

  private enqueue(): void {
    const { queue, shape, variables } = this;
    const { data, width, length } = this.inputs[0]!.rows;
    queue.reserve(length);
    for (let at = 0; at < length * width; at += width) {
      const time = data[at]!;
      if (shape.kind === 'since') {
        if (time >= variables.landmark) variables.landmark = nextDaily(time, shape.minuteOfDay, shape.zone);
        queue.add(time, variables.landmark, data, at + FIRST_COLUMN);
        continue;
      }
      const enters = roundUp(time, shape.slide);
      const leaves = roundUp(time + shape.range, shape.slide);
      if (enters < leaves) queue.add(enters, leaves, data, at + FIRST_COLUMN);
    }
  }
}
