import { Cursor } from '../compiler/cursor.js';
import type { Kernel } from '../compiler/kernel.js';
import { describeAll } from '../planner/term.js';
import { TIME } from '../runtime/rows.js';
import { CompiledOperator, type Setting, type View } from './operator.js';

/** Writes a view out, for readers that need plain rows. `asInsertions` turns every sign to 1. */
export class Project extends CompiledOperator {
  override readonly variables = { arrivals: 0 };

  constructor(
    setting: Setting,
    view: View,
    private readonly asInsertions: boolean,
  ) {
    super(setting, [view], view.terms.length);
  }

  describe(): string {
    return `Project ${describeAll(this.inputs[0]!.terms) || 'instants'}`;
  }

  protected write(kernel: Kernel): void {
    const input = this.inputs[0]!;
    const cursor = new Cursor(kernel, input);
    const output = kernel.slot(this.output.rows);
    kernel.arrival = `${kernel.slot(this.variables)}.arrivals++`;
    cursor.forEach(undefined, () =>
      kernel.emit(
        output,
        cursor.row(TIME),
        this.asInsertions ? '1' : cursor.sign,
        kernel.values(input.terms, cursor.row),
      ),
    );
  }
}
