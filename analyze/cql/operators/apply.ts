import type { Value } from '../batch.js';
import { decodeValue, encodeValue, refuse } from '../engine/values.js';
import { FIRST_COLUMN, SIGN, TIME } from '../runtime/rows.js';
import type { StreamFunctionPlan, StreamProcessor } from '../stream-functions/definition.js';
import type { MemoryPart } from '../types.js';
import { SimpleOperator, type Setting, type View } from './operator.js';

/** Runs a stream function. Its processor sees plain values, and so holds no dictionary codes. */
export class Apply extends SimpleOperator {
  private readonly processor: StreamProcessor;
  private time = -Infinity;

  constructor(
    setting: Setting,
    views: readonly View[],
    private readonly title: string,
    private readonly planned: StreamFunctionPlan,
  ) {
    super(setting, views, planned.columns.length);
    const processor = (this.processor = planned.create((values) => this.emit(values)));
    this.keep('processor', {
      get bytes() {
        return processor.bytes;
      },
      save: () => processor.save(),
      load: (saved) => processor.restore(saved as never),
      markTexts() {},
    });
  }

  run(from: number, until: number): void {
    const { processor, inputs, dictionary } = this;
    const positions = inputs.map(() => 0);
    for (let next = from, steps = 1; ; next = this.time + 1, steps++) {
      let time = Math.max(next, Math.ceil(processor.wakeAt ?? Infinity));
      inputs.forEach(({ rows }, index) => (time = Math.min(time, rows.timeAt(positions[index]!))));
      if (!(time <= until)) return;
      this.time = time;
      inputs.forEach(({ rows, terms }, index) => {
        while (rows.timeAt(positions[index]!) === time) {
          const at = positions[index]!++ * rows.width + FIRST_COLUMN;
          const values = terms.map(({ type }, column) =>
            type === 'null' ? null : decodeValue(rows.data[at + column]!, type, dictionary),
          );
          processor.row(index, time, values);
        }
      });
      if ((processor.wakeAt ?? Infinity) <= time) processor.wake?.(time);
      if (steps % 64 === 0) this.checkDeadline();
    }
  }

  describe(): string {
    return `Apply ${this.title}`;
  }

  override memory(): MemoryPart[] {
    return [...this.planned.memory];
  }

  private emit(values: readonly Value[]): void {
    const { rows } = this.output;
    const at = rows.append();
    rows.data[at + TIME] = this.time;
    rows.data[at + SIGN] = 1;
    this.planned.columns.forEach((column, index) => {
      const value = encodeValue(values[index], column.type, this.dictionary);
      rows.data[at + FIRST_COLUMN + index] = value ?? refuse(this.title, rows.length - 1, column, values[index]);
    });
  }
}
