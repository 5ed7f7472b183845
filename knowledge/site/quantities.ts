import { z } from 'zod';
import { DAY_MS, HOUR_MS } from '../model/time.js';

// Every YAML scalar reaches a schema as text, so `on`, `22:00` and `010` are never reinterpreted.

const DECIMAL = String.raw`[+-]?(?:\d[\d_]*\.?\d*|\.\d+)(?:e[+-]?\d+)?`;
const toNumber = (text: string): number => Number(text.replaceAll('_', ''));

const durationUnits = new Map<string, number>(
  Object.entries({
    'ms millisecond milliseconds': 1,
    's sec secs second seconds': 1000,
    'm min mins minute minutes': 60_000,
    'h hr hrs hour hours': HOUR_MS,
    'd day days': DAY_MS,
    'w week weeks': 604_800_000,
    'y year years': 31_536_000_000,
  }).flatMap(([names, ms]) => names.split(' ').map((name) => [name, ms] as const)),
);

const byteUnits = new Map<string, number>([
  ['b', 1],
  ...[...'kmgtp'].flatMap((prefix, index) => [
    [`${prefix}b`, 1000 ** (index + 1)] as const,
    [`${prefix}ib`, 1024 ** (index + 1)] as const,
    [`${prefix}i`, 1024 ** (index + 1)] as const,
  ]),
]);

const AMOUNT_AND_UNIT = new RegExp(String.raw`^(${DECIMAL})\s*([a-z%]*)$`, 'i');

function withUnit(text: string, factorOf: (unit: string) => number | undefined): number | undefined {
  const [, amount, unit] = AMOUNT_AND_UNIT.exec(text.trim()) ?? [];
  if (amount === undefined) return undefined;
  const value = toNumber(amount) * (factorOf(unit!) ?? NaN);
  return Number.isFinite(value) ? value : undefined;
}

export const parseNumber = (text: string): number | undefined => withUnit(text, (unit) => (unit ? undefined : 1));
export const parseBytes = (text: string): number | undefined =>
  withUnit(text, (unit) => byteUnits.get(unit.toLowerCase()));

/** Milliseconds, from `90s`, `5 minutes` or `1h30m`. */
export function parseDuration(text: string): number | undefined {
  if (text.trim() === '0') return 0;
  const parts = text.trim().split(/(?<=[a-z])\s*(?=\d)/);
  const total = parts.reduce((sum, part) => sum + (withUnit(part, (unit) => durationUnits.get(unit)) ?? NaN), 0);
  return Number.isNaN(total) ? undefined : Math.round(total);
}

/** The number before the percent sign. */
const parsePercent = (text: string): number | undefined => withUnit(text, (unit) => (unit === '%' ? 1 : undefined));

export type Quantity<T = number> = z.ZodType<T, string>;

/** A scalar read by `parse`, which gives undefined for text it refuses. */
export function scalar<T>(what: string, example: string, parse: (text: string) => T | undefined): Quantity<T> {
  return z
    .string({
      error: (issue) => (issue.input === undefined ? undefined : `expected ${what}; write it like ${example}`),
    })
    .meta({ description: `${what}, like ${example}` })
    .transform((text, context) => {
      const value = parse(text);
      if (value !== undefined) return value;
      context.addIssue({ code: 'custom', message: `"${text}" is not ${what}; write it like ${example}` });
      return z.NEVER;
    });
}

const only =
  (parse: (text: string) => number | undefined, holds: (value: number) => boolean) =>
  (text: string): number | undefined => {
    const value = parse(text);
    return value !== undefined && holds(value) ? value : undefined;
  };

export const number = scalar('a number', '2.5', parseNumber);
export const amount = scalar(
  'a number, zero or more',
  '2.5',
  only(parseNumber, (n) => n >= 0),
);
export const positive = scalar(
  'a number above zero',
  '2.5',
  only(parseNumber, (n) => n > 0),
);
export const count = scalar(
  'a whole number',
  '3',
  only(parseNumber, (n) => Number.isSafeInteger(n) && n >= 0),
);
export const positiveCount = scalar(
  'a whole number above zero',
  '3',
  only(parseNumber, (n) => Number.isSafeInteger(n) && n > 0),
);
/** In milliseconds. */
export const duration = scalar(
  'a duration',
  '30s, 5m, 2h or 7d',
  only(parseDuration, (ms) => ms >= 0),
);
export const positiveDuration = scalar(
  'a duration above zero',
  '30s, 5m, 2h or 7d',
  only(parseDuration, (ms) => ms > 0),
);
export const bytes = scalar(
  'a size',
  '600 MB or 4 GiB',
  only(parseBytes, (size) => size >= 0),
);
/** In percentage points: `2%` is 2, as CPU is in samples. */
export const percent = scalar(
  'a percentage',
  '2%',
  only(parsePercent, (points) => points >= 0),
);
/** As a fraction: `20%` is 0.2. */
export const share = scalar(
  'a percentage from 0% to 100%',
  '20%',
  only(parsePercent, (n) => n >= 0 && n <= 100),
).transform((points) => points / 100);

const truths = new Map(Object.entries({ true: true, yes: true, false: false, no: false }));
export const flag = scalar('true or false', 'true', (text) => truths.get(text.toLowerCase()));

export const name = z.string().regex(/^[\p{L}\p{N}_][\p{L}\p{N}_.:@/-]{0,252}$/u, {
  error: (issue) =>
    `"${issue.input}" is not a name; start with a letter or digit, and use letters, digits and _ . : @ / -`,
});

/** A list, where one item may be written without brackets. */
export function oneOrMany<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.union([z.array(item), item.transform((one) => [one])]);
}
