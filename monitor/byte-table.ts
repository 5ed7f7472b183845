const grown = (array: Int32Array, length: number): Int32Array<ArrayBuffer> => {
  const larger = new Int32Array(length);
  larger.set(array);
  return larger;
};

export const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/** Numbers distinct runs of bytes 0, 1, 2…, so that text seen before costs no string and no object. */
export class ByteTable {
  size = 0;
  /** Pairs of hash and number + 1. */
  private slots = new Int32Array(128);
  private ends = new Int32Array(64);
  private store = new Uint8Array(1024);
  private stored = viewOf(this.store);
  // A sender who knew the seed could make every key collide.
  private readonly seed = (Math.random() * 2 ** 32) | 0;

  get storedBytes(): number {
    return this.ends[this.size]!;
  }

  lengthOf(id: number): number {
    return this.ends[id + 1]! - this.ends[id]!;
  }

  /** Whether `id` is the number of these bytes. */
  holds(id: number, view: DataView, start: number, end: number): boolean {
    const from = this.ends[id]!;
    if (this.ends[id + 1]! - from !== end - start) return false;
    const { stored } = this;
    const shift = from - start;
    let at = start;
    for (; at + 4 <= end; at += 4) if (view.getInt32(at, true) !== stored.getInt32(at + shift, true)) return false;
    for (; at < end; at++) if (view.getUint8(at) !== stored.getUint8(at + shift)) return false;
    return true;
  }

  /** The number of these bytes. New bytes get the former `size`. */
  intern(view: DataView, start: number, end: number): number {
    let hash = this.seed;
    let at = start;
    for (; at + 4 <= end; at += 4) {
      hash = Math.imul(hash ^ view.getInt32(at, true), 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    for (; at < end; at++) hash = Math.imul(hash ^ view.getUint8(at), 0x85ebca6b);
    hash ^= hash >>> 16;

    const { slots } = this;
    const mask = slots.length - 2;
    let slot = (hash << 1) & mask;
    for (; slots[slot + 1] !== 0; slot = (slot + 2) & mask) {
      if (slots[slot] === hash && this.holds(slots[slot + 1]! - 1, view, start, end)) return slots[slot + 1]! - 1;
    }
    this.keep(new Uint8Array(view.buffer, view.byteOffset + start, end - start));
    slots[slot] = hash;
    slots[slot + 1] = this.size;
    if (this.size * 4 > slots.length) this.spread();
    return this.size - 1;
  }

  private keep(bytes: Uint8Array): void {
    const from = this.storedBytes;
    if (from + bytes.length > this.store.length) {
      const store = new Uint8Array(2 * (from + bytes.length));
      store.set(this.store);
      this.store = store;
      this.stored = viewOf(store);
    }
    this.store.set(bytes, from);
    if (this.size + 2 > this.ends.length) this.ends = grown(this.ends, 2 * this.ends.length);
    this.ends[++this.size] = from + bytes.length;
  }

  private spread(): void {
    const old = this.slots;
    const slots = (this.slots = new Int32Array(2 * old.length));
    const mask = slots.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let slot = (old[from]! << 1) & mask;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
      slots[slot] = old[from]!;
      slots[slot + 1] = old[from + 1]!;
    }
  }
}
