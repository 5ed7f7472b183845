import type { Cursor } from '../compiler/cursor.js';
import { readerAt, type Kernel } from '../compiler/kernel.js';
import { nextDaily } from '../functions/time.js';
import type { WindowShape } from '../language/ast.js';
import type { Operator } from '../operators/operator.js';
import { Deadlines } from '../runtime/deadlines.js';
import { namedFields } from '../runtime/records.js';
import { Queue, type Field } from '../runtime/rows.js';
import type { Accumulator } from './accumulator.js';
import type { Group } from './emit-accumulator.js';
import type { Groups } from './groups.js';
import { Rings } from './rings.js';

/** Code for a window that an aggregation runs inside its own loop. `time` is the instant, `data` the groups' array. */
export interface FusedWindow {
  /** Declares what the other parts use; it runs again whenever the table of groups has grown. */
  open?(kernel: Kernel, cursor: Cursor): void;
  close?(kernel: Kernel): void;
  /** Code for the next instant at which a row leaves by itself. */
  due?(kernel: Kernel): string;
  expire?(kernel: Kernel): void;
  admit(kernel: Kernel, group: Group, values: readonly string[], cursor: Cursor): void;
}

/** Not zero while a partition holds rows, even rows that count for nothing. */
export const SEEN = 'seen';
const IDLE_AT = 'idle at';

/** The number of a group's newest row, among all that a queue has had. */
const NEWEST = 'newest';

const needsRows = (accumulators: readonly Accumulator[]): boolean => accumulators.some(({ kind }) => kind === 'spread');

export function windowFields(
  shape: WindowShape | undefined,
  isPartitioned: boolean,
  accumulators: readonly Accumulator[],
): Field[] {
  if (shape?.kind !== 'rows' || !isPartitioned) return needsRows(accumulators) ? namedFields(NEWEST) : [];
  return shape.idle === undefined ? namedFields(SEEN) : namedFields(SEEN, IDLE_AT);
}

const inputFields = ({ inputs }: Groups): Field[] =>
  inputs.map(({ key, type }) => ({ name: key, isText: type === 'text' }));

/** One queue for all groups: each row with the instant at which it leaves, and its group. */
function queueWindow(owner: Operator, groups: Groups, limit: { range: number } | { rows: number }): FusedWindow {
  const isLinked = needsRows(groups.spec.accumulators);
  const links = isLinked ? namedFields('previous') : [];
  const queue = owner.keep('window', new Queue([...namedFields('leaves', 'group'), ...inputFields(groups), ...links]));
  const { width } = queue;
  groups.visitRows = (slot, visit) => {
    const offsetOf = (number: number): number => (number - queue.origin) * width;
    let at = offsetOf(groups.table.data[slot * groups.table.width + groups.offsetOf(NEWEST)]!);
    while (visit(queue.data, at + 2)) at = offsetOf(queue.data[at + width - 1]!);
  };
  const removeWhile = (kernel: Kernel, condition: string): void =>
    kernel.block(`for (; ${condition}; head += ${width})`, () => {
      const row = readerAt('queue', 'head');
      const values = groups.inputs.map((_, index) => kernel.define(row(2 + index)));
      groups.update(kernel, groups.at(kernel, 'data', kernel.define(`${row(1)} | 0`)), values, -1);
    });
  const byTime: Partial<FusedWindow> = {
    due: () => '(head < tail ? queue[head] : Infinity)',
    expire: (kernel) => removeWhile(kernel, 'head < tail && queue[head] <= time'),
  };
  return {
    ...('range' in limit ? byTime : {}),
    open(kernel, cursor) {
      const name = kernel.slot(queue);
      kernel.line(`${name}.reserve(${cursor.remaining}); let number = ${name}.origin + ${name}.length;`);
      kernel.line(`const queue = ${name}.data; let head = ${name}.head * ${width}, tail = ${name}.length * ${width};`);
    },
    close: (kernel) =>
      kernel.line(
        `${kernel.slot(queue)}.head = head / ${width} | 0; ${kernel.slot(queue)}.length = tail / ${width} | 0;`,
      ),
    admit(kernel, group, values) {
      kernel.assign('queue', 'tail', [
        'range' in limit ? `time + ${kernel.slot(limit.range)}` : '0',
        group.slot,
        ...values,
      ]);
      if (isLinked)
        kernel.line(`queue[tail + ${width - 1}] = ${group.field(NEWEST)}; ${group.field(NEWEST)} = number++;`);
      kernel.line(`tail += ${width};`);
      groups.update(kernel, group, values, 1);
      if ('rows' in limit) removeWhile(kernel, `tail - head > ${kernel.slot(limit.rows * width)}`);
    },
  };
}

/** The last rows of each group. SEEN counts up to `rows` as the ring fills, then cycles up to twice that. */
function ringWindow(owner: Operator, groups: Groups, rows: number): FusedWindow {
  const rings = owner.keep('window', new Rings(inputFields(groups), rows, groups.table));
  groups.visitRows = (slot, visit) => rings.visit(slot, visit);
  return {
    open: (kernel) => rings.open(kernel),
    admit(kernel, group, values) {
      const seen = kernel.define(`${group.field(SEEN)} | 0`);
      const at = kernel.define(rings.offset(group.slot, `(${seen} < ${rows} ? ${seen} : ${seen} - ${rows})`));
      kernel.line(`${group.field(SEEN)} = ${seen} === ${2 * rows - 1} ? ${rows} : ${seen} + 1;`);
      const oldest = values.map((_, index) => kernel.define(`rings[${at} + ${index}]`));
      kernel.assign('rings', at, values);
      kernel.block(`if (${seen} >= ${rows})`, () => groups.replace(kernel, group, oldest, values));
      kernel.block('else', () => groups.update(kernel, group, values, 1));
    },
  };
}

/** Empties a group once it has had no row for `idle`. A deadline is put off only when it comes due. */
function withIdle(inner: FusedWindow, owner: Operator, groups: Groups, idle: number): FusedWindow {
  const deadlines = owner.keep('deadlines', new Deadlines());
  return {
    ...inner,
    due: (kernel) => `${kernel.slot(deadlines)}.next`,
    expire: (kernel) =>
      kernel.block(`while (${kernel.slot(deadlines)}.next <= time)`, () => {
        const group = groups.at(kernel, 'data', kernel.define(`${kernel.slot(deadlines)}.take()`));
        const idleAt = group.field(IDLE_AT);
        kernel.line(`if (${idleAt} > time) { ${kernel.slot(deadlines)}.add(${idleAt}, ${group.slot}); continue; }`);
        kernel.line(`${group.field(SEEN)} = 0;`);
        groups.clear(kernel, group);
        groups.touch(kernel, group);
      }),
    admit(kernel, group, values, cursor) {
      const idleAt = kernel.define(`${group.field(IDLE_AT)} = time + ${kernel.slot(idle)}`);
      kernel.line(`if (${group.field(SEEN)} === 0) ${kernel.slot(deadlines)}.add(${idleAt}, ${group.slot});`);
      inner.admit(kernel, group, values, cursor);
    },
  };
}

function dailyWindow(owner: Operator, groups: Groups, minuteOfDay: number, zone: string): FusedWindow {
  owner.variables.landmark ??= Infinity;
  const landmark = (kernel: Kernel): string => `${kernel.slot(owner.variables)}.landmark`;
  const next = (time: number): number => nextDaily(time, minuteOfDay, zone);
  return {
    due: landmark,
    expire: (kernel) =>
      kernel.block(`if (${landmark(kernel)} <= time)`, () => {
        kernel.line(`${landmark(kernel)} = Infinity;`);
        groups.forEachGroup(kernel, 'data', (group) => {
          groups.clear(kernel, group);
          groups.touch(kernel, group);
        });
      }),
    admit(kernel, group, values) {
      kernel.line(`if (${landmark(kernel)} === Infinity) ${landmark(kernel)} = ${kernel.slot(next)}(time);`);
      groups.update(kernel, group, values, 1);
    },
  };
}

/** No window of its own: the input says which rows leave. */
function givenChanges(groups: Groups): FusedWindow {
  return {
    admit(kernel, group, values, cursor) {
      if (groups.spec.retraction === 'none') return groups.update(kernel, group, values, 1);
      kernel.block(`if (${cursor.sign} > 0)`, () => groups.update(kernel, group, values, 1));
      kernel.block('else', () => groups.update(kernel, group, values, -1));
    },
  };
}

export function fusedWindow(
  owner: Operator,
  groups: Groups,
  shape: WindowShape | undefined,
  isPartitioned: boolean,
): FusedWindow {
  if (shape === undefined || shape.kind === 'unbounded') return givenChanges(groups);
  if (shape.kind === 'since') return dailyWindow(owner, groups, shape.minuteOfDay, shape.zone);
  if (shape.kind === 'range' || !isPartitioned) return queueWindow(owner, groups, shape);
  const everyRow: FusedWindow = {
    admit(kernel, group, values) {
      kernel.line(`${group.field(SEEN)} = 1;`);
      groups.update(kernel, group, values, 1);
    },
  };
  const window = shape.rows === Infinity ? everyRow : ringWindow(owner, groups, shape.rows);
  return shape.idle === undefined ? window : withIdle(window, owner, groups, shape.idle);
}
