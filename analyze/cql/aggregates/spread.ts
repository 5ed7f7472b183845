import { namedFields } from '../runtime/records.js';
import { accumulator, type Accumulator } from './accumulator.js';
import type { AccumulatorCode } from './emit-accumulator.js';

/** The values that a group's window holds for a term, of which `count` are not NULL. */
export type WindowValues = (slot: number, count: number) => number[];

/** Rounding is let grow to about this many units in the last place, plus 16 for each row. */
const WEAR_LIMIT = 4096;

/** Starts the sums again around the value nearest the mean, and returns n·Σd² − (Σd)². */
function recentre(data: Float64Array, at: number, values: readonly number[]): number {
  let [mean, centre, sum, squares] = [0, values[0] ?? 0, 0, 0];
  for (const value of values) mean += value / values.length;
  for (const value of values) if (Math.abs(value - mean) < Math.abs(centre - mean)) centre = value;
  for (const value of values) {
    sum += value - centre;
    squares += (value - centre) * (value - centre);
  }
  data.set([centre, sum, squares, 0], at);
  return values.length * squares - sum * sum;
}

/**
 * n·Σx² − (Σx)² from plain sums around a centre, at a fraction of the cost of exact ones. It tracks how much
 * rounding the sums may have gathered, and works them out afresh from the window before that could matter.
 * Its last digits depend on history, so it may decide a HAVING but is never shown.
 */
export function spreadCode({ key, args }: Accumulator, valuesOf: WindowValues): AccumulatorCode {
  const [centre, sum, squares, wear] = [key, `${key} sum`, `${key} squares`, `${key} wear`];
  const count = accumulator({ kind: 'count', args }).key;
  const afresh = (data: Float64Array, at: number, slot: number, n: number): number =>
    recentre(data, at, valuesOf(slot, n));
  return {
    fields: namedFields(centre, sum, squares, wear),
    update: (kernel, group, [x], sign) =>
      kernel.block(`if (${x} === ${x})`, () => {
        const [d, operator] = [kernel.define(`${x} - ${group.field(centre)}`), sign > 0 ? '+=' : '-='];
        kernel.line(`${group.field(sum)} ${operator} ${d};`);
        const total = kernel.define(`${group.field(squares)} ${operator} ${d} * ${d}`);
        // A removal leaves less than there was, and so rounds by no more than has been counted.
        if (sign > 0) kernel.line(`${group.field(wear)} += ${total};`);
      }),
    replace(kernel, group, [old], [x]) {
      const middle = kernel.define(group.field(centre));
      const [leaving, entering] = [kernel.define(`${old} - ${middle}`), kernel.define(`${x} - ${middle}`)];
      kernel.line(`${group.field(sum)} += ${entering} - ${leaving};`);
      kernel.line(
        `${group.field(wear)} += ${group.field(squares)} += ${entering} * ${entering} - ${leaving} * ${leaving};`,
      );
    },
    read(kernel, group) {
      const [n, total] = [kernel.define(group.field(count)), kernel.define(group.field(sum))];
      const spread = kernel.define(`${n} * ${group.field(squares)} - ${total} * ${total}`);
      const isFresh = `${n} * ${group.field(wear)} < ${spread} * (${WEAR_LIMIT} + 16 * ${n}) || ${group.field(wear)} === 0 && ${spread} === 0`;
      return `${isFresh} ? ${spread} : +${kernel.slot(afresh)}(${group.data}, ${group.offset(centre)}, ${group.slot}, ${n})`;
    },
  };
}
