import type { Batch, Column, Value } from '../batch.js';
import { Kernel } from '../compiler/kernel.js';
import { fieldsIn } from '../planner/term.js';
import type { Dictionary } from '../runtime/dictionary.js';
import { SIGN, TIME, type Rows } from '../runtime/rows.js';
import type { Change, ChangeBatch } from '../types.js';
import type { Entry } from './catalog.js';

export type RowDecoder = (data: Float64Array, at: number) => Record<string, Value>;

/** Where each of an entry's columns lies in the rows of its port. */
const placesOf = ({ view }: Entry): number[] => view!.terms.map((term) => fieldsIn([term])[0]!.index);

function rowDecoder(entry: Entry, dictionary: Dictionary): RowDecoder {
  const kernel = new Kernel(dictionary);
  const places = placesOf(entry);
  // Copying an object of the right shape is quicker than building one from computed names.
  const blank = Object.fromEntries(entry.columns.map(({ name }) => [name, null]));
  kernel.line(`const row = { ...${kernel.slot(blank)} };`);
  entry.columns.forEach(({ name, type }, index) => {
    const value = kernel.define(`data[at + ${places[index]}]`);
    const decoded =
      type === 'text'
        ? `${kernel.slot(dictionary.texts)}[${value} | 0]`
        : `${value} ${type === 'boolean' ? '=== 1' : '+ 0'}`;
    kernel.line(`if (${value} === ${value}) row[${kernel.slot(name)}] = ${decoded};`);
  });
  kernel.line('return row;');
  return kernel.build('data, at');
}

function numbersAt({ data, width, length }: Rows, place: number): Float64Array {
  const values = new Float64Array(length);
  for (let i = 0; i < length; i++) values[i] = data[i * width + place]!;
  return values;
}

/** For each of the engine's codes, its code plus one in the column being made. All zeros between uses. */
let recoded = new Int32Array(0);

function textsAt({ data, width, length }: Rows, place: number, { texts }: Dictionary): Column {
  if (recoded.length < texts.length) recoded = new Int32Array(2 * texts.length);
  const dictionary: string[] = [];
  const codes = new Int32Array(length);
  const used: number[] = [];
  for (let i = 0; i < length; i++) {
    const value = data[i * width + place]!;
    const code = value | 0;
    if (value >= 0 && recoded[code] === 0) {
      recoded[code] = dictionary.push(texts[code]!);
      used.push(code);
    }
    codes[i] = value >= 0 ? recoded[code]! - 1 : -1;
  }
  for (const code of used) recoded[code] = 0;
  return { dictionary, codes };
}

export function batchOf(entry: Entry, rows: Rows, dictionary: Dictionary): Batch {
  const places = placesOf(entry);
  const columns = entry.columns.map(({ name, type }, index) => {
    const place = places[index]!;
    return [name, type === 'text' ? textsAt(rows, place, dictionary) : numbersAt(rows, place)] as const;
  });
  return { length: rows.length, columns: Object.fromEntries(columns) };
}

function changeBatch(entry: Entry, rows: Rows, dictionary: Dictionary): ChangeBatch {
  const signs = new Int8Array(rows.length);
  for (let i = 0; i < rows.length; i++) signs[i] = rows.data[i * rows.width + SIGN]!;
  return { ...batchOf(entry, rows, dictionary), at: numbersAt(rows, TIME), signs };
}

interface RowSubscription {
  readonly entry: Entry;
  readonly onRow: (change: Change) => void;
}

interface BatchSubscription {
  readonly entry: Entry;
  readonly onBatch: (changes: ChangeBatch) => void;
}

export type Subscription = RowSubscription | BatchSubscription;

interface Reader {
  readonly subscription: RowSubscription;
  readonly data: Float64Array;
  readonly width: number;
  readonly end: number;
  readonly decode: RowDecoder;
  at: number;
}

/** Hands each round's changes to the listeners. */
export class Delivery {
  readonly subscriptions = new Set<Subscription>();
  private readonly decoders = new WeakMap<object, RowDecoder>();

  decoderFor(entry: Entry, dictionary: Dictionary): RowDecoder {
    return this.decoders.getOrInsertComputed(entry.view!, () => rowDecoder(entry, dictionary));
  }

  /** A listener that throws costs no other its rows; what it threw goes to `faults`. */
  deliver(dictionary: Dictionary, faults: unknown[]): void {
    const readers: Reader[] = [];
    const batches: [BatchSubscription, ChangeBatch][] = [];
    for (const subscription of this.subscriptions) {
      const { entry } = subscription;
      const rows = entry.view?.port.rows;
      if (!rows?.length) continue;
      if ('onBatch' in subscription) {
        batches.push([subscription, changeBatch(entry, rows, dictionary)]);
        continue;
      }
      const end = rows.length * rows.width;
      // A listener may push, which moves the rows that a stream's port shows.
      const data = entry.kind === 'stream' ? rows.data.slice(0, end) : rows.data;
      readers.push({ subscription, data, width: rows.width, end, decode: this.decoderFor(entry, dictionary), at: 0 });
    }
    for (const { reader, until } of inTimeOrder(readers)) this.deliverRows(reader, until, faults);
    for (const [subscription, batch] of batches) {
      try {
        if (this.subscriptions.has(subscription)) subscription.onBatch(batch);
      } catch (error) {
        faults.push(error);
      }
    }
  }

  private deliverRows(reader: Reader, until: number, faults: unknown[]): void {
    const { subscription, data, width, end, decode } = reader;
    for (; reader.at < end && data[reader.at]! <= until; reader.at += width) {
      if (!this.subscriptions.has(subscription)) continue;
      try {
        subscription.onRow({
          at: data[reader.at]!,
          sign: data[reader.at + SIGN]! > 0 ? '+' : '-',
          row: decode(data, reader.at),
        });
      } catch (error) {
        faults.push(error);
      }
    }
  }
}

/** The turns of the readers: by instant, and within one by order of subscription. */
function inTimeOrder(readers: readonly Reader[]): { reader: Reader; until: number }[] {
  if (readers.length < 2) return readers.map((reader) => ({ reader, until: Infinity }));
  const turns: { reader: Reader; until: number }[] = [];
  for (const reader of readers) {
    const { data, width, end } = reader;
    for (let at = 0; at < end; at += width)
      if (at === 0 || data[at] !== data[at - width]) turns.push({ reader, until: data[at]! });
  }
  return turns.sort((a, b) => a.until - b.until);
}
