import { DAY_MS, HOUR_MS } from './time.js';

const significant = (value: number): string => String(Number(value.toPrecision(3)));

export const formatTime = (ms: number): string => new Date(ms).toISOString();
export const formatPercent = (share: number): string => `${significant(share * 100)}%`;
export const formatCount = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;
export const formatNumber = (value: number): string =>
  Math.abs(value) >= 100 ? String(Math.round(value)) : significant(value);

const byteUnits = [
  ['TB', 1e12],
  ['GB', 1e9],
  ['MB', 1e6],
  ['kB', 1e3],
] as const;

export function formatBytes(bytes: number): string {
  const [unit, size] = byteUnits.find(([, size]) => Math.abs(bytes) >= size) ?? ['B', 1];
  return `${significant(bytes / size)} ${unit}`;
}

const durationUnits = [
  ['days', DAY_MS],
  ['h', HOUR_MS],
  ['min', 60_000],
] as const;

export function formatDuration(ms: number): string {
  const [unit, size] = durationUnits.find(([, size]) => Math.abs(ms) >= 2 * size || Math.abs(ms) === size) ?? [
    's',
    1000,
  ];
  const count = Number((ms / size).toFixed(Math.abs(ms) >= 10 * size ? 0 : 1));
  return `${count} ${count === 1 && unit === 'days' ? 'day' : unit}`;
}

/** "a, b, c and 4 more". */
export function formatNames(names: readonly string[], most = 5): string {
  if (names.length > most) return `${names.slice(0, most).join(', ')} and ${names.length - most} more`;
  return names.length > 1 ? `${names.slice(0, -1).join(', ')} and ${names.at(-1)}` : (names[0] ?? 'none');
}
