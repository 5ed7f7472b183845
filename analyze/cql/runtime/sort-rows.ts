import type { Rows } from './rows.js';
import { copyValues } from './store.js';

const RADIX_BITS = 11;
const RADIX = 1 << RADIX_BITS;

// Making typed arrays costs more than sorting a small batch, so the usual sizes share these.
const USUAL_ROWS = 8192;
const usual = [0, 1, 2].map(() => new Int32Array(USUAL_ROWS));
const starts = new Int32Array(RADIX + 1);

/** The stable order, by time, of the rows from `from` on. */
function orderByTime({ data, width, length }: Rows, from: number): Int32Array {
  const count = length - from;
  const arrays = count <= USUAL_ROWS ? usual : usual.map(() => new Int32Array(count));
  const keys = arrays[0]!;
  let order = arrays[1]!;
  let spare = arrays[2]!;
  let earliest = data[from * width]!;
  let latest = earliest;
  for (let i = 0; i < count; i++) {
    const time = data[(from + i) * width]!;
    order[i] = i;
    if (time < earliest) earliest = time;
    if (time > latest) latest = time;
  }
  if (count < 32 || latest - earliest >= 2 ** 31)
    return order.subarray(0, count).sort((a, b) => data[(from + a) * width]! - data[(from + b) * width]!);

  for (let i = 0; i < count; i++) keys[i] = data[(from + i) * width]! - earliest;
  const bits = 32 - Math.clz32(latest - earliest);
  const step = Math.ceil(bits / Math.ceil(bits / RADIX_BITS));
  const mask = (1 << step) - 1;
  for (let shift = 0; shift < bits; shift += step) {
    starts.fill(0, 0, mask + 2);
    for (let i = 0; i < count; i++) starts[((keys[i]! >> shift) & mask) + 1]!++;
    for (let digit = 1; digit <= mask; digit++) starts[digit]! += starts[digit - 1]!;
    for (let i = 0; i < count; i++) spare[starts[(keys[order[i]!]! >> shift) & mask]!++] = order[i]!;
    const sorted = spare;
    spare = order;
    order = sorted;
  }
  return order;
}

/** Puts the rows from `first` on in time order, given that those before `unsorted` already are. Ties keep their order. */
export function sortByTime(rows: Rows, first: number, unsorted: number, scratch: Rows): void {
  if (unsorted === rows.length) return;
  const order = orderByTime(rows, unsorted);
  scratch.clear();
  scratch.addAll(rows, unsorted);
  const { data, width } = rows;
  const extra = scratch.data;
  // Merging from the end moves only the rows that the new ones overlap.
  let from = (unsorted - 1) * width;
  let to = (rows.length - 1) * width;
  for (let i = scratch.length - 1; i >= 0; i--, to -= width) {
    const at = order[i]! * width;
    for (; from >= first * width && data[from]! > extra[at]!; from -= width, to -= width)
      copyValues(data, from, data, to, width);
    copyValues(extra, at, data, to, width);
  }
}
