import { isText, type Column, type Row } from '../batch.js';
import type { Kernel } from '../compiler/kernel.js';
import { MAX_TIME } from '../language/quantities.js';
import { SIGN, TIME } from '../runtime/rows.js';
import type { ColumnDoor } from './column-door.js';
import { checkRow } from './values.js';

/** What writing some rows found. */
export interface Written {
  count: number;
  areInOrder: boolean;
  newest: number;
  readonly late: number[];
}

/** Copies the caller's rows or columns into `data` from `at` on, less those at or before `closed`. */
export type Writer<Given> = (
  given: Given,
  length: number,
  data: Float64Array,
  at: number,
  closed: number,
  written: Written,
) => void;

export const WRITER_PARAMETERS = 'given, length, data, start, closed, written';

/** `valueOf` gives the code for a door's value in row `i`. */
function writeLoop(
  kernel: Kernel,
  doors: readonly ColumnDoor[],
  valueOf: (door: ColumnDoor, index: number) => string,
  begin = '',
): void {
  kernel.line('const last = +closed; let at = start | 0, newest = -Infinity, areInOrder = true;');
  kernel.block('for (let i = 0; i < length; i++)', () => {
    kernel.line(begin);
    const timeIndex = doors.findIndex(({ place }) => place === TIME);
    kernel.line(`const time = ${valueOf(doors[timeIndex]!, timeIndex)};`);
    kernel.line('if (time <= last) { written.late.push(i); continue; }');
    kernel.line('if (time < newest) areInOrder = false; else newest = time;');
    kernel.line(`data[at + ${TIME}] = time; data[at + ${SIGN}] = 1;`);
    doors.forEach(
      (door, index) => index !== timeIndex && kernel.line(`data[at + ${door.place}] = ${valueOf(door, index)};`),
    );
    kernel.line(`at = (at + ${doors.length + 1}) | 0;`);
  });
  kernel.line(
    'written.count = length - written.late.length; written.newest = newest; written.areInOrder = areInOrder;',
  );
}

/** Code for a number that should suit the door's type. */
function checked(kernel: Kernel, door: ColumnDoor, value: string): string {
  const [test, result] = {
    double: ['true', value],
    integer: [`Number.isSafeInteger(${value})`, value],
    boolean: [`(${value} === 0 || ${value} === 1)`, value],
    timestamp: [`Math.abs(${value}) <= ${MAX_TIME}`, `Math.floor(${value})`],
    text: ['false', value],
  }[door.column.type];
  return `${test} ? ${result} : +${kernel.slot(door)}.encode(${value}, i)`;
}

/** The body of a `Writer` of row objects, whose columns are the given properties. */
export function writeRowWriter(
  kernel: Kernel,
  doors: readonly ColumnDoor[],
  properties: readonly string[],
  stream: string,
): void {
  const dictionary = kernel.slot(kernel.dictionary);
  const guesses = doors.map((door) =>
    door.column.type === 'text' && door.use !== 'unread'
      ? { successors: kernel.define(`${kernel.slot(door)}.successorsFor(length)`), previous: kernel.variable('0') }
      : undefined,
  );
  const valueOf = (door: ColumnDoor, index: number): string => {
    const value = kernel.define(`row[${kernel.slot(properties[index])}]`);
    const isNull = door.place === TIME ? 'false' : `${value} === null || ${value} === undefined`;
    const other = `${isNull} ? NaN : +${kernel.slot(door)}.encode(${value}, i)`;
    const { type } = door.column;
    if (type === 'boolean') return `typeof ${value} === 'boolean' ? +${value} : ${other}`;
    if (type !== 'text') return `typeof ${value} === 'number' ? (${checked(kernel, door, value)}) : ${other}`;
    if (door.use === 'unread') return `typeof ${value} === 'string' ? ${dictionary}.looseCode(${value}) : ${other}`;
    const { successors, previous } = guesses[index]!;
    kernel.block(`if (typeof ${value} === 'string')`, () => {
      const isGuided = kernel.define(`${previous} < ${successors}.length`);
      const guess = kernel.variable(`${isGuided} ? ${successors}[${previous}] - 1 : -1`);
      kernel.block(`if (${guess} < 0 || ${kernel.slot(kernel.dictionary.texts)}[${guess}] !== ${value})`, () => {
        kernel.line(`${guess} = ${dictionary}.code(${value}) | 0;`);
        kernel.line(`if (${isGuided}) { ${successors}[${previous}] = ${guess} + 1; ${kernel.slot(door)}.misses++; }`);
      });
      kernel.line(`${previous} = ${guess};`);
    });
    return `typeof ${value} === 'string' ? ${previous} : ${other}`;
  };
  const begin = `const row = given[i]; if (row === null || row === undefined) ${kernel.slot(checkRow)}(${kernel.slot(stream)}, row, i);`;
  writeLoop(kernel, doors, valueOf, begin);
}

/** The body of a `Writer` of batches that have the columns which `example` has. */
export function writeBatchWriter(
  kernel: Kernel,
  doors: readonly ColumnDoor[],
  example: readonly (Column | undefined)[],
): void {
  const readers = doors.map((door, index): (() => string) => {
    const self = kernel.slot(door);
    if (example[index] === undefined) return () => (door.place === TIME ? `${self}.encode(undefined, i)` : 'NaN');
    const column = kernel.define(`given[${index}]`);
    if (!isText(example[index])) return () => checked(kernel, door, kernel.define(`${column}[i]`));
    const [codes, texts] = [kernel.define(`${column}.codes`), kernel.define(`${column}.dictionary`)];
    const known = kernel.define(`${self}.translationOf(${texts})`);
    return () => {
      const code = kernel.define(`${codes}[i]`);
      const translated = `+${self}.translate(${texts}, ${code}, ${known}, i, length)`;
      return `${code} < 0 ? NaN : ${code} < ${known}.length && ${known}[${code}] !== 0 ? ${known}[${code}] - 1 : ${translated}`;
    };
  });
  writeLoop(kernel, doors, (_, index) => readers[index]!());
}

export type RowWriter = Writer<readonly Row[]>;
export type BatchWriter = Writer<readonly (Column | undefined)[]>;
