import { UserError } from '../../knowledge/model/user-error.js';
import { expandRange, MAX_SERVERS, rangeSize } from '../../knowledge/site/ranges.js';

/** The servers that a person means by names and ranges such as `web[01-04]`. */
export function serverNames(patterns: readonly string[]): string[] {
  const backwards = patterns.find((pattern) => rangeSize(pattern) < 1);
  if (backwards) throw new UserError(`The range "${backwards}" runs backwards; write it like web[01-40].`);
  if (patterns.reduce((sum, pattern) => sum + rangeSize(pattern), 0) > MAX_SERVERS) {
    throw new UserError(`That names more than ${MAX_SERVERS} servers; check the range.`, 'too-large');
  }
  return [...new Set(patterns.flatMap(expandRange))];
}
