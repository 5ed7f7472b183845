import { isText, type Batch, type Column, type Row, type TextColumn, type Value } from '../batch.js';
import { EngineError } from '../error.js';
import { toBoolean, toNumber } from '../functions/operators.js';
import { MAX_TIME, parseTimestamp } from '../language/quantities.js';
import type { Dictionary } from '../runtime/dictionary.js';
import type { ColumnInfo, ColumnType } from '../types.js';

const WANTED: Readonly<Record<ColumnType, string>> = {
  integer: 'a whole number within ±2^53',
  double: 'a number',
  boolean: 'true or false',
  text: 'text',
  timestamp: 'a time, as epoch milliseconds or ISO 8601',
};

export const isBatch = (rows: readonly Row[] | Batch): rows is Batch => !Array.isArray(rows);

export function refuse(owner: string, index: number, { name, type }: ColumnInfo, value: unknown): never {
  const shown =
    typeof value === 'string'
      ? JSON.stringify(value.slice(0, 60))
      : typeof value === 'object' && value
        ? 'an object'
        : String(value);
  throw new EngineError(
    `Row ${index + 1} for ${owner}: "${name}" must be ${WANTED[type]}, not ${shown}. No row was taken.`,
  );
}

/** A caller's value as the engine's double; undefined if it does not fit the type. */
export function encodeValue(value: unknown, type: ColumnType, dictionary: Dictionary): number | undefined {
  if (value === null || value === undefined || Number.isNaN(value)) return NaN;
  const isDate = type === 'timestamp' && value instanceof Date;
  if (!isDate && !['number', 'string', 'boolean', 'bigint'].includes(typeof value)) return undefined;
  const given = value as NonNullable<Value>;
  if (type === 'text') return dictionary.code(String(given));
  if (type === 'boolean') return toBoolean(given) === null ? undefined : Number(toBoolean(given));
  const number = type === 'timestamp' && typeof given === 'string' ? parseTimestamp(given) : toNumber(given);
  if (type === 'timestamp') return Math.abs(number) <= MAX_TIME ? Math.floor(number) : undefined;
  return (type === 'integer' ? Number.isSafeInteger(number) : !Number.isNaN(number)) ? number : undefined;
}

export function decodeValue(value: number, type: ColumnType, dictionary: Dictionary): Value {
  if (Number.isNaN(value)) return null;
  return type === 'text' ? dictionary.texts[value]! : type === 'boolean' ? value === 1 : value + 0;
}

/** The property of `holder` that is meant by a column's name, whatever its case. */
export function propertyFor(holder: object, name: string): string {
  if (Object.hasOwn(holder, name)) return name;
  return Object.keys(holder).find((key) => key.toLowerCase() === name.toLowerCase()) ?? name;
}

/** The same for rows, of which the first may well leave the column out. */
export function propertyIn(rows: readonly Row[], name: string): string | undefined {
  const lower = name.toLowerCase();
  for (const row of rows)
    for (const key in row) if (key.length === name.length && key.toLowerCase() === lower) return propertyFor(row, name);
  return undefined;
}

export function checkRow(owner: string, row: unknown, index: number): asserts row is Row {
  if (typeof row !== 'object' || row === null || Array.isArray(row))
    throw new EngineError(`Row ${index + 1} for ${owner} is not an object of columns. No row was taken.`);
}

/** A batch's column for each of the wanted ones. */
export function columnsIn(owner: string, batch: Batch, wanted: readonly ColumnInfo[]): (Column | undefined)[] {
  if (typeof batch?.columns !== 'object' || !Number.isInteger(batch.length) || batch.length < 0)
    throw new EngineError(`Give ${owner} an array of rows, or a batch with a length and columns.`);
  return wanted.map(({ name, type }) => {
    const key = propertyFor(batch.columns, name);
    const column = Object.hasOwn(batch.columns, key) ? batch.columns[key] : undefined;
    if (column === undefined) return undefined;
    const values = isText(column) ? (column as Partial<TextColumn>).codes : column;
    if (isText(column) === (type === 'text') && values !== undefined && values.length >= batch.length) return column;
    const form = type === 'text' ? 'a dictionary and codes' : 'a Float64Array';
    throw new EngineError(
      `In a batch for ${owner}, "${name}" must be ${form} for ${batch.length} rows. No row was taken.`,
    );
  });
}
