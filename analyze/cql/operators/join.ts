import { Cursor } from '../compiler/cursor.js';
import { anyNull, readerAt, type Kernel, type RowReader } from '../compiler/kernel.js';
import type { JoinType } from '../language/ast.js';
import { costOf, HASH_FIELDS, keysExtent } from '../planner/extent.js';
import { ARRIVAL, describe, describeAll, substituteAll, type Term } from '../planner/term.js';
import { Chains } from '../runtime/chains.js';
import { Keyed, namedFields, valueFields } from '../runtime/records.js';
import type { MemoryPart } from '../types.js';
import { CompiledOperator, type Input, type Setting, type View } from './operator.js';

/** The terms here read the left view's terms and then the right's, as one row. */
export interface JoinSpec {
  readonly type: JoinType;
  /** Both views begin with this many terms, which must be equal. */
  readonly keyCount: number;
  readonly on: readonly Term[];
  /** Applied after the NULLs of an outer join are filled in. */
  readonly where: readonly Term[];
  readonly terms: readonly Term[];
  /** The left rows last for one instant, so they only look the right ones up, and are not kept. */
  readonly isLookup: boolean;
}

interface Side {
  /** Distinct rows; after their columns come the number of copies and the number of partners. */
  readonly rows: Keyed;
  readonly chains: Chains;
  readonly isOuter: boolean;
}

const SIDE_NAMES = ['left', 'right'];
const NULLS: RowReader = () => 'NaN';

/** A symmetric hash join: each change of one side meets what the other side holds. */
export class Join extends CompiledOperator {
  private readonly keys: Keyed;
  private readonly sides: readonly Side[];

  constructor(
    setting: Setting,
    views: readonly [View, View],
    private readonly spec: JoinSpec,
  ) {
    super(setting, views, spec.terms.length);
    const keyFields = valueFields('key ', views[1].terms.slice(0, spec.keyCount));
    this.keys = this.keep('keys', new Keyed([...keyFields, ...Chains.keyFields(...SIDE_NAMES)], spec.keyCount));
    this.sides = SIDE_NAMES.map((name, index) => {
      const { terms } = views[index]!;
      const fields = [
        ...valueFields('column ', terms),
        ...namedFields('copies', 'partners'),
        ...Chains.memberFields(name),
      ];
      const rows = this.keep(name, new Keyed(fields, terms.length));
      return { rows, chains: new Chains(name, rows, this.keys), isOuter: spec.type === name || spec.type === 'full' };
    });
  }

  describe(): string {
    const { type, keyCount, on, where, isLookup } = this.spec;
    const [left, right] = this.inputs.map(({ terms }) => terms.slice(0, keyCount).map((term) => describe(term)));
    const conditions = [
      ...left!.map((key, index) => `left.${key} = right.${right![index]}`),
      ...on.map((term) => describe(term)),
    ];
    const method = isLookup ? 'Lookup' : keyCount > 0 ? 'Hash' : 'Nested-loop';
    const filter = where.length > 0 ? `, then where ${describeAll(where, ' AND ')}` : '';
    return `${method} ${type} join${conditions.length > 0 ? ` on ${conditions.join(' AND ')}` : ''}${filter}`;
  }

  /** A lookup keeps nothing of its left rows, so only what it works out from them counts. */
  override termsOf(input: Input): readonly Term[] {
    const { isLookup, keyCount, on, where, terms } = this.spec;
    if (!isLookup || input !== this.inputs[0]) return input.terms;
    // Any term that is neither a field nor a constant can stand for the right side's.
    const row = [...input.terms, ...this.inputs[1]!.terms.map(({ type }) => ({ ...ARRIVAL, type }))];
    return [...input.terms.slice(0, keyCount), ...substituteAll([...on, ...where, ...terms], row)];
  }

  override memory(): MemoryPart[] {
    return this.inputs.slice(this.spec.isLookup ? 1 : 0).map(({ terms, extent }) => {
      const fields = terms.length + 5 + this.keys.width + 2 * HASH_FIELDS;
      return costOf(extent.growth === 'unbounded' ? keysExtent(terms, extent) : extent, fields);
    });
  }

  protected write(kernel: Kernel): void {
    const [left, right] = this.inputs.map((input) => new Cursor(kernel, input)) as [Cursor, Cursor];
    kernel.line('let steps = 0;');
    // At one instant the right side goes first, so that a lookup sees a table's change.
    kernel.block(`while (${left.hasRow} || ${right.hasRow})`, () => {
      right.forEach(kernel.define(left.time), () => this.writeChange(kernel, 1, right));
      left.forEach(kernel.define(`${right.time} - 1`), () => this.writeChange(kernel, 0, left));
    });
  }

  private writeChange(kernel: Kernel, index: number, cursor: Cursor): void {
    const { spec, keys } = this;
    const side = this.sides[index]!;
    const { terms } = this.inputs[index]!;
    const isKept = index === 1 || !spec.isLookup;
    kernel.line(`const time = ${cursor.row(0)}, sign = ${isKept ? cursor.sign : 1};`);
    const key = kernel.values(terms.slice(0, spec.keyCount), cursor.row);
    if (!side.isOuter) kernel.line(`if (${anyNull(key)}) continue;`);
    const found = kernel.find(keys, key);
    const own: RowReader = (field) => kernel.value(terms[field]!, cursor.row);

    kernel.line('let partners = 0;');
    if (index === 0 || !spec.isLookup) {
      kernel.block(`if (${found} >= 0 && !(${anyNull(key)}))`, () => this.writeProbe(kernel, index, own, found));
      if (side.isOuter)
        kernel.block('if (partners === 0)', () => this.writeResult(kernel, this.pair(index, own, NULLS), 'sign'));
    }
    if (!isKept) return;

    const values = kernel.values(terms, cursor.row);
    const row = kernel.find(side.rows, values);
    kernel.block(`if (${row} < 0)`, () => {
      kernel.block(`if (${found} < 0)`, () => kernel.insert(keys, key, found));
      kernel.insert(side.rows, values, row);
      kernel.line(`${kernel.slot(side.chains)}.link(${row}, ${found});`);
    });
    const counts = readerAt(
      kernel.define(`${kernel.slot(side.rows)}.data`),
      `${row} * ${side.rows.width} + ${terms.length}`,
    );
    kernel.line(`${counts(1)} = partners;`);
    kernel.block(`if ((${counts(0)} += sign) === 0)`, () =>
      kernel.line(`${kernel.slot(side.chains)}.unlink(${row}); ${kernel.slot(side.rows)}.release(${row});`),
    );
  }

  private writeProbe(kernel: Kernel, index: number, own: RowReader, key: string): void {
    const { rows, chains, isOuter } = this.sides[1 - index]!;
    const data = kernel.define(`${kernel.slot(rows)}.data`);
    const head = `${kernel.slot(this.keys)}.data[${key} * ${this.keys.width} + ${chains.headAt}]`;
    kernel.block(`for (let link = ${head} | 0; link !== 0; )`, () => {
      const other = readerAt(data, kernel.define(`(link - 1) * ${rows.width}`));
      kernel.line(`link = ${other(chains.nextAt)} | 0;`);
      kernel.line(`if ((++steps & 0xffff) === 0) { steps = 0; ${kernel.slot(this)}.checkDeadline(); }`);
      const pair = this.pair(index, own, other);
      kernel.require(this.spec.on, pair, 'continue;');
      const copies = kernel.define(other(rows.keyCount));
      kernel.line(`partners += ${copies};`);
      this.writeResult(kernel, pair, 'sign', copies);
      if (!isOuter) return;
      // The other row stands alone until its first partner comes, and again once its last has gone.
      const partners = other(rows.keyCount + 1);
      kernel.block(`if ((${partners} += sign) === (sign > 0 ? 1 : 0))`, () =>
        this.writeResult(kernel, this.pair(index, NULLS, other), '-sign', copies),
      );
    });
  }

  private pair(index: number, own: RowReader, other: RowReader): RowReader {
    const [left, right] = index === 0 ? [own, other] : [other, own];
    const leftCount = this.inputs[0]!.terms.length;
    return (field) => (field < leftCount ? left(field) : right(field - leftCount));
  }

  private writeResult(kernel: Kernel, pair: RowReader, sign: string, copies = '1'): void {
    kernel.escapable((leave) => {
      kernel.require(this.spec.where, pair, leave);
      const values = kernel.values(this.spec.terms, pair);
      kernel.block(`for (let copy = 0; copy < ${copies}; copy++)`, () =>
        kernel.emit(kernel.slot(this.output.rows), 'time', sign, values),
      );
    });
  }
}
