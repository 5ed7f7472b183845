import { DAY_MS } from '../../knowledge/model/time.js';
import * as q from '../../knowledge/site/quantities.js';

/** A percentage that may be negative or above 100, as a share. */
const change = q.scalar('a change above -100%', '40% or -10%', (text) => {
  const points = /%\s*$/.test(text) ? q.parseNumber(text.replace(/%\s*$/, '')) : undefined;
  return points !== undefined && points > -100 && points <= 100_000 ? points / 100 : undefined;
});

/** How each what-if is written, on the command line and in a URL. */
export const whatIfValues = {
  unserved: q.share,
  reserve: q.count,
  boot: q.duration.refine((ms) => ms <= DAY_MS, 'a boot takes at most a day; write it like 5m'),
  capacity: q.positive,
  target: q.share.refine((share) => share >= 0.01, 'a target is at least 1%; write it like 70%'),
  growth: change,
  cost_change: change,
};
