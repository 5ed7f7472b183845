import { CqlError, suggestName } from '../error.js';
import type { ColumnType } from '../types.js';
import type { Tokens } from './tokens.js';

const UNIT_MS = { MILLISECOND: 1, SECOND: 1000, MINUTE: 60_000, HOUR: 3_600_000, DAY: 86_400_000, WEEK: 604_800_000 };

const UNITS = new Map<string, number>([
  ...Object.entries(UNIT_MS).flatMap(([unit, ms]) => [[unit, ms] as const, [`${unit}S`, ms] as const]),
  ...Object.entries({ MS: 1, MSEC: 1, SEC: 1000, SECS: 1000, MIN: 60_000, MINS: 60_000 }),
]);

const MAX_DURATION_MS = 36_500 * UNIT_MS.DAY;

const TYPES = new Map<string, ColumnType>([
  ...['INT', 'INTEGER', 'BIGINT', 'SMALLINT'].map((name) => [name, 'integer'] as const),
  ...['FLOAT', 'DOUBLE', 'REAL'].map((name) => [name, 'double'] as const),
  ...['VARCHAR', 'CHAR', 'TEXT'].map((name) => [name, 'text'] as const),
  ['BOOLEAN', 'boolean'],
  ['TIMESTAMP', 'timestamp'],
]);

export const unitMs = (word: string): number | undefined => UNITS.get(word.toUpperCase());

/** Milliseconds, free of the rounding in a product such as 1.1 × 1000. */
export const scaled = (count: number, unit: number): number => Number((count * unit).toPrecision(15));

export function parseDuration(tokens: Tokens): number {
  const first = tokens.peek();
  if (first.kind !== 'number') tokens.fail('a length of time', 'write one such as 5 MINUTES');
  tokens.next();
  const unit = unitMs(tokens.peek().tag);
  const units = Object.keys(UNIT_MS).map((name) => `${name}S`);
  if (unit === undefined) tokens.fail('a unit of time', suggestName(tokens.peek().text, units));
  tokens.next();
  const ms = scaled(Number(first.text), unit);
  if (!Number.isInteger(ms) || ms < 1 || ms > MAX_DURATION_MS)
    throw new CqlError(
      tokens.since(first),
      'this is no usable length of time',
      'give whole milliseconds, from 1 ms to 100 years',
    );
  return ms;
}

export function parseCount(tokens: Tokens): number {
  const { kind, text } = tokens.peek();
  const count = Number(text);
  if (kind !== 'number' || !Number.isInteger(count) || count < 1 || count > 1e9)
    tokens.fail('a count', 'write a whole number from 1 to 1000000000');
  tokens.next();
  return count;
}

export function parseType(tokens: Tokens): ColumnType {
  const type = TYPES.get(tokens.peek().tag);
  if (type === undefined) tokens.fail('a type', suggestName(tokens.peek().text, [...TYPES.keys()]));
  tokens.next();
  if (type === 'double') tokens.accept('PRECISION');
  if (type === 'text' && tokens.sees('(')) tokens.parenthesized(() => parseCount(tokens));
  return type;
}

/** The reach of a JavaScript Date. */
export const MAX_TIME = 8.64e15;

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))? ?(Z|[+-]\d\d:?\d\d)?$/;

/** Epoch milliseconds from ISO 8601, which is UTC without an offset; NaN for anything else. */
export function parseTimestamp(text: string): number {
  const [, date, clock = '00:00', offset = 'Z'] = ISO_TIME.exec(text.trim()) ?? [];
  // Date.parse alone would read 30 February as 2 March.
  const isDate = date !== undefined && new Date(date).toJSON()?.startsWith(date);
  return isDate ? Date.parse(`${date}T${clock}${offset}`) : NaN;
}
