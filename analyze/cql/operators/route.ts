import type { Value } from '../batch.js';
import { Cursor } from '../compiler/cursor.js';
import { literal } from '../compiler/emit-term.js';
import type { Kernel } from '../compiler/kernel.js';
import { constant, describe, digest } from '../planner/term.js';
import { FIRST_COLUMN } from '../runtime/rows.js';
import { Operator, Port, type Round, type Setting, type View } from './operator.js';

/** Up to this many values are compared in turn; more are hashed. */
const FEW = 4;

/**
 * Sorts a stream's rows, unchanged, by the value of the view's one term. A thousand queries that each ask for
 * `id = '…'` then cost one look-up a row, not a thousand comparisons.
 */
export class Route extends Operator {
  outputs: Port[] = [];
  private readonly byValue = new Map<Value, Port>();
  private round: Round | undefined;

  constructor(setting: Setting, view: View) {
    super(setting, [view]);
  }

  portFor(value: Value): Port {
    if (!this.byValue.has(value)) {
      const port = new Port(this, digest(this.key, value), this.inputs[0]!.port.rows.width - FIRST_COLUMN);
      this.byValue.set(value, port);
      this.outputs.push(port);
      this.round = undefined;
    }
    return this.byValue.get(value)!;
  }

  override retain(ports: ReadonlySet<Port>): void {
    if (this.outputs.every((port) => ports.has(port))) return;
    for (const [value, port] of this.byValue) if (!ports.has(port)) this.byValue.delete(value);
    this.outputs = [...this.byValue.values()];
    this.round = undefined;
  }

  run(from: number, until: number): void {
    (this.round ??= this.generate<Round>('', (kernel) => this.write(kernel)))(from, until);
  }

  describe(port: Port): string {
    const [term] = this.inputs[0]!.terms;
    const [value] = [...this.byValue].find(([, own]) => own === port)!;
    return `Route ${describe(term!)} = ${describe(constant(value, term!.type))}`;
  }

  private write(kernel: Kernel): void {
    const input = this.inputs[0]!;
    const cursor = new Cursor(kernel, input);
    const targets = [...this.byValue].map(([value, { rows }]) => [literal(kernel, value), rows] as const);
    cursor.forEach(undefined, () => {
      const value = kernel.value(input.terms[0]!, cursor.row);
      const chosen =
        targets.length > FEW
          ? `${kernel.slot(new Map(targets))}.get(${value})`
          : `${targets.map(([wanted, rows]) => `${value} === ${kernel.slot(wanted)} ? ${kernel.slot(rows)} : `).join('')}undefined`;
      const rows = kernel.define(chosen);
      kernel.line(`if (${rows} === undefined) continue;`);
      const [time, sign, ...columns] = Array.from({ length: input.port.rows.width }, (_, index) => cursor.row(index));
      kernel.emit(rows, time!, sign!, columns);
    });
  }
}
