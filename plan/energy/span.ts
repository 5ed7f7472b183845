import { formatTime } from '../../knowledge/model/format.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import { UserError } from '../../knowledge/model/user-error.js';

const MAX_YEARS = 5;

/** Refuses a span of time that runs backwards, or is too long to work through. */
export function checkSpan(from: number, to: number): void {
  const span = `The time from ${formatTime(from)} to ${formatTime(to)}`;
  if (to <= from) throw new UserError(`${span} is empty; make "from" the earlier.`);
  if (to - from > MAX_YEARS * 366 * DAY_MS) {
    throw new UserError(`${span} is more than ${MAX_YEARS} years; choose less with "from" and "to".`, 'too-large');
  }
}
