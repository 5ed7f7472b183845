import type { Kernel, RowReader } from '../compiler/kernel.js';
import type { Operator } from '../operators/operator.js';
import { distinctTerms, type Term } from '../planner/term.js';
import { Keyed, namedFields, valueFields } from '../runtime/records.js';
import type { Field } from '../runtime/rows.js';
import { inputsOf, type Accumulator, type Retraction } from './accumulator.js';
import { accumulatorCode, ROWS, type AccumulatorCode, type Group } from './emit-accumulator.js';

const TOUCHED = 'touched';

export interface GroupsSpec {
  readonly keys: readonly Term[];
  readonly accumulators: readonly Accumulator[];
  readonly retraction: Retraction;
  /** Rows for which it is not TRUE take a place in the window but count for nothing. */
  readonly gate: Term | undefined;
  /** Fields of the window and of the results. */
  readonly otherFields: readonly Field[];
}

/** The record of each group of an aggregation, and the code that changes it. */
export class Groups {
  readonly table: Keyed;
  /** What a window must keep of a row in order to take it out again. */
  readonly inputs: readonly Term[];
  readonly codes: ReadonlyMap<string, AccumulatorCode>;
  private readonly offsets: ReadonlyMap<string, number>;
  private readonly firstCleared: number;

  constructor(
    owner: Operator,
    readonly spec: GroupsSpec,
  ) {
    const { keys, accumulators, retraction, gate, otherFields } = spec;
    this.codes = new Map(accumulators.map((each) => [each.key, accumulatorCode(each, owner, retraction)]));
    const kept = [...valueFields('key ', keys), ...otherFields, { name: TOUCHED }];
    const fields = [...kept, ...namedFields(ROWS), ...[...this.codes.values()].flatMap((code) => code.fields)];
    this.firstCleared = kept.length;
    this.offsets = new Map(fields.map(({ name }, index) => [name, index]));
    this.table = owner.keep('groups', new Keyed(fields, keys.length));
    const inputs = [...accumulators.flatMap(inputsOf), ...(gate ? [gate] : [])];
    this.inputs = distinctTerms(inputs.filter(({ kind }) => kind !== 'constant'));
  }

  /** `data` names the table's current array. */
  at(kernel: Kernel, data: string, slot: string): Group {
    const base = kernel.define(`${slot} * ${this.table.width}`);
    const offset = (name: string): string => `${base} + ${this.offsets.get(name)}`;
    return { slot, data, offset, field: (name) => `${data}[${offset(name)}]` };
  }

  init(kernel: Kernel, group: Group): void {
    for (const code of this.codes.values()) code.init?.(kernel, group);
  }

  /** Lists the group for the next results. The kernel declares `touched` and `touchedCount`. */
  touch(kernel: Kernel, group: Group): void {
    kernel.line(
      `if (${group.field(TOUCHED)} === 0) { ${group.field(TOUCHED)} = 1; touched[touchedCount++] = ${group.slot}; }`,
    );
  }

  untouch(kernel: Kernel, group: Group): void {
    kernel.line(`${group.field(TOUCHED)} = 0;`);
  }

  /** Adds or removes a row, given as the values of `inputs`. */
  update(kernel: Kernel, group: Group, values: readonly string[], sign: 1 | -1): void {
    const noRow: RowReader = () => 'NaN';
    const valueOf = (term: Term): string =>
      values[this.inputs.findIndex(({ key }) => key === term.key)] ?? kernel.value(term, noRow);
    const { gate, accumulators } = this.spec;
    kernel.block(gate ? `if (${valueOf(gate)} === 1)` : '', () => {
      kernel.line(`${group.field(ROWS)} += ${sign};`);
      for (const each of accumulators)
        this.codes.get(each.key)!.update(kernel, group, inputsOf(each).map(valueOf), sign);
      this.touch(kernel, group);
    });
  }

  /** Frees what the group holds outside its record. */
  dropHeld(kernel: Kernel, group: Group): void {
    for (const { held = [] } of this.codes.values())
      for (const holder of held) kernel.line(`${kernel.slot(holder)}.clear(${group.slot});`);
  }

  /** Removes all of the group's rows at once. */
  clear(kernel: Kernel, group: Group): void {
    const first = group.offset(ROWS);
    kernel.line(`${group.data}.fill(0, ${first}, ${first} + ${this.table.width - this.firstCleared});`);
    this.dropHeld(kernel, group);
    this.init(kernel, group);
  }

  forEachGroup(kernel: Kernel, data: string, body: (group: Group) => void): void {
    const table = kernel.slot(this.table);
    kernel.block(`for (let slot = 0; slot < ${table}.end; slot++)`, () => {
      kernel.line(`if (${table}.hashes[slot] === 0) continue;`);
      body(this.at(kernel, data, 'slot'));
    });
  }
}
