import { arrayText } from '../functions/arrays.js';
import { addExactly, rounded, type Expansion } from '../functions/exact.js';
import type { Dictionary } from '../runtime/dictionary.js';
import { Held, type ValueHolder } from './held.js';

/** Pairs of key and value in order, cut into chunks so that a change moves few of them. */
interface Pairs {
  readonly chunks: number[][];
  size: number;
}

export type SortedResult = 'first' | 'last' | 'quantile' | 'rank' | 'increase' | 'array';

export interface SortedOptions {
  readonly result: SortedResult;
  readonly isKeyText: boolean;
  readonly isValueText: boolean;
  /** Where no row ever leaves, only the first or last pair is needed. */
  readonly keepsOne: boolean;
}

const CHUNK_LENGTH = 512;

/** Values in order of a key, for rows that leave in any order, and for quantiles. */
export class Sorted extends Held<Pairs> implements ValueHolder {
  constructor(
    private readonly options: SortedOptions,
    private readonly dictionary: Dictionary,
  ) {
    super();
  }

  add(slot: number, value: number, key: number): void {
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
    if (chunk.length > CHUNK_LENGTH) chunks.splice(index + 1, 0, chunk.splice(CHUNK_LENGTH / 2));
  }

  remove(slot: number, value: number, key: number): void {
    const pairs = this.states[slot]!;
    const index = this.chunkFor(pairs.chunks, key, value);
    const chunk = pairs.chunks[index]!;
    for (let at = this.placeIn(chunk, key, value); at < chunk.length - 2; at++) chunk[at] = chunk[at + 2]!;
    chunk.pop();
    chunk.pop();
    if (chunk.length === 0) pairs.chunks.splice(index, 1);
    pairs.size--;
  }

  result(slot: number, fraction: number): number {
    const { chunks, size } = this.stateOf(slot);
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
        return increaseOf(chunks.flat().filter((value, at) => at % 2 === 1 && Number.isFinite(value)));
    }
  }

  protected create(): Pairs {
    return { chunks: [], size: 0 };
  }

  protected sizeOf({ size }: Pairs): number {
    return 2 * size;
  }

  protected override textsOf({ chunks }: Pairs): Iterable<number> {
    const { isKeyText, isValueText } = this.options;
    return isKeyText || isValueText ? chunks.flat().filter((_, at) => (at % 2 === 0 ? isKeyText : isValueText)) : [];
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

function increaseOf(values: readonly number[]): number {
  const lost: Expansion = [];
  for (let i = 1; i < values.length; i++) if (values[i]! < values[i - 1]!) addExactly(lost, values[i - 1]!);
  return values.length < 2 ? NaN : values.at(-1)! - values[0]! + rounded(lost);
}
