import { copyValues, markColumns, Overrun, resized, type Store } from './store.js';

/** Every row begins with its instant and its sign, 1 or -1. Its columns follow. */
export const TIME = 0;
export const SIGN = 1;
export const FIRST_COLUMN = 2;

const NO_DATA = new Float64Array(0);
/** A fleet that is scraped gives all its rows at one instant, and none in the rounds until the next. */
const ROUNDS_BETWEEN_BURSTS = 1000;

/** Rows of doubles, one after another. Operators pass changes to each other in these, in time order. */
export class Rows {
  data: Float64Array = NO_DATA;
  length = 0;
  /** Growing past this throws `Overrun`. */
  maxBytes = Infinity;
  private roomyFor = 0;

  constructor(readonly width: number) {}

  /** Adds a row and returns its offset. It may replace `data`. */
  append(): number {
    const at = this.length * this.width;
    if (at === this.data.length) this.reserve(1);
    this.length++;
    return at;
  }

  /** Adds a row whose columns start at `from[at]`. */
  add(time: number, sign: number, from: Float64Array, at: number): void {
    const target = this.append();
    const { data } = this;
    data[target + TIME] = time;
    data[target + SIGN] = sign;
    copyValues(from, at, data, target + FIRST_COLUMN, this.width - FIRST_COLUMN);
  }

  addAll(rows: Rows, from = 0, to = rows.length): void {
    this.reserve(to - from);
    this.data.set(rows.data.subarray(from * this.width, to * this.width), this.length * this.width);
    this.length += to - from;
  }

  reserve(more: number): void {
    const needed = this.length + more;
    if (needed * this.width <= this.data.length) return;
    if (needed * this.width * 8 > this.maxBytes)
      throw new Overrun(`one step of it needs more than its ${this.maxBytes} bytes of memory`);
    this.data = resized(this.data, Math.max(16, needed, Math.ceil(this.length * 1.5)) * this.width);
  }

  /** The instant of a row; Infinity past the end. */
  timeAt(row: number): number {
    return row < this.length ? this.data[row * this.width]! : Infinity;
  }

  /** Empties it, and gives back the memory of a burst that has not come again for long. */
  clear(): void {
    const isRoomy = this.data.length > 1 << 18 && this.length * this.width * 8 < this.data.length;
    this.roomyFor = isRoomy ? this.roomyFor + 1 : 0;
    if (this.roomyFor > ROUNDS_BETWEEN_BURSTS) this.data = NO_DATA;
    this.length = 0;
  }
}

export interface Field {
  /** State is restored field by field, by name. */
  readonly name: string;
  readonly isText?: boolean;
}

export interface SavedRecords {
  readonly names: readonly string[];
  readonly data: Float64Array;
}

export function saveRecords(fields: readonly Field[], data: Float64Array): SavedRecords {
  return { names: fields.map(({ name }) => name), data };
}

/** Lays saved records out as `fields`. A shared operator has fewer fields once one of its queries is gone. */
export function loadRecords(fields: readonly Field[], { names, data }: SavedRecords): Float64Array {
  const places = fields.map(({ name }) => names.indexOf(name));
  if (places.includes(-1)) throw new Error(`the field ${fields[places.indexOf(-1)]!.name} is missing`);
  if (places.length === names.length && places.every((place, field) => place === field)) return data;
  const loaded = new Float64Array((data.length / names.length) * places.length);
  for (let from = 0, to = 0; from < data.length; from += names.length)
    for (const place of places) loaded[to++] = data[from + place]!;
  return loaded;
}

export interface SavedQueue extends SavedRecords {
  readonly origin: number;
}

/** Rows that leave in the order in which they came. Those from `head` to `length` are present. */
export class Queue extends Rows implements Store<SavedQueue> {
  head = 0;
  /** How many rows came before the one at offset 0. */
  origin = 0;

  constructor(private readonly fields: readonly Field[]) {
    super(fields.length);
  }

  get size(): number {
    return this.length - this.head;
  }

  get bytes(): number {
    return this.data.byteLength;
  }

  /** Moves the rows to the front when it runs out of room, so offsets do not outlive a call. */
  override reserve(more: number): void {
    const { data, width, size } = this;
    const wanted = Math.max(16, Math.ceil((size + more) * 1.5)) * width;
    const isRoomy = data.length > Math.max(4 * wanted, 1 << 16);
    if ((this.length + more) * width <= data.length && !isRoomy) return;
    if (isRoomy || wanted > data.length * 1.2 || (size + more) * width > data.length)
      this.data = resized(data.subarray(this.head * width, this.length * width), wanted);
    else data.copyWithin(0, this.head * width, this.length * width);
    this.origin += this.head;
    this.head = 0;
    this.length = size;
  }

  save(): SavedQueue {
    const present = this.data.subarray(this.head * this.width, this.length * this.width);
    return { ...saveRecords(this.fields, present), origin: this.origin + this.head };
  }

  load(saved: SavedQueue): void {
    this.origin = saved.origin;
    // A view would keep the whole checkpoint in memory.
    this.data = loadRecords(this.fields, saved).slice();
    this.head = 0;
    this.length = this.data.length / this.width;
  }

  markTexts(live: Uint8Array): void {
    const isText = this.fields.map((field) => field.isText === true);
    markColumns(live, this.data, [this.head, this.length], isText);
  }
}
