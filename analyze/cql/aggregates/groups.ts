import { anyNull, type Kernel, type RowReader } from '../compiler/kernel.js';
import type { Operator } from '../operators/operator.js';
import { distinctTerms, type Term } from '../planner/term.js';
import { Keyed, namedFields, valueFields } from '../runtime/records.js';
import type { Field } from '../runtime/rows.js';
import { inputsOf, type Accumulator, type Retraction } from './accumulator.js';
import { accumulatorCode, ROWS, type AccumulatorCode, type Group } from './emit-accumulator.js';
import { spreadCode } from './spread.js';

const TOUCHED = 'touched';
const NO_ROW: RowReader = () => 'NaN';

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
  /** Set by a window that keeps rows: goes back through a group's rows until `visit` returns false. */
  visitRows: ((slot: number, visit: (data: Float64Array, at: number) => boolean) => void) | undefined;
  private readonly offsets: ReadonlyMap<string, number>;
  private readonly firstCleared: number;

  constructor(
    owner: Operator,
    readonly spec: GroupsSpec,
  ) {
    const { keys, accumulators, retraction, gate, otherFields } = spec;
    const codeFor = (each: Accumulator): AccumulatorCode =>
      each.kind === 'spread'
        ? spreadCode(each, (slot, count) => this.windowValues(each.args[0]!, slot, count))
        : accumulatorCode(each, owner, retraction);
    this.codes = new Map(accumulators.map((each) => [each.key, codeFor(each)]));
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
    const base = kernel.define(`Math.imul(${slot}, ${this.table.width})`);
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
    const { gate, accumulators } = this.spec;
    kernel.block(gate ? `if (${this.pick(kernel, [gate], values)} === 1)` : '', () => {
      kernel.line(`${group.field(ROWS)} += ${sign};`);
      for (const each of accumulators)
        this.codes.get(each.key)!.update(kernel, group, this.pick(kernel, inputsOf(each), values), sign);
      this.touch(kernel, group);
    });
  }

  /** Takes one row out and puts another in. */
  replace(kernel: Kernel, group: Group, old: readonly string[], values: readonly string[]): void {
    const { gate, accumulators } = this.spec;
    const passes = gate ? [old, values].map((row) => ` && ${this.pick(kernel, [gate], row)} === 1`).join('') : '';
    const used = [old, values].flatMap((row) => this.pick(kernel, distinctTerms(accumulators.flatMap(inputsOf)), row));
    kernel.block(`if (!(${anyNull(used)})${passes})`, () => {
      for (const each of accumulators) {
        const code = this.codes.get(each.key)!;
        const [leaving, entering] = [this.pick(kernel, inputsOf(each), old), this.pick(kernel, inputsOf(each), values)];
        if (code.replace) code.replace(kernel, group, leaving, entering);
        else {
          code.update(kernel, group, leaving, -1);
          code.update(kernel, group, entering, 1);
        }
      }
      this.touch(kernel, group);
    });
    kernel.block('else', () => {
      this.update(kernel, group, old, -1);
      this.update(kernel, group, values, 1);
    });
  }

  offsetOf(name: string): number {
    return this.offsets.get(name)!;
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

  /** The terms' values in a row that is given as the values of `inputs`. */
  private pick(kernel: Kernel, terms: readonly Term[], values: readonly string[]): string[] {
    return terms.map((term) => values[this.placeOf(term)] ?? kernel.value(term, NO_ROW));
  }

  private placeOf(term: Term): number {
    return this.inputs.findIndex(({ key }) => key === term.key);
  }

  private windowValues(term: Term, slot: number, count: number): number[] {
    const place = this.placeOf(term);
    const gate = this.spec.gate ? this.placeOf(this.spec.gate) : -1;
    const values: number[] = [];
    if (count === 0) return values;
    this.visitRows!(slot, (data, at) => {
      if (!Number.isNaN(data[at + place]) && (gate < 0 || data[at + gate] === 1)) values.push(data[at + place]!);
      return values.length < count;
    });
    return values;
  }
}
