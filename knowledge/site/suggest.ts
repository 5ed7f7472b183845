import { closest, distance } from 'fastest-levenshtein';
import { formatNames } from '../model/format.js';

/** The way out of a misspelling: the nearest valid word, or else the choices. */
export function suggest(given: string, choices: readonly string[]): string {
  if (choices.length === 0) return 'none is defined here';
  const nearest = closest(given.toLowerCase(), choices);
  const isNear = distance(given.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, given.length / 2);
  return isNear ? `did you mean "${nearest}"?` : `the choices are ${formatNames(choices, 25)}`;
}
