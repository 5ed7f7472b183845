import { expectedShortfall, type ErrorRecord } from './error-record.js';
import type { Forecast } from './load-model.js';

/** What is known of the steps between now and the time a server started now would serve. */
export interface Outlook {
  readonly errors: ErrorRecord;
  /** Oldest first. The last is for one boot time ahead; those made before it are for the steps on the way. */
  readonly forecasts: readonly Forecast[];
  readonly capacityPerServer: number;
}

// A start costs a boot, so a running server stays until it is worth much less than it took to start it.
const KEEP = 0.25;
// Now and then it must do better, or one that is barely worth keeping would stay for ever.
const KEEP_AT_REVIEW = 0.7;
const STEPS_BETWEEN_REVIEWS = 47;

/** The share of the `nth` server's capacity that is expected to be used. */
function expectedUse({ errors, capacityPerServer }: Outlook, forecast: Forecast, nth: number): number {
  const without = expectedShortfall(errors, forecast, (nth - 1) * capacityPerServer);
  return (without - expectedShortfall(errors, forecast, nth * capacityPerServer)) / capacityPerServer;
}

/** The last count from `from`, going in `direction`, of an unbroken run for which `holds`; in logarithmic time. */
function lastOfRun(from: number, direction: 1 | -1, holds: (count: number) => boolean): number {
  let last = from;
  let stride = 1;
  for (; holds(last + direction * stride); stride *= 2) last += direction * stride;
  for (stride /= 2; stride >= 1; stride /= 2) if (holds(last + direction * stride)) last += direction * stride;
  return last;
}

/**
 * The servers to have, given `count` now: each one whose expected use is above `leastUse`. Holding that one figure
 * the same at every hour spends the allowance of unserved demand where it saves the most.
 */
export function nextCount(outlook: Outlook, count: number, leastUse: number): number {
  const { errors, forecasts, capacityPerServer } = outlook;
  const ahead = forecasts[forecasts.length - 1]!;
  // Most steps change nothing, and three look-ups show that.
  const shortfall = expectedShortfall(errors, ahead, count * capacityPerServer);
  if (shortfall - expectedShortfall(errors, ahead, (count + 1) * capacityPerServer) > leastUse * capacityPerServer) {
    return lastOfRun(count + 1, 1, (nth) => expectedUse(outlook, ahead, nth) > leastUse);
  }
  const leastToKeep = leastUse * (errors.count % STEPS_BETWEEN_REVIEWS === 0 ? KEEP_AT_REVIEW : KEEP);
  const servedByLast = expectedShortfall(errors, ahead, (count - 1) * capacityPerServer) - shortfall;
  if (servedByLast >= leastToKeep * capacityPerServer) return count;
  const isIdle = (nth: number): boolean =>
    expectedUse(outlook, ahead, nth) < leastToKeep &&
    forecasts.every((forecast) => expectedUse(outlook, forecast, nth) < leastUse);
  return lastOfRun(count, -1, (left) => left >= 0 && isIdle(left + 1));
}
