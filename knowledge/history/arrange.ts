import { concatBatches, takeRows, type Batch, type TextColumn } from '../../analyze/cql/batch.js';

export const timesOf = (batch: Batch): Float64Array => batch.columns.time as Float64Array;

function isSorted(values: Float64Array, length: number): boolean {
  for (let i = 1; i < length; i++) if (values[i]! < values[i - 1]!) return false;
  return true;
}

/** A stable counting sort: the rows in order of group, and where each group starts. */
function orderByGroup(groups: Int32Array, groupCount: number): { order: Int32Array; starts: Int32Array } {
  const starts = new Int32Array(groupCount + 1);
  for (let i = 0; i < groups.length; i++) starts[groups[i]! + 1]!++;
  for (let group = 0; group < groupCount; group++) starts[group + 1]! += starts[group]!;
  const next = starts.slice();
  const order = new Int32Array(groups.length);
  for (let i = 0; i < groups.length; i++) order[next[groups[i]!]!++] = i;
  return { order, starts };
}

/** The index of the first of `length` sorted times that is not before `time`. */
export function firstAtOrAfter(times: Float64Array, length: number, time: number): number {
  let low = 0;
  for (let high = length; low < high;) {
    const middle = (low + high) >>> 1;
    if (times[middle]! < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Integers below `count` in the order of the times. A large fleet fills its milliseconds, which then need no sorting. */
function ranksOf(
  times: Float64Array,
  length: number,
  { first, last }: { first: number; last: number },
): { ranks: Int32Array; count: number } {
  const ranks = new Int32Array(length);
  let row = 0;
  if (last - first < 16 * length)
    for (; row < length && Number.isInteger(times[row]! - first); row++) ranks[row] = times[row]! - first;
  if (row === length) return { ranks, count: last - first + 1 };
  const sorted = times.slice(0, length).sort();
  for (let i = 0; i < length; i++) ranks[i] = firstAtOrAfter(sorted, length, times[i]!);
  return { ranks, count: length };
}

/** Stable. */
export function inTimeOrder(batch: Batch): Batch {
  const times = timesOf(batch);
  if (batch.length === 0 || isSorted(times, batch.length)) return batch;
  const { ranks, count } = ranksOf(times, batch.length, timeSpan(batch));
  return takeRows(batch, orderByGroup(ranks, count).order);
}

/** One batch with each key's rows together, in time order. */
export function inKeyOrder(batches: readonly Batch[], key: string | undefined): Batch {
  const all = concatBatches(batches);
  if (key === undefined) return inTimeOrder(all);
  const { dictionary, codes } = all.columns[key] as TextColumn;
  const { order, starts } = orderByGroup(codes, dictionary.length);
  const times = timesOf(all);
  for (let code = 0; code < dictionary.length; code++) {
    const rows = order.subarray(starts[code], starts[code + 1]);
    if (rows.some((row, i) => i > 0 && times[row]! < times[rows[i - 1]!]!))
      rows.sort((a, b) => times[a]! - times[b]! || a - b);
  }
  return takeRows(all, order);
}

/** The rows of each group, in their order. */
export function splitBy(batch: Batch, groupOf: (row: number) => number): Map<number, Batch> {
  const indexOf = new Map<number, number>();
  const groups = new Int32Array(batch.length);
  for (let row = 0; row < batch.length; row++) {
    const group = groupOf(row);
    if (!indexOf.has(group)) indexOf.set(group, indexOf.size);
    groups[row] = indexOf.get(group)!;
  }
  const { order, starts } = orderByGroup(groups, indexOf.size);
  return new Map(
    [...indexOf].map(([group, index]) => [group, takeRows(batch, order.subarray(starts[index], starts[index + 1]))]),
  );
}

export function timeSpan(batch: Batch): { first: number; last: number } {
  const times = timesOf(batch);
  let first = Infinity;
  let last = -Infinity;
  for (let i = 0; i < batch.length; i++) {
    if (times[i]! < first) first = times[i]!;
    if (times[i]! > last) last = times[i]!;
  }
  return { first, last };
}
