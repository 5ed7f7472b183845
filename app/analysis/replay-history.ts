import type { Batch } from '../../analyze/cql/batch.js';
import type { History } from '../../knowledge/history/history.js';
import { inputStreams, type InputStream } from '../../knowledge/model/streams.js';
import { DAY_MS } from '../../knowledge/model/time.js';
import type { Processor } from './processor.js';

const LONGEST_MS = 7 * DAY_MS;
const MOST_ROWS = 5_000_000;
const ROWS_A_STEP = 200_000;

/** Feeds a processor the latest history up to and including `until`: a week, or as much of it as replays in seconds. */
export async function replayHistory(
  history: History,
  processor: Processor,
  until: number,
  ownRows: (stream: string, batch: Batch) => Batch | undefined,
  afterAdvance?: () => Promise<void>,
): Promise<void> {
  const streams = [...(Object.keys(inputStreams) as InputStream[]), ...(processor.siteStreams ?? [])];
  const end = until + 1;
  const rowsIn = async (spanMs: number): Promise<number> => {
    const estimates = await Promise.all(
      streams.map((stream) => history.estimateRows({ stream, from: end - spanMs, to: end })),
    );
    return estimates.reduce((sum, rows) => sum + rows, 0);
  };
  let spanMs = LONGEST_MS;
  while (spanMs > 60_000 && (await rowsIn(spanMs)) > MOST_ROWS) spanMs = Math.floor(spanMs / 2);
  const stepMs = Math.ceil(spanMs / Math.max(1, (await rowsIn(spanMs)) / ROWS_A_STEP));

  let hasRows = false;
  for (let from = end - spanMs; from < end; from += stepMs) {
    const to = Math.min(end, from + stepMs);
    for (const stream of streams) {
      for await (const batch of history.read({ stream, from, to })) {
        const own = ownRows(stream, batch);
        if (!own) continue;
        processor.push(stream, own);
        hasRows = true;
      }
    }
    if (!hasRows) continue;
    processor.advance(to - 1);
    await afterAdvance?.();
  }
}
