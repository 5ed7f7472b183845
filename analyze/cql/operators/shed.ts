import { FIRST_COLUMN } from '../runtime/rows.js';
import { SimpleOperator, type Setting, type View } from './operator.js';

/** Passes each row of a stream with the probability `share`, which the query's budget sets. */
export class Shed extends SimpleOperator {
  /** `variance` is that of the estimate of all rows from those kept, each weighed by 1 / share. */
  override readonly variables = { share: 1, seen: 0, dropped: 0, variance: 0, random: 0x2545f491 };

  constructor(setting: Setting, view: View) {
    super(setting, [view], view.terms.length);
  }

  run(): void {
    const { variables } = this;
    const { data, width, length } = this.inputs[0]!.rows;
    let { random } = variables;
    for (let at = 0; at < length * width; at += width) {
      random ^= random << 13;
      random ^= random >>> 17;
      random ^= random << 5;
      if ((random >>> 0) / 2 ** 32 < variables.share) this.output.rows.add(data[at]!, 1, data, at + FIRST_COLUMN);
    }
    variables.random = random;
    variables.seen += length;
    variables.dropped += length - this.output.rows.length;
    variables.variance += (length * (1 - variables.share)) / variables.share;
  }

  describe(): string {
    return 'Shed rows when over budget';
  }
}
