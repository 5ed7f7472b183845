import { InvalidArgumentError, Option } from 'commander';
import { DAY_MS, HOUR_MS } from '../../knowledge/model/time.js';

export const formats = ['table', 'json', 'jsonl', 'csv'] as const;
export type Format = (typeof formats)[number];

export const formatOption = (): Option =>
  new Option('--format <format>', 'how to print the result').choices(formats).default('table');

/** For `.addHelpText('after', …)`. */
export const examples = (...lines: string[]): string => `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

/** Collects an option that may be given several times. */
export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function portArgument(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Give a port from 0 to 65535.');
  return Number(text);
}

export const isHttpUrl = (text: string): boolean => /^https?:\/\//.test(text) && URL.canParse(text);

export function urlArgument(text: string): string {
  if (!isHttpUrl(text)) throw new InvalidArgumentError('Write a URL like https://host:port.');
  return text;
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))?(Z|[+-]\d\d:?\d\d)?$/;
const RELATIVE_TIME = /^now(?:([+-]\d+)([smhdw]))?$/;
const unitMs: Record<string, number> = { s: 1000, m: 60_000, h: HOUR_MS, d: DAY_MS, w: 604_800_000 };

function readTime(text: string): number | undefined {
  if (/^\d{9,}(\.\d+)?$/.test(text)) return Math.round(Number(text) * (Number(text) < 1e11 ? 1000 : 1));
  const relative = RELATIVE_TIME.exec(text);
  if (relative) return Date.now() + Number(relative[1] ?? 0) * unitMs[relative[2] ?? 's']!;
  const [, date, clock = '00:00', offset = 'Z'] = ISO_TIME.exec(text) ?? [];
  // Date.parse would read 30 February as 2 March.
  if (date === undefined || new Date(date).toJSON()?.slice(0, 10) !== date) return undefined;
  const time = Date.parse(`${date}T${clock}${offset}`);
  return Number.isNaN(time) ? undefined : time;
}

/** Epoch milliseconds in the years 1970 to 9999, from ISO 8601 (UTC without an offset), an epoch number, `now` or `now-7d`. */
export function parseTimeArgument(text: string): number | undefined {
  const time = readTime(text);
  return time !== undefined && time >= 0 && time < Date.UTC(10_000, 0) ? time : undefined;
}

export function timeArgument(text: string): number {
  const time = parseTimeArgument(text);
  if (time === undefined)
    throw new InvalidArgumentError('Write a time like 2027-01-18T09:00:00Z, 2027-01-18 or now-7d.');
  return time;
}

export const dataOption = (): Option =>
  new Option('--data <folder>', "the folder that holds Headroom's store and history")
    .env('HEADROOM_DATA')
    .default('.headroom');

export function countArgument(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above zero.');
  return Number(text);
}

export const limitOption = (): Option =>
  new Option('--limit <count>', 'the most to print').argParser(countArgument).default(200);
