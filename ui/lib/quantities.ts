export type Formatter = (value: number) => string;
export const NOTHING = '–';

const precise = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const tiny = new Intl.NumberFormat('en', { maximumSignificantDigits: 2, notation: 'scientific' });
const short = new Intl.NumberFormat('en', { maximumSignificantDigits: 3, notation: 'compact' });

export function number(value: number): string {
  const size = Math.abs(value);
  if (size >= 100) return whole.format(value);
  return size > 0 && size < 1e-4 ? tiny.format(value).toLowerCase() : precise.format(value || 0);
}

export const compact: Formatter = (value) => (Math.abs(value) >= 100_000 ? short.format(value) : number(value));
export const percent: Formatter = (value) => `${number(value)}%`;
export const share: Formatter = (value) => `${whole.format(Math.round(value * 100) || 0)}%`;

const scaled =
  (units: readonly string[]): Formatter =>
  (value) => {
    const power = Math.max(
      0,
      units.findLastIndex((_, index) => Math.abs(value) >= 1000 ** index),
    );
    return `${number(value / 1000 ** power)} ${units[power]}`;
  };

export const bytes = scaled(['B', 'kB', 'MB', 'GB', 'TB']);
export const watts = scaled(['W', 'kW', 'MW']);
export const kilowattHours: Formatter = (value) => scaled(['Wh', 'kWh', 'MWh', 'GWh'])(value * 1000);
export const seconds: Formatter = (value) =>
  Math.abs(value) < 1 ? `${number(value * 1000)} ms` : `${number(value)} s`;

export const fineShare: Formatter = (value) => percent(value * 100);
export const kilograms = scaled(['kg', 't', 'kt']);
export const money =
  (currency: string | null): Formatter =>
  (value) =>
    `${Math.abs(value) < 100 ? value.toFixed(2) : number(value)} ${currency ?? ''}`.trim();

export const shown = (value: number | null | undefined, format: Formatter = number): string =>
  value === null || value === undefined ? NOTHING : format(value);

export const count = (value: number, noun: string): string => `${whole.format(value)} ${noun}${value === 1 ? '' : 's'}`;

/** "awaiting-approval" and "saved_kwh" as the start of a sentence. */
export const words = (name: string): string => name.replace(/[-_]/g, ' ').replace(/^./, (first) => first.toUpperCase());

/** Orders web2 before web10. */
export const { compare: naturally } = new Intl.Collator('en', { numeric: true });

export const some = (names: readonly string[], most = 4): string =>
  names.slice(0, most).join(', ') + (names.length > most ? ` and ${whole.format(names.length - most)} more` : '');

/** A summary's first sentence says what; the rest says why. */
export function sentences(text: string): { first: string; rest: string } {
  const end = text.search(/(?<=\.)\s+(?=\p{Lu})/u);
  return end < 0 ? { first: text, rest: '' } : { first: text.slice(0, end), rest: text.slice(end).trim() };
}
