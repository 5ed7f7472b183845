import { arrayText } from '../functions/arrays.js';
import { addExactly, rounded, type Expansion } from '../functions/exact.js';
import type { Dictionary } from '../runtime/dictionary.js';
import { Held, type ValueHolder } from './held.js';

/** Pairs of key and value in order, cut into chunks so that a change moves few of them. */
interface Pairs {
  readonly chunks: number[][];
  size: number;
  /** For `increase`: the sum of the values that a lower one follows. */
  readonly lost: Expansion;
}

export type SortedResult = 'first' | 'last' | 'quantile' | 'rank' | 'increase' | 'array';

export interface SortedOptions {
  readonly result: SortedResult;
  readonly isKeyText: boolean;
  readonly isValueText: boolean;
  /** Where no row ever leaves, only the first or last pair is needed. */
  readonly keepsOne: boolean;
}

/** A change moves the rest of its chunk, and a quantile walks over the chunks, so both grow as the root of the size. */
const longestChunk = (size: number): number => Math.max(512, 4 * Math.sqrt(size));

/** Values in order of a key, for rows that leave in any order, and for quantiles. */
export class Sorted extends Held<Pairs> implements ValueHolder {
  constructor(
    private readonly options: SortedOptions,
    private readonly dictionary: Dictionary,
  ) {
    super();
  }

  add(slot: number, value: number, key: number): void {
    if (this.ignores(value)) return;
    const pairs = this.stateOf(slot);
    const { chunks } = pairs;
    if (this.options.keepsOne && pairs.size === 1) {
      const isLater = this.precedes(chunks[0]!, 0, key, value);
      if (isLater === (this.options.result === 'last')) chunks[0] = [key, value];
      return;
    }
    if (pairs.size++ === 0) return void chunks.push([key, value]);
    const index = this.chunkFor(chunks, key, value);
    const chunk = chunks[index]!;
    const place = this.placeIn(chunk, key, value);
    chunk.push(key, value);
    for (let at = chunk.length - 1; at >= place + 2; at--) chunk[at] = chunk[at - 2]!;
    chunk[place] = key;
    chunk[place + 1] = value;
    if (this.options.result === 'increase') countResets(pairs, index, place, 1);
    if (chunk.length > longestChunk(pairs.size)) chunks.splice(index + 1, 0, chunk.splice(2 * (chunk.length >> 2)));
  }

  remove(slot: number, value: number, key: number): void {
    if (this.ignores(value)) return;
    const pairs = this.states[slot]!;
    const index = this.chunkFor(pairs.chunks, key, value);
    const chunk = pairs.chunks[index]!;
    const place = this.placeIn(chunk, key, value);
    if (this.options.result === 'increase') countResets(pairs, index, place, -1);
    for (let at = place; at < chunk.length - 2; at++) chunk[at] = chunk[at + 2]!;
    chunk.pop();
    chunk.pop();
    if (chunk.length === 0) pairs.chunks.splice(index, 1);
    pairs.size--;
  }

  result(slot: number, fraction: number): number {
    const { chunks, size, lost } = this.stateOf(slot);
    if (size === 0) return NaN;
    switch (this.options.result) {
      case 'first':
        return chunks[0]![1]!;
      case 'last':
        return chunks.at(-1)!.at(-1)!;
      case 'rank':
        // The factor keeps 0.07 × 100 from landing just above 7.
        return valueAt(chunks, Math.max(0, Math.ceil(fraction * size * (1 - Number.EPSILON)) - 1));
      case 'quantile': {
        const position = fraction * (size - 1);
        const [low, high] = [valueAt(chunks, Math.floor(position)), valueAt(chunks, Math.ceil(position))];
        return low === high ? low : low + (position - Math.floor(position)) * (high - low);
      }
      case 'array':
        return this.dictionary.code(arrayText(chunks.flat().filter((_, at) => at % 2 === 1)));
      case 'increase':
        return size < 2 ? NaN : chunks.at(-1)!.at(-1)! - chunks[0]![1]! + rounded(lost);
    }
  }

  protected create(): Pairs {
    return { chunks: [], size: 0, lost: [] };
  }

  protected sizeOf({ size }: Pairs): number {
    return 2 * size;
  }

  protected override textsOf({ chunks }: Pairs): Iterable<number> {
    const { isKeyText, isValueText } = this.options;
    return isKeyText || isValueText ? chunks.flat().filter((_, at) => (at % 2 === 0 ? isKeyText : isValueText)) : [];
  }

  private ignores(value: number): boolean {
    return this.options.result === 'increase' && !Number.isFinite(value);
  }

  /** Whether the pair at `at` comes before the given one. */
  private precedes(chunk: readonly number[], at: number, key: number, value: number): boolean {
    const byKey = chunk[at] !== key;
    const own = byKey ? chunk[at]! : chunk[at + 1]!;
    const given = byKey ? key : value;
    if (!(byKey ? this.options.isKeyText : this.options.isValueText)) return own < given;
    return this.dictionary.texts[own]! < this.dictionary.texts[given]!;
  }

  private chunkFor(chunks: readonly number[][], key: number, value: number): number {
    let low = 0;
    for (let high = chunks.length - 1; low < high;) {
      const middle = (low + high) >> 1;
      if (this.precedes(chunks[middle]!, chunks[middle]!.length - 2, key, value)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private placeIn(chunk: readonly number[], key: number, value: number): number {
    let low = 0;
    for (let high = chunk.length >> 1; low < high;) {
      const middle = (low + high) >> 1;
      if (this.precedes(chunk, 2 * middle, key, value)) low = middle + 1;
      else high = middle;
    }
    return 2 * low;
  }
}

function valueAt(chunks: readonly number[][], rank: number): number {
  let at = 2 * rank + 1;
  let index = 0;
  for (; at > chunks[index]!.length; index++) at -= chunks[index]!.length;
  return chunks[index]![at]!;
}

/** Books the resets that a pair makes or hides by standing between its neighbours: `sign` is 1 as it comes, -1 as it goes. */
function countResets({ chunks, lost }: Pairs, index: number, place: number, sign: number): void {
  const chunk = chunks[index]!;
  const before = (place > 0 ? chunk[place - 1] : chunks[index - 1]?.at(-1)) ?? NaN;
  const value = chunk[place + 1]!;
  const after = (place + 2 < chunk.length ? chunk[place + 3] : chunks[index + 1]?.[1]) ?? NaN;
  if (after < before) addExactly(lost, -sign * before);
  if (value < before) addExactly(lost, sign * before);
  if (after < value) addExactly(lost, sign * value);
}
