import { FIRST_COLUMN, SIGN } from '../runtime/rows.js';
import { SimpleOperator, type Setting, type View } from './operator.js';

/** UNION ALL: the changes of two inputs in time order, those of the first before those of the second. */
export class Union extends SimpleOperator {
  constructor(setting: Setting, views: readonly [View, View]) {
    super(setting, views, views[0].terms.length);
  }

  run(): void {
    const [left, right] = [this.inputs[0]!.rows, this.inputs[1]!.rows];
    for (let i = 0, j = 0; i < left.length || j < right.length;) {
      const isLeft = left.timeAt(i) <= right.timeAt(j);
      const { data, width } = isLeft ? left : right;
      const at = (isLeft ? i++ : j++) * width;
      this.output.rows.add(data[at]!, data[at + SIGN]!, data, at + FIRST_COLUMN);
    }
  }

  describe(): string {
    return 'Union all';
  }
}
