import { costOf, HASH_FIELDS, keysExtent } from '../planner/extent.js';
import { Bag, asLeft, type Multiplicity } from '../runtime/bag.js';
import { sameValues } from '../runtime/records.js';
import { FIRST_COLUMN, SIGN, type Rows } from '../runtime/rows.js';
import type { MemoryPart } from '../types.js';
import { SimpleOperator, type Port, type Setting, type View } from './operator.js';

const MULTIPLICITIES = {
  Hold: asLeft,
  Distinct: (left, right) => Math.min(1, left + right),
  Except: (left, right) => (left > 0 && right === 0 ? 1 : 0),
  'Except all': (left, right) => Math.max(0, left - right),
  Intersect: (left, right) => Math.min(1, left, right),
  'Intersect all': (left, right) => Math.min(left, right),
} satisfies Record<string, Multiplicity>;

export type TallyKind = keyof typeof MULTIPLICITIES;

/** Counts the rows of one instant into a bag, from row `first` on. Returns the first row after them. */
export function countInstant(bag: Bag, side: number, rows: Rows, first: number, time: number): number {
  const { data, width } = rows;
  let row = first;
  for (; rows.timeAt(row) <= time; row++) {
    const at = row * width;
    // An update that changed no column here cancels out, and needs no hashing.
    const cancels =
      data[at + SIGN]! < 0 &&
      rows.timeAt(row + 1) <= time &&
      data[at + width + SIGN]! > 0 &&
      sameValues(data, at + FIRST_COLUMN, data, at + width + FIRST_COLUMN, width - FIRST_COLUMN);
    if (cancels) row++;
    else bag.count(data, at + FIRST_COLUMN, side, data[at + SIGN]!);
  }
  return row;
}

export const bagCost = (bag: Bag, { terms, extent }: View): MemoryPart =>
  costOf(keysExtent(terms, extent), bag.width + HASH_FIELDS);

/** Counts the copies of each row in one or two relations: DISTINCT, the set operations, and named relations. */
export class Tally extends SimpleOperator {
  private readonly bag: Bag;

  constructor(
    setting: Setting,
    views: readonly View[],
    private readonly kind: TallyKind,
  ) {
    super(setting, views, views[0]!.terms.length);
    this.bag = this.keep('rows', new Bag(views[0]!.terms, MULTIPLICITIES[kind]));
  }

  run(): void {
    const left = this.inputs[0]!.rows;
    const right = this.inputs[1]?.rows;
    for (let i = 0, j = 0, time; (time = Math.min(left.timeAt(i), right?.timeAt(j) ?? Infinity)) < Infinity;) {
      i = countInstant(this.bag, 0, left, i, time);
      if (right) j = countInstant(this.bag, 1, right, j, time);
      this.bag.settle(time, this.output.rows);
    }
  }

  override snapshot(_port: Port, time: number, rows: Rows): void {
    this.bag.writeShown(time, rows);
  }

  describe(): string {
    return this.kind;
  }

  override memory(): MemoryPart[] {
    return this.inputs.map((input) => bagCost(this.bag, input));
  }
}
