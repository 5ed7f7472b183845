import { parseBytes, parseDuration } from '../../knowledge/site/quantities.js';
import type { Unit } from './columns.js';
import { quote, RowFault } from './faults.js';

export type DecimalMark = '.' | ',';

const POWERS_OF_TEN = Float64Array.from({ length: 16 }, (_, power) => Number(`1e${power}`));

/** Reads digits with at most one decimal mark straight from bytes. Anything else gives NaN. */
export function plainNumber(bytes: Buffer, start: number, end: number, mark: number): number {
  const negative = bytes[start] === 45;
  let whole = 0;
  let markAt = -1;
  const first = negative ? start + 1 : start;
  for (let at = first; at < end; at++) {
    const digit = bytes[at]! - 48;
    if (digit >= 0 && digit <= 9) whole = whole * 10 + digit;
    else if (digit + 48 === mark && markAt < 0) markAt = at;
    else return NaN;
  }
  const digits = end - first - (markAt < 0 ? 0 : 1);
  if (digits <= 0) return NaN;
  // Up to 15 digits, both sides of the division are exact, so its result is correctly rounded.
  if (digits > 15) return Number(bytes.toString('latin1', start, end));
  const value = markAt < 0 ? whole : whole / POWERS_OF_TEN[end - markAt - 1]!;
  return negative ? -value : value;
}

const shortTimes = new Map(Object.entries({ ns: 1e-9, us: 1e-6, µs: 1e-6, μs: 1e-6 }));
const shares = new Map(Object.entries({ '%': 1, percent: 1, pct: 1, ratio: 100, fraction: 100 }));

/** What turns a value in the named unit into `unit`, or undefined if it is not a unit of that kind. */
export function unitFactor(name: string, unit: Unit | undefined): number | undefined {
  const lower = name.toLowerCase();
  if (unit === 'bytes') return /^bytes?$/.test(lower) ? 1 : /^[a-z]+$/.test(lower) ? parseBytes(`1${name}`) : undefined;
  if (unit === 'percent') return shares.get(lower);
  if (unit !== 'seconds' || !/^\p{L}+$/u.test(lower)) return undefined;
  const ms = parseDuration(`1${lower}`);
  return ms === undefined ? shortTimes.get(lower) : ms / 1000;
}

const SPELLINGS = {
  '.': /^[+-]?(?:\d+\.?\d*|\.\d+|[1-9]\d{0,2}(?:(?:[, '’]\d{3})+|(?:,\d\d)+,\d{3})(?:\.\d*)?)(?:e[+-]?\d+)?$/i,
  ',': /^[+-]?(?:\d+,?\d*|,\d+|[1-9]\d{0,2}(?:[. '’]\d{3})+(?:,\d*)?)(?:e[+-]?\d+)?$/i,
};

const tidy = (text: string): string => text.normalize('NFKC').replace('−', '-');

function splitUnit(text: string): [amount: string, unit: string] {
  const [, amount = text, unit = ''] = /^(.*\d) ?([\p{L}%]+)$/u.exec(text) ?? [];
  return [amount, unit];
}

/** The decimal mark that a value proves, if it proves one. */
export function markShownBy(text: string): DecimalMark | undefined {
  const [amount] = splitUnit(tidy(text.slice(0, 100)));
  const point = SPELLINGS['.'].test(amount);
  return point === SPELLINGS[','].test(amount) ? undefined : point ? '.' : ',';
}

export interface NumberStyle {
  readonly name: string;
  readonly unit?: Unit;
  readonly factor: number;
  /** Unknown until a value shows it. */
  readonly mark?: DecimalMark;
}

/** Reads a number as people and spreadsheets write it. NaN and infinities are returned as they are. */
export function spelledNumber(text: string, { name, unit, factor, mark }: NumberStyle): number {
  if (/^[+-]?nan$/i.test(text)) return NaN;
  if (/^[+-]?(inf|infinity|∞)$/i.test(text)) return Infinity;
  const [amount, suffix] = text.length > 400 ? ['', ''] : splitUnit(tidy(text));
  const scale = suffix ? unitFactor(suffix, unit) : factor;
  const fits = (['.', ','] as const).filter((candidate) => SPELLINGS[candidate].test(amount));
  if (scale === undefined || fits.length === 0) {
    throw new RowFault(`${name} is ${quote(text)}, which is not a number; correct it or leave the cell empty`);
  }
  const fix = `add --column ${name}=:decimal-point or --column ${name}=:decimal-comma`;
  if (mark && !fits.includes(mark)) {
    throw new RowFault(
      `${name} is ${quote(text)}, but the decimal mark elsewhere is "${mark}"; use one mark throughout`,
    );
  }
  if (!mark && fits.length > 1 && /[.,]/.test(amount)) {
    throw new RowFault(`${name} is ${quote(text)}, where the mark may set off thousands or decimals; ${fix}`);
  }
  const digits = (mark ?? fits[0]) === '.' ? amount.replace(/[, '’]/g, '') : amount.replace(/[. '’]/g, '');
  return Number(digits.replace(',', '.')) * scale;
}
