import { filterRows, valueAt, type Batch } from '../../analyze/cql/batch.js';
import { timesOf } from '../../knowledge/history/arrange.js';
import { storedStreams } from '../../knowledge/model/streams.js';
import type { Skew } from './health.js';

const MOST_NAMED = 200;
const NAMED_FOR_MS = 600_000;

/** The rows that came too late, or from the future, and who sent them. */
export interface Timeliness {
  lateRows: number;
  futureRows: number;
  readonly skewed: Map<string, Skew>;
}

export const newTimeliness = (): Timeliness => ({ lateRows: 0, futureRows: 0, skewed: new Map() });

/** The rows in (after, until]. The rest are counted against their senders. */
export function timelyRows(
  tally: Timeliness,
  stream: string,
  batch: Batch,
  span: { after: number; until: number; received: number },
): Batch {
  const times = timesOf(batch);
  const senders = batch.columns[storedStreams[stream]?.key ?? 'server'];
  return filterRows(batch, (row) => {
    const time = times[row]!;
    if (time > span.after && time <= span.until) return true;
    // A deploy is often recorded after the fact, which says nothing of a clock.
    if (stream === 'deploys') return false;
    if (time > span.until) tally.futureRows++;
    else tally.lateRows++;
    const name = String(valueAt(senders, row) ?? stream);
    const earlier = tally.skewed.get(name);
    if (earlier || tally.skewed.size < MOST_NAMED) {
      tally.skewed.set(name, {
        name,
        offsetMs: time - span.received,
        rows: (earlier?.rows ?? 0) + 1,
        seen: span.received,
      });
    }
    return false;
  });
}

export function forgetOldSkew(tally: Timeliness, now: number): void {
  for (const { name, seen } of tally.skewed.values()) if (now - seen > NAMED_FOR_MS) tally.skewed.delete(name);
}
