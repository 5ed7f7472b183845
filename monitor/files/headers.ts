import { formatNames } from '../../knowledge/model/format.js';
import { quote, RowFault } from './faults.js';
import type { MappedColumn } from './mappings.js';
import { unitFactor } from './numbers.js';

export const simplified = (header: string): string =>
  header
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');

/** `Memory (MB)`, `memory [MB]` and `memory_mb` are each a name and a unit. */
function splitHeader(header: string): { name: string; unit: string; bracketed: boolean } {
  const bracketed = /^(.+)[[(]([^[(]+)[\])]$/.exec(header.trim());
  const [, name = header, unit = ''] = bracketed ?? /^(.+)[ _]([^ _]+)$/.exec(header.trim()) ?? [];
  return { name, unit: unit.trim(), bracketed: bracketed !== null };
}

/** `latency_min` is the least latency, not one in minutes. */
const factorOf = (unit: string, column: MappedColumn): number | undefined =>
  /^min$/i.test(unit) ? undefined : unitFactor(unit, column.unit);

const misfitsByColumn = new WeakMap<MappedColumn, Map<string, number>>();
const MAX_REMEMBERED = 2000;

/** How well a header names a column: 0 is best, and Infinity is not at all. */
export function misfit(header: string, column: MappedColumn): number {
  if (header.length > 500) return Infinity;
  const known = misfitsByColumn.getOrInsertComputed(column, () => new Map());
  if (known.size > MAX_REMEMBERED) known.clear();
  return known.getOrInsertComputed(header, () => judge(header, column));
}

function judge(header: string, column: MappedColumn): number {
  if (column.constant !== undefined || column.header === '*') return Infinity;
  const names = column.header === undefined ? [column.name, ...(column.aliases ?? [])] : [column.header];
  if (header.trim() === names[0]) return 0;
  if (header.trim().toLowerCase() === names[0]!.toLowerCase()) return 1;
  // "Memory %" is not memory in bytes, though it simplifies to the same.
  if (header.includes('%') && column.unit !== undefined && column.unit !== 'percent') return Infinity;
  const { name, unit, bracketed } = splitHeader(header);
  const unitFits =
    column.type === 'time'
      ? /^(s|ms|us|ns|utc)$/i.test(unit)
      : column.unit
        ? factorOf(unit, column) !== undefined
        : bracketed && column.measured;
  const rank = names.findIndex(
    (wanted) => simplified(wanted) === simplified(header) || (unitFits && simplified(wanted) === simplified(name)),
  );
  return rank < 0 || simplified(header) === '' ? Infinity : 2 + rank;
}

export type Units = Pick<MappedColumn, 'factor' | 'epoch'>;

/** What `--column` says that a column is in, or else what its header says. */
export function unitsOf(header: string, column: MappedColumn): Units {
  const { unit } = splitHeader(header);
  return {
    factor: column.factor ?? factorOf(unit, column),
    epoch: column.epoch ?? (['s', 'ms', 'us', 'ns'] as const).find((epoch) => epoch === unit.toLowerCase()),
  };
}

/** The index of each column's header, or -1. A header serves the column that it names best. */
export function matchHeaders(headers: readonly string[], columns: readonly MappedColumn[]): number[] {
  const misfits = columns.map((column) => headers.map((header) => misfit(header, column)));
  return columns.map((column, index) => {
    const own = misfits[index]!.map((misfit, field) =>
      column.header === undefined && misfits.some((other) => other[field]! < misfit) ? Infinity : misfit,
    );
    const best = Math.min(...own);
    if (best === Infinity) return -1;
    const [first, last] = [own.indexOf(best), own.lastIndexOf(best)];
    if (first === last) return first;
    const both = `${quote(headers[first]!)} and ${quote(headers[last]!)}`;
    throw new RowFault(
      `both ${both} could be ${column.name}; rename one, or choose with --column ${column.name}=HEADER`,
    );
  });
}

export const isNeeded = (column: MappedColumn): boolean =>
  column.constant === undefined &&
  column.header !== '*' &&
  Boolean(column.required || column.filled || column.header !== undefined);

export const isMeasure = (column: MappedColumn): boolean => column.type === 'number' && column.measured === true;

export function missingColumn(column: MappedColumn, headers: readonly string[]): RowFault {
  const found = formatNames(headers.filter(Boolean).map(quote), 12);
  const constant = column.type === 'text' ? `, or give every row one value with --column ${column.name}:=VALUE` : '';
  return new RowFault(
    `there is no column "${column.header ?? column.name}" among ${found}; name it with --column ${column.name}=HEADER${constant}`,
  );
}
