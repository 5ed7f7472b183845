import { stringify } from 'csv-stringify/sync';
import type { Format } from './options.js';

const textOf = (value: unknown): string => {
  if (value === undefined || value === null) return '';
  if (Array.isArray(value) && value.every((item) => typeof item !== 'object')) return value.join(', ');
  return typeof value === 'object' ? JSON.stringify(value) : String(value);
};

/** Control characters in users' text would otherwise drive the terminal. */
export const printable = (text: string): string =>
  text.replace(/\p{Cc}/gu, (character) =>
    JSON.stringify(character)
      .slice(1, -1)
      .replace(/\p{Cc}/u, '?'),
  );

export const printableLines = (text: string): string => text.split('\n').map(printable).join('\n');

const columnsOf = (rows: readonly object[]): string[] => [...new Set(rows.flatMap((row) => Object.keys(row)))];

export function formatTable(rows: readonly object[], columns: readonly string[] = columnsOf(rows)): string {
  const cellOf = (value: unknown): string =>
    printable(
      textOf(
        typeof value === 'number' && !Number.isInteger(value)
          ? Number(value.toPrecision(Math.max(6, value.toFixed().length)))
          : value,
      ),
    );
  const lines = [
    columns.map((name) => name.toUpperCase()),
    ...rows.map((row) => columns.map((name) => cellOf(Reflect.get(row, name)))),
  ];
  const widths = columns.map((_, index) => lines.reduce((widest, cells) => Math.max(widest, cells[index]!.length), 0));
  return lines
    .map(
      (cells) =>
        `${cells
          .map((cell, index) => cell.padEnd(widths[index]!))
          .join('  ')
          .trimEnd()}\n`,
    )
    .join('');
}

/** Text that a spreadsheet would run as a formula is escaped; numbers stay numbers. */
export function formatCsv(
  rows: readonly object[],
  columns: readonly string[] = columnsOf(rows),
  header = true,
): string {
  const cellOf = (value: unknown): unknown =>
    typeof value === 'number' ? value : textOf(value).replace(/^[=+\-@\t\r]/, "'$&");
  const lines = rows.map((row) => columns.map((name) => cellOf(Reflect.get(row, name))));
  return stringify(header ? [columns.map(cellOf), ...lines] : lines);
}

interface TableOptions {
  /** The columns of a table; the other formats print every field. */
  readonly columns?: readonly string[];
  /** Said on standard error in place of an empty table. */
  readonly empty?: string;
}

export function printRows(
  rows: readonly object[],
  format: Format,
  { columns, empty = 'Nothing to show.' }: TableOptions = {},
): void {
  if (format === 'table' && rows.length === 0) return console.error(empty);
  const text = {
    table: () => formatTable(rows, columns),
    csv: () => (rows.length > 0 || columns ? formatCsv(rows, rows.length > 0 ? undefined : columns) : ''),
    json: () => `${JSON.stringify(rows, null, 2)}\n`,
    jsonl: () => rows.map((row) => `${JSON.stringify(row)}\n`).join(''),
  }[format]();
  process.stdout.write(text);
}

/** Prints one result; as a table, a line for each field. */
export function printRecord(record: object, format: Format): void {
  if (format === 'json') return console.log(JSON.stringify(record, null, 2));
  if (format !== 'table') return printRows([record], format);
  const table = formatTable(Object.entries(record).map(([field, value]) => ({ field, value })));
  process.stdout.write(table.slice(table.indexOf('\n') + 1));
}
