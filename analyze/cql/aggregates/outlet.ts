import { same, type Kernel, type RowReader } from '../compiler/kernel.js';
import { Port, type Operator } from '../operators/operator.js';
import { digest, distinctTerms, type Term } from '../planner/term.js';
import type { Field } from '../runtime/rows.js';
import type { Reading } from './accumulator.js';
import { ROWS, type Group } from './emit-accumulator.js';
import type { Groups } from './groups.js';

/** `where` and `terms` read the group's keys and then the readings, as one row. */
export interface OutletSpec {
  readonly readings: readonly Reading[];
  readonly where: readonly Term[];
  readonly terms: readonly Term[];
}

/** One query's HAVING and SELECT over an aggregation that others may share. */
export class Outlet extends Port {
  /** The results that a group last showed, apart from its keys. */
  private readonly remembered: readonly Term[];

  static keyFor = (owner: Operator, spec: OutletSpec): string => digest(owner.key, spec);

  constructor(
    owner: Operator,
    readonly spec: OutletSpec,
    private readonly keyCount: number,
  ) {
    super(owner, Outlet.keyFor(owner, spec), spec.terms.length);
    this.remembered = distinctTerms(spec.terms.filter((term) => term.kind !== 'field' || term.index >= keyCount));
  }

  get fields(): Field[] {
    const values = this.remembered.map((term) => ({ name: this.nameOf(term), isText: term.type === 'text' }));
    return [{ name: this.key }, ...values];
  }

  /** Emits the group's row, if it has one, without remembering it. */
  writeRow(kernel: Kernel, groups: Groups, group: Group, rows: string): void {
    const row = this.reader(kernel, groups, group);
    kernel.escapable((leave) => {
      this.requireShown(kernel, group, row, leave);
      kernel.emit(rows, 'time', '1', kernel.values(this.spec.terms, row));
    });
  }

  /** Emits the difference between the group's row and the one that it last showed. */
  writeChange(kernel: Kernel, groups: Groups, group: Group, rows: string): void {
    const row = this.reader(kernel, groups, group);
    const isShown = group.field(this.key);
    const old = (term: Term): string => group.field(this.nameOf(term));
    const retract = (): void => kernel.emit(rows, 'time', '-1', this.spec.terms.map(old));
    kernel.escapable((done) => {
      kernel.escapable((leave) => {
        this.requireShown(kernel, group, row, leave);
        const values = kernel.values(this.remembered, row);
        kernel.block(`if (${isShown} !== 0)`, () => {
          const isSame = this.remembered.map((term, index) => same(old(term), values[index]!));
          kernel.line(`if (${isSame.join(' && ') || 'true'}) ${done}`);
          retract();
        });
        this.remembered.forEach((term, index) => kernel.line(`${old(term)} = ${values[index]};`));
        kernel.emit(rows, 'time', '1', kernel.values(this.spec.terms, row));
        kernel.line(`${isShown} = 1; ${done}`);
      });
      kernel.block(`if (${isShown} !== 0)`, () => {
        retract();
        kernel.line(`${isShown} = 0;`);
      });
    });
  }

  /** Emits the group's row as if for the first time. */
  writeAfresh(kernel: Kernel, groups: Groups, group: Group, rows: string): void {
    kernel.line(`${group.field(this.key)} = 0;`);
    this.writeChange(kernel, groups, group, rows);
  }

  private nameOf(term: Term): string {
    return term.kind === 'field' && term.index < this.keyCount ? `key ${term.index}` : `${this.key} ${term.key}`;
  }

  private requireShown(kernel: Kernel, group: Group, row: RowReader, otherwise: string): void {
    if (this.keyCount > 0) kernel.line(`if (${group.field(ROWS)} === 0) ${otherwise}`);
    kernel.require(this.spec.where, row, otherwise);
  }

  private reader(kernel: Kernel, groups: Groups, group: Group): RowReader {
    return (index) => {
      if (index < this.keyCount) return group.field(`key ${index}`);
      const { accumulator, part } = this.spec.readings[index - this.keyCount]!;
      return groups.codes.get(accumulator.key)!.read(kernel, group, part);
    };
  }
}
