import type { Formatter } from '../lib/quantities.js';
import type { Hue } from './palette.js';

export type Values = readonly (number | null)[];

export interface Line {
  readonly label: string;
  readonly values: Values;
  readonly hue: Hue;
  /** `limit` is a dashed reference, such as the design or the capacity; `faint` is noisy data under an average. */
  readonly look?: 'area' | 'limit' | 'faint' | 'steps' | 'bars';
}

export interface Band {
  readonly label: string;
  readonly low: Values;
  readonly high: Values;
  readonly hue: Hue;
}

/** Something that happened at a time, or lasted until another. */
export interface Mark {
  readonly time: number;
  readonly until?: number;
  readonly label: string;
  readonly hue: Hue;
  readonly to?: string;
}

export interface Chart {
  readonly title: string;
  readonly format: Formatter;
  readonly lines: readonly Line[];
  readonly band?: Band;
  /** The axis closes in on the data, for a chart that is read against a reference and not against zero. */
  readonly closeUp?: boolean;
}

/** What the charts of one page share. Times are epoch milliseconds. */
export interface TimeAxis {
  readonly from: number;
  readonly to: number;
  readonly times: readonly number[];
  readonly marks?: readonly Mark[];
}

export const hasData = (values: Values): boolean => values.some((value) => value !== null);
