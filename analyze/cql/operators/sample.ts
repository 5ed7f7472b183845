import { costOf, describeDuration } from '../planner/extent.js';
import { Bag } from '../runtime/bag.js';
import type { MemoryPart } from '../types.js';
import { SimpleOperator, type Setting, type View } from './operator.js';
import { bagCost, countInstant } from './tally.js';
import { roundUp } from './time-window.js';

export interface Triggers {
  /** Any row of these is an occasion. */
  readonly views: readonly View[];
  /** So is any multiple of these periods. */
  readonly clocks: readonly number[];
  readonly atStart: boolean;
}

/** A round emits about this many rows at most on account of clocks. */
const ROUND_ROWS = 65_536;

/** Looks at a relation on given occasions, and emits all of it or its changes since the last: RSTREAM and MASTER. */
export class Sample extends SimpleOperator {
  private readonly bag: Bag;

  constructor(
    setting: Setting,
    view: View,
    private readonly triggers: Triggers,
    private readonly emits: 'whole' | 'changes',
  ) {
    super(setting, [view, ...triggers.views], view.terms.length);
    this.bag = this.keep('rows', new Bag(view.terms));
  }

  run(from: number, until: number): void {
    const { bag } = this;
    const [changes, ...triggers] = this.inputs.map(({ rows }) => rows);
    const positions = triggers.map(() => 0);
    let start = this.triggers.atStart && !this.hasRun ? from : Infinity;
    for (let row = 0, next = from; ; start = Infinity) {
      // Nothing can be emitted while the relation stays empty, however many ticks pass.
      let occasion = Math.min(start, this.nextTick(bag.size > 0 ? next : Math.max(next, changes!.timeAt(row))));
      triggers.forEach((rows, index) => (occasion = Math.min(occasion, rows.timeAt(positions[index]!))));
      row = countInstant(bag, 0, changes!, row, Math.min(occasion, until));
      if (occasion > until) break;
      triggers.forEach((rows, index) => {
        while (rows.timeAt(positions[index]!) <= occasion) positions[index]!++;
      });
      bag.settle(occasion, this.emits === 'changes' ? this.output.rows : undefined);
      if (this.emits === 'whole') bag.writeShown(occasion, this.output.rows);
      next = occasion + 1;
    }
    bag.forgetTransient();
  }

  override horizon(from: number): number {
    const { clocks } = this.triggers;
    if (clocks.length === 0) return Infinity;
    const ticks = this.bag.size === 0 ? ROUND_ROWS : Math.ceil(ROUND_ROWS / this.bag.size);
    return this.nextTick(from) + Math.min(...clocks) * (ticks - 1);
  }

  describe(): string {
    const { views, clocks } = this.triggers;
    const occasions = clocks.map((period) => `every ${describeDuration(period)}`);
    if (views.length > 0) occasions.unshift('at each change of its later inputs');
    return `Emit ${this.emits === 'whole' ? 'the whole relation' : 'changes'} ${occasions.join(' and ')}`;
  }

  override memory(): MemoryPart[] {
    const emitted = costOf(this.inputs[0]!.extent, this.emits === 'whole' ? this.output.rows.width : 0);
    return [bagCost(this.bag, this.inputs[0]!), emitted];
  }

  private nextTick(time: number): number {
    let tick = Infinity;
    for (const period of this.triggers.clocks) tick = Math.min(tick, roundUp(time, period));
    return tick;
  }
}
