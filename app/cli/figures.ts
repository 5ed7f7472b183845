import { writeFile } from 'node:fs/promises';
import { formatPercent } from '../../knowledge/model/format.js';
import { messageOf, UserError } from '../../knowledge/model/user-error.js';
import type { Format } from './options.js';
import { printable, printRows } from './output.js';

interface FigureOptions {
  /** A table's columns; the other formats print every field. */
  readonly columns?: readonly string[];
  /** Fields that a table shows as percentages. */
  readonly shares?: readonly string[];
  readonly notes?: readonly string[];
}

/** Prints rows of figures, and notes on standard error. A table leaves out the columns that no row has a value for. */
export function printFigures(
  rows: readonly object[],
  format: Format,
  { columns, shares = [], notes = [] }: FigureOptions,
): void {
  const shown = (columns ?? Object.keys(rows[0] ?? {})).filter((name) =>
    rows.some((row) => Reflect.get(row, name) !== null),
  );
  const readable = (row: object): object =>
    Object.fromEntries(
      Object.entries(row).map(([name, value]) => [
        name,
        shares.includes(name) && value !== null ? formatPercent(value) : value,
      ]),
    );
  printRows(format === 'table' ? rows.map(readable) : rows, format, { columns: shown });
  for (const note of notes) console.error(printable(note));
}

export async function saveFile(file: string, text: string | Iterable<string>): Promise<void> {
  await writeFile(file, text).catch((error: unknown) => {
    throw new UserError(`${file} cannot be written (${messageOf(error)}); choose another place.`);
  });
}
