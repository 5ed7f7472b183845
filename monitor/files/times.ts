import { DAY_MS } from '../../knowledge/model/time.js';
import { quote, RowFault } from './faults.js';

export type DateOrder = 'day-first' | 'month-first';

export interface TimeStyle {
  readonly name: string;
  readonly order?: DateOrder;
  /** The unit of a time written as a number. Without it, the number's size tells. */
  readonly epoch?: keyof typeof epochUnits;
  /** Turns a clock reading with no offset, taken as UTC, into the instant it means. */
  readonly fromLocal?: (clock: number) => number;
}

const LAST_TIME = Date.UTC(9999, 11, 31);

export const epochUnits = {
  s: (value: number): number => value * 1000,
  ms: (value: number): number => value,
  us: (value: number): number => value / 1000,
  ns: (value: number): number => value / 1e6,
  excel: (days: number): number => Math.round((days - 25_569) * 86_400) * 1000,
};

let lastDate = -1;
let lastMidnight = NaN;

/** NaN for a day that the calendar lacks. */
function midnight(year: number, month: number, day: number): number {
  const date = (year * 100 + month) * 100 + day;
  if (date !== lastDate) {
    const time = Date.UTC(year, month - 1, day);
    lastDate = date;
    lastMidnight = year >= 100 && month >= 1 && month <= 12 && new Date(time).getUTCDate() === day ? time : NaN;
  }
  return lastMidnight;
}

function twoDigits(bytes: Uint8Array, at: number): number {
  const tens = bytes[at]! - 48;
  const ones = bytes[at + 1]! - 48;
  return tens >= 0 && tens <= 9 && ones >= 0 && ones <= 9 ? tens * 10 + ones : -10_000;
}

/** Reads `2027-01-18T09:00:00[.000][Z|+01:00]` straight from bytes. Anything else gives NaN. */
export function isoTime(bytes: Uint8Array, start: number, end: number, style: TimeStyle): number {
  if (end - start < 19 || bytes[start + 4] !== 45 || bytes[start + 7] !== 45) return NaN;
  if ((bytes[start + 10] !== 84 && bytes[start + 10] !== 32) || bytes[start + 13] !== 58 || bytes[start + 16] !== 58) {
    return NaN;
  }
  const year = twoDigits(bytes, start) * 100 + twoDigits(bytes, start + 2);
  const month = twoDigits(bytes, start + 5);
  const day = twoDigits(bytes, start + 8);
  const hour = twoDigits(bytes, start + 11);
  const minute = twoDigits(bytes, start + 14);
  const second = twoDigits(bytes, start + 17);
  if ((year | month | day | hour | minute | second) < 0 || hour > 23 || minute > 59 || second > 59) return NaN;
  let time = midnight(year, month, day) + ((hour * 60 + minute) * 60 + second) * 1000;
  let at = start + 19;
  if (at < end && bytes[at] === 46) {
    let weight = 100;
    for (at++; at < end && bytes[at]! >= 48 && bytes[at]! <= 57; at++, weight = (weight / 10) | 0) {
      time += (bytes[at]! - 48) * weight;
    }
  }
  if (at === end) return style.fromLocal && time === time ? style.fromLocal(time) : time;
  if (at + 1 === end) return bytes[at] === 90 ? time : NaN;
  if (at + 6 !== end || bytes[at + 3] !== 58 || (bytes[at] !== 43 && bytes[at] !== 45)) return NaN;
  const offset = twoDigits(bytes, at + 1) * 60 + twoDigits(bytes, at + 4);
  return offset < 0 || offset > 1080 ? NaN : time - (44 - bytes[at]!) * offset * 60_000;
}

export function epochTime(value: number, style: TimeStyle): number {
  const size = Math.abs(value);
  // Such a number may spell a date, as 20270118, or one with its minutes or seconds.
  const century = size / (size < 1e8 ? 1e6 : size < 1e12 ? 1e10 : 1e12);
  if (!style.epoch && century >= 19 && century < 22) {
    const compact = writtenTime(String(value), style);
    if (!Number.isNaN(compact)) return compact;
  }
  const unit = style.epoch ?? (size < 1e11 ? 's' : size < 1e14 ? 'ms' : size < 1e17 ? 'us' : 'ns');
  const time = Math.round(epochUnits[unit](value));
  if (Math.abs(time) <= LAST_TIME) return unit === 'excel' && style.fromLocal ? style.fromLocal(time) : time;
  throw new RowFault(`${style.name} is ${value}, which is not a time; write it like 2027-01-18T09:00:00Z`);
}

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const MONTH = `(?<month>${MONTHS.join('|')})[a-z]*\\.?`;
const CLOCK = String.raw`(?:(?:[T_:-]|,? +(?:at )?)(?<hour>\d\d?)[:.](?<minute>\d\d)(?:[:.](?<second>\d\d)(?:[.,](?<fraction>\d+))?)? ?(?<half>[ap]m)?)?`;
const ZONE = String.raw` ?(?<utc>Z|UTC|GMT)?(?:(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?(?: UTC)?)?`;
const SPELLINGS = [
  String.raw`(?<year>\d{4})[-/.年](?<month>\d\d?)[-/.月](?<day>\d\d?)日?${CLOCK}`,
  String.raw`(?<day>\d\d?)\. ?(?<month>\d\d?)\. ?(?<year>\d{4}|\d\d)${CLOCK}`,
  String.raw`(?<first>\d\d?)[-/](?<next>\d\d?)[-/](?<year>\d{4}|\d\d)${CLOCK}`,
  String.raw`(?<day>\d\d?)[-/ ]${MONTH}[-/ ](?<year>\d{4}|\d\d)${CLOCK}`,
  String.raw`${MONTH} +(?<day>\d\d?)(?:st|nd|rd|th)?,? (?<year>\d{4})${CLOCK}`,
  String.raw`(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)(?:T?(?<hour>\d\d)(?<minute>\d\d)(?<second>\d\d)?)?`,
].map((date) => new RegExp(`^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?${date}${ZONE}$`, 'i'));

function partsOf(text: string): Record<string, string | undefined> | undefined {
  const tidy = text.slice(0, 80).normalize('NFKC');
  for (const spelling of SPELLINGS) {
    const parts = spelling.exec(tidy)?.groups;
    if (parts) return parts;
  }
  return undefined;
}

/** The order of day and month that a value proves, if it proves one. */
export function orderShownBy(text: string): DateOrder | undefined {
  const { first, next } = partsOf(text) ?? {};
  return Number(first) > 12 ? 'day-first' : Number(next) > 12 ? 'month-first' : undefined;
}

function writtenTime(text: string, { name, order, fromLocal }: TimeStyle): number {
  const parts = partsOf(text);
  if (!parts) return NaN;
  let { day, month } = parts;
  if (parts.first !== undefined) {
    if (!order && Number(parts.first) !== Number(parts.next)) {
      const fix = `add --column ${name}=:day-first or --column ${name}=:month-first`;
      throw new RowFault(`${name} is ${quote(text)}, where the day or the month may come first; ${fix}`);
    }
    [day, month] = order === 'day-first' ? [parts.first, parts.next] : [parts.next, parts.first];
  }
  const number = (part: string): number => Number(parts[part] ?? 0);
  const year = number('year') + (parts.year!.length > 2 ? 0 : number('year') < 70 ? 2000 : 1900);
  const half = parts.half?.toLowerCase();
  const hour = half ? (number('hour') % 12) + (half === 'pm' ? 12 : 0) : number('hour');
  const sinceMidnight = ((hour * 60 + number('minute')) * 60 + number('second')) * 1000;
  if (sinceMidnight > DAY_MS || number('minute') > 59 || number('second') > 60 || number('hours') > 18) return NaN;
  if (half && number('hour') > 12) return NaN;
  const clock =
    midnight(year, Number(month) || MONTHS.indexOf(month!.toLowerCase()) + 1, Number(day)) +
    sinceMidnight +
    Number((parts.fraction ?? '').padEnd(3, '0').slice(0, 3));
  if (parts.sign) return clock - Number(`${parts.sign}1`) * (number('hours') * 60 + number('minutes')) * 60_000;
  return fromLocal && !parts.utc && !Number.isNaN(clock) ? fromLocal(clock) : clock;
}

/** Reads a time in any spelling that has one meaning. */
export function spelledTime(text: string, style: TimeStyle): number {
  if (/^-?\d+(\.\d+)?$/.test(text)) return epochTime(Number(text), style);
  // A spreadsheet shows a long number as 1.80026E+12, and saves it so, with the minutes and seconds gone.
  if (/^\d\.\d{9,}e\+?\d+$/i.test(text)) return epochTime(Number(text), style);
  const time = writtenTime(text, style);
  if (!Number.isNaN(time)) return time;
  throw new RowFault(`${style.name} is ${quote(text)}, which is not a time; write it like 2027-01-18T09:00:00Z`);
}
