import { emitProductError, emitSumError } from '../compiler/emit-exact.js';
import { anyNull, type Kernel } from '../compiler/kernel.js';
import type { Operator } from '../operators/operator.js';
import { namedFields } from '../runtime/records.js';
import type { Field } from '../runtime/rows.js';
import type { Accumulator, Retraction } from './accumulator.js';
import { Copies, type ValueHolder } from './held.js';
import { Increase, Listed, Oldest, SlidingExtreme } from './queued.js';
import { Replayed } from './replayed.js';
import { Sorted } from './sorted.js';
import { WideSums } from './wide-sums.js';

/** Generated code's view of one group's record. */
export interface Group {
  readonly slot: string;
  readonly data: string;
  /** Code for a field's index in `data`. */
  offset(name: string): string;
  /** Code for the field itself. */
  field(name: string): string;
}

export interface AccumulatorCode {
  readonly fields: readonly Field[];
  /** Doubles kept for each row of the group, outside the record. */
  readonly perRow?: number;
  /** Whether that is for each distinct value only. */
  readonly isPerValue?: boolean;
  /** State outside the record, which is cleared with the group. */
  readonly held?: readonly { clear(slot: number): void }[];
  /** Runs on a record of zeros. */
  init?(kernel: Kernel, group: Group): void;
  update(kernel: Kernel, group: Group, values: readonly string[], sign: 1 | -1): void;
  /** A quicker way to take one row out and put one in, when neither has a NULL. */
  replace?(kernel: Kernel, group: Group, old: readonly string[], values: readonly string[]): void;
  read(kernel: Kernel, group: Group, part: number): string;
}

/** The field that counts a group's rows. */
export const ROWS = 'rows';

function countCode({ key, args }: Accumulator): AccumulatorCode {
  if (args.length === 0) return { fields: [], update: () => {}, read: (_, group) => group.field(ROWS) };
  return {
    fields: namedFields(key),
    replace: () => {},
    update: (kernel, group, [x], sign) => kernel.line(`if (${x} === ${x}) ${group.field(key)} += ${sign};`),
    read: (_, group) => group.field(key),
  };
}

function sumCode(name: string, owner: Operator): AccumulatorCode {
  const wide = owner.keep(name, new WideSums());
  const low = `${name} low`;
  const change = (kernel: Kernel, group: Group, changes: readonly (readonly [value: string, sign: number])[]): void => {
    let [high, rest] = [kernel.define(group.field(name)), kernel.define(group.field(low))];
    const checks = changes.map(([value, sign]) => {
      const x = sign > 0 ? value : kernel.define(`-${value}`);
      const [before, sum] = [rest, kernel.define(`${high} + ${x}`)];
      const error = emitSumError(kernel, high, x, sum);
      [high, rest] = [sum, kernel.define(`${before} + ${error}`)];
      // Both differences come out right only if that last addition lost nothing, and nothing is NaN or infinite.
      return `${rest} - ${before} === ${error} && ${rest} - ${error} === ${before}`;
    });
    kernel.line(`if (${checks.join(' && ')}) { ${group.field(name)} = ${high}; ${group.field(low)} = ${rest}; }`);
    kernel.block('else', () => {
      for (const [x, sign] of changes)
        kernel.line(
          `if (${x} === ${x}) ${kernel.slot(wide)}.change(${group.data}, ${group.offset(name)}, ${group.slot}, ${x}, ${sign});`,
        );
    });
  };
  return {
    fields: namedFields(name, low),
    update: (kernel, group, values, sign) =>
      change(
        kernel,
        group,
        values.map((value) => [value, sign]),
      ),
    replace: (kernel, group, [old], [value]) =>
      change(kernel, group, [
        [old!, -1],
        [value!, 1],
      ]),
    read(kernel, group, part) {
      const [high, rest] = [kernel.define(group.field(name)), kernel.define(group.field(low))];
      const sum = kernel.define(`${high} + ${rest}`);
      if (part === 0) return `${rest} === ${rest} ? ${sum} : ${high}`;
      return `${rest} === ${rest} ? ${emitSumError(kernel, high, rest, sum)} : +${kernel.slot(wide)}.rest(${group.slot})`;
    },
  };
}

function productsCode({ key }: Accumulator, owner: Operator): AccumulatorCode {
  const [products, errors] = [sumCode(key, owner), sumCode(`${key} errors`, owner)];
  const multiply = (kernel: Kernel, [x, y]: readonly string[]): [string, string] => {
    const product = kernel.define(`${x} * ${y}`);
    return [product, emitProductError(kernel, x!, y!, product)];
  };
  return {
    fields: [...products.fields, ...errors.fields],
    update: (kernel, group, values, sign) =>
      multiply(kernel, values).forEach((part, index) => [products, errors][index]!.update(kernel, group, [part], sign)),
    replace(kernel, group, old, values) {
      const leaving = multiply(kernel, old);
      multiply(kernel, values).forEach((part, index) =>
        [products, errors][index]!.replace!(kernel, group, [leaving[index]!], [part]),
      );
    },
    read: (kernel, group, part) => (part < 2 ? products : errors).read(kernel, group, part % 2),
  };
}

/** One value, which a new one replaces when `isReplaced` says so. */
function bestCode({ key, args }: Accumulator, isReplaced: (best: string, x: string) => string): AccumulatorCode {
  const count = `${key} count`;
  return {
    fields: [{ name: key, isText: args[0]!.type === 'text' }, { name: count }],
    update: (kernel, group, [x], sign) =>
      kernel.block(`if (${x} === ${x})`, () => {
        const best = group.field(key);
        if (sign > 0) kernel.line(`if (${group.field(count)} === 0 || ${isReplaced(best, x!)}) ${best} = ${x};`);
        kernel.line(`${group.field(count)} += ${sign};`);
      }),
    read: (_, group) => `${group.field(count)} > 0 ? ${group.field(key)} : NaN`,
  };
}

function holderCode({ key }: Accumulator, owner: Operator, holder: ValueHolder, perRow: number): AccumulatorCode {
  owner.keep(key, holder);
  return {
    fields: [],
    perRow,
    held: [holder],
    update(kernel, group, values, sign) {
      const method = `${kernel.slot(holder)}.${sign > 0 ? 'add' : 'remove'}`;
      kernel.line(`if (!(${anyNull(values)})) ${method}(${group.slot}, ${values[0]}, ${values.at(-1)});`);
    },
    read: (kernel, group, part) => `+${kernel.slot(holder)}.result(${group.slot}, ${kernel.slot(part)})`,
  };
}

function customCode({ key, custom, order }: Accumulator, owner: Operator, retraction: Retraction): AccumulatorCode {
  const { definition } = custom!;
  const { arity, size } = definition;
  const whenTaken = (kernel: Kernel, values: readonly string[], code: string): void => {
    const isNull = definition.takesNulls ? 'false' : anyNull(values.slice(0, arity));
    kernel.line(`if (${values[arity]} === 1 && !(${isNull})) ${code};`);
  };
  if ((retraction !== 'none' || order) && !definition.remove) {
    const log = owner.keep(key, new Replayed(definition));
    return {
      fields: [],
      perRow: arity + 7,
      held: [log],
      update(kernel, group, values, sign) {
        const args = [group.slot, ...values.toSpliced(arity, 1)];
        whenTaken(kernel, values, `${kernel.slot(log)}.${sign > 0 ? 'add' : 'remove'}(${args.join(', ')})`);
      },
      read: (kernel, group, part) => `+(${kernel.slot(log)}.result(${group.slot}, ${part}) ?? NaN)`,
    };
  }
  const invoke = (kernel: Kernel, group: Group, method: string, ...args: unknown[]): string =>
    `${kernel.slot(definition)}.${method}(${[group.data, group.offset(`${key} 0`), ...args].join(', ')})`;
  return {
    fields: Array.from({ length: size }, (_, index) => ({ name: `${key} ${index}` })),
    init: (kernel, group) => definition.init && kernel.line(`${invoke(kernel, group, 'init')};`),
    update: (kernel, group, values, sign) =>
      whenTaken(kernel, values, invoke(kernel, group, sign > 0 ? 'add' : 'remove', ...values.slice(0, arity))),
    read: (kernel, group, part) => `+(${invoke(kernel, group, 'result', part)} ?? NaN)`,
  };
}

function distinctCode(given: Accumulator, owner: Operator, retraction: Retraction): AccumulatorCode {
  const copies = owner.keep(`${given.key} copies`, new Copies(given.args[0]!.type === 'text'));
  const inner = accumulatorCode({ ...given, distinct: false }, owner, retraction === 'none' ? 'none' : 'any');
  return {
    ...inner,
    replace: undefined,
    perRow: 5 + (inner.perRow ?? 0),
    isPerValue: true,
    held: [copies, ...(inner.held ?? [])],
    update(kernel, group, values, sign) {
      const [x] = values;
      const isChange = `${x} === ${x} && ${kernel.slot(copies)}.change(${group.slot}, ${x}, ${sign})`;
      kernel.block(`if (${isChange})`, () => inner.update(kernel, group, values, sign));
    },
  };
}

/** Chooses the cheapest state that is right for the way in which rows leave. */
export function accumulatorCode(given: Accumulator, owner: Operator, retraction: Retraction): AccumulatorCode {
  const { kind, key, args, order } = given;
  if (given.distinct) return distinctCode(given, owner, retraction);
  if (kind === 'count') return countCode(given);
  if (kind === 'sum') return sumCode(key, owner);
  if (kind === 'products') return productsCode(given, owner);
  if (kind === 'spread') throw new Error('A spread needs the window of its rows.');
  if (kind === 'custom') return customCode(given, owner, retraction);

  const isText = args[0]!.type === 'text';
  const losesRows = retraction !== 'none';
  if (retraction !== 'any' && !order) {
    if ((kind === 'min' || kind === 'max') && !isText)
      return losesRows
        ? holderCode(given, owner, new SlidingExtreme(kind === 'min' ? 1 : -1), 1)
        : bestCode(given, (best, x) => `${x} ${kind === 'min' ? '<' : '>'} ${best}`);
    if (kind === 'first')
      return losesRows ? holderCode(given, owner, new Oldest(isText), 1) : bestCode(given, () => 'false');
    if (kind === 'array') return holderCode(given, owner, new Listed(owner.dictionary), 1);
    if (kind === 'last') return bestCode(given, () => 'true');
    if (kind === 'increase') return holderCode(given, owner, new Increase(losesRows), losesRows ? 1 : 0);
  }
  const result = kind === 'min' ? 'first' : kind === 'max' ? 'last' : kind;
  const keepsOne = !losesRows && (result === 'first' || result === 'last');
  const options = { result, keepsOne, isValueText: isText, isKeyText: order ? order.term.type === 'text' : isText };
  return holderCode(given, owner, new Sorted(options, owner.dictionary), keepsOne ? 0 : 2);
}
