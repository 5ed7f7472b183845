import { loadRecords, saveRecords, type Field, type SavedRecords } from './rows.js';
import { copyValues, markColumns, resized, type Store } from './store.js';

interface SavedPool extends SavedRecords {
  readonly free: readonly number[];
}

/** Records of doubles in numbered slots. A new record is all zeros, and freed slots are used again. */
export class Pool implements Store<SavedPool> {
  data: Float64Array = new Float64Array(0);
  readonly width: number;
  /** Slots from here on have never been used. */
  end = 0;
  capacity = 0;
  protected free: number[] = [];

  constructor(readonly fields: readonly Field[]) {
    this.width = fields.length;
  }

  get size(): number {
    return this.end - this.free.length;
  }

  get isFull(): boolean {
    return this.end === this.capacity && this.free.length === 0;
  }

  get bytes(): number {
    return this.data.byteLength + 8 * this.free.length;
  }

  /** It may replace `data`. */
  allocate(): number {
    if (this.isFull) this.grow();
    return this.free.length > 0 ? this.free.pop()! : this.end++;
  }

  release(slot: number): void {
    const { data, width } = this;
    for (let at = slot * width, end = at + width; at < end; at++) data[at] = 0;
    this.free.push(slot);
  }

  grow(): void {
    this.capacity = Math.ceil(this.end * 1.4) + 4;
    this.data = resized(this.data, this.capacity * this.width);
  }

  save(): SavedPool {
    return { ...saveRecords(this.fields, this.data.subarray(0, this.end * this.width)), free: this.free };
  }

  load(saved: SavedPool): void {
    this.data = loadRecords(this.fields, saved);
    this.end = this.data.length / this.width;
    this.free = [...saved.free];
    this.grow();
  }

  markTexts(live: Uint8Array): void {
    const isText = this.fields.map((field) => field.isText === true);
    markColumns(live, this.data, [0, this.end], isText);
  }
}

const GOLDEN = 0x9e3779b1 | 0;
const scratch = new Float64Array(1);
const scratchBits = new Int32Array(scratch.buffer);

/** Equal for values that group together: 0 and -0, and all NULLs. */
export function bitsOf(value: number): number {
  if (value !== value) return -1;
  scratch[0] = value + 0;
  const high = scratchBits[1]!;
  return scratchBits[0]! ^ high ^ (high >>> 14);
}

/** Fibonacci hashing: the high bits choose the bucket. */
export const mixHash = (hash: number, bits: number): number => Math.imul(((hash ^ (hash >>> 15)) + bits) | 0, GOLDEN);

function hashValues(from: Float64Array, at: number, count: number): number {
  let hash = 0;
  for (let i = 0; i < count; i++) hash = mixHash(hash, bitsOf(from[at + i]!));
  return hash;
}

export function sameValues(a: Float64Array, aAt: number, b: Float64Array, bAt: number, count: number): boolean {
  for (let i = 0; i < count; i++) {
    const x = a[aAt + i]!;
    const y = b[bAt + i]!;
    if (x !== y && (x === x || y === y)) return false;
  }
  return true;
}

/** A table whose buckets still fit the cache is kept sparse, so that a look-up seldom meets another key. */
const CACHED_BUCKETS = 16_384;

interface SavedKeyed extends SavedPool {
  readonly hashes: Int32Array;
  readonly touched: Int32Array;
}

/**
 * Records found by their first `keyCount` fields, through open addressing. Either `slotOf` or generated code
 * finds them, never both, since they hash differently.
 */
export class Keyed extends Pool {
  /** A slot plus one; zero is empty. */
  buckets = new Int32Array(2);
  shift = 31;
  /** Odd for the slots in use, zero for the others. */
  hashes = new Int32Array(0);
  /** The slots changed since the last results, for the owner to keep. */
  touched = new Int32Array(0);
  touchedCount = 0;

  constructor(
    fields: readonly Field[],
    readonly keyCount: number,
  ) {
    super(fields);
  }

  override get bytes(): number {
    return super.bytes + this.buckets.byteLength + 8 * this.capacity;
  }

  /** Finds or adds the record whose key starts at `from[at]`. */
  slotOf(from: Float64Array, at: number): number {
    const { buckets, data, width, keyCount, hashes } = this;
    const hash = hashValues(from, at, keyCount) | 1;
    for (let bucket = hash >>> this.shift; buckets[bucket] !== 0; bucket = (bucket + 1) & (buckets.length - 1)) {
      const slot = buckets[bucket]! - 1;
      if (hashes[slot] === hash && sameValues(data, slot * width, from, at, keyCount)) return slot;
    }
    const slot = this.insert(hash);
    copyValues(from, at, this.data, slot * width, keyCount);
    return slot;
  }

  /** Adds a record for a key that is absent. The caller writes the key. */
  insert(hash: number): number {
    const slot = this.allocate();
    this.hashes[slot] = hash | 1;
    this.place(slot);
    return slot;
  }

  override release(slot: number): void {
    const { buckets, hashes, shift } = this;
    const mask = buckets.length - 1;
    let hole = hashes[slot]! >>> shift;
    while (buckets[hole] !== slot + 1) hole = (hole + 1) & mask;
    // Later entries move up into the hole, so that no tombstones are needed.
    for (let next = (hole + 1) & mask; buckets[next] !== 0; next = (next + 1) & mask) {
      const home = hashes[buckets[next]! - 1]! >>> shift;
      if (((next - home) & mask) < ((next - hole) & mask)) continue;
      buckets[hole] = buckets[next]!;
      hole = next;
    }
    buckets[hole] = 0;
    hashes[slot] = 0;
    super.release(slot);
  }

  /** Releases every record, when `touched` lists them all. */
  releaseTouched(count: number): void {
    if (count * 64 < this.buckets.length) {
      for (let i = 0; i < count; i++) this.release(this.touched[i]!);
      return;
    }
    this.buckets.fill(0);
    this.hashes.fill(0, 0, this.end);
    this.data.fill(0, 0, this.end * this.width);
    this.end = 0;
    if (this.free.length > 0) this.free = [];
  }

  override grow(): void {
    super.grow();
    this.hashes = resized(this.hashes, this.capacity);
    this.touched = resized(this.touched, this.capacity);
    this.shift = Math.clz32(Math.max(2 * this.capacity, Math.min(8 * this.capacity, CACHED_BUCKETS)) - 1);
    this.buckets = new Int32Array(2 ** (32 - this.shift));
    for (let slot = 0; slot < this.end; slot++) if (this.hashes[slot] !== 0) this.place(slot);
  }

  override save(): SavedKeyed {
    return {
      ...super.save(),
      hashes: this.hashes.subarray(0, this.end),
      touched: this.touched.subarray(0, this.touchedCount),
    };
  }

  override load(saved: SavedKeyed): void {
    this.hashes = saved.hashes.slice();
    this.touched = saved.touched.slice();
    this.touchedCount = saved.touched.length;
    super.load(saved);
  }

  private place(slot: number): void {
    const { buckets } = this;
    let bucket = this.hashes[slot]! >>> this.shift;
    while (buckets[bucket] !== 0) bucket = (bucket + 1) & (buckets.length - 1);
    buckets[bucket] = slot + 1;
  }
}

export const namedFields = (...names: string[]): Field[] => names.map((name) => ({ name }));

/** Fields for values of these types. */
export const valueFields = (prefix: string, values: readonly { readonly type: string }[]): Field[] =>
  values.map(({ type }, index) => ({ name: `${prefix}${index}`, isText: type === 'text' }));
