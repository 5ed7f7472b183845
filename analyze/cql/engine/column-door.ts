import type { Dictionary } from '../runtime/dictionary.js';
import { TIME } from '../runtime/rows.js';
import { resized } from '../runtime/store.js';
import type { ColumnInfo } from '../types.js';
import { encodeValue, refuse } from './values.js';
import type { TextUse } from './text-use.js';

const NO_CODES = new Int32Array(0);

/** Below this share of right guesses, guessing costs more than it saves, and rests this many times as long as it was tried. */
const WORTH_GUESSING = 0.5;
const REST_FACTOR = 32;

const ENTRIES_CHECKED = 256;

/** Whether a dictionary has only grown. A large one is spot-checked, which catches an array that was filled anew. */
function stillHolds(texts: readonly string[], copy: readonly string[]): boolean {
  const step = Math.ceil(copy.length / ENTRIES_CHECKED);
  for (let i = copy.length - 1; i >= 0; i -= step) if (texts[i] !== copy[i]) return false;
  return true;
}

/** Turns the values that come for one column into the engine's doubles. */
export class ColumnDoor {
  use: TextUse = 'compared';
  misses = 0;
  private guesses = 0;
  private restsFor = 0;
  private successors = new Int32Array(0);
  private translations = new WeakMap<readonly string[], { copy: string[]; codes: Int32Array }>();
  private generation = -1;

  constructor(
    private readonly stream: string,
    readonly column: ColumnInfo,
    /** Its place in a row. */
    readonly place: number,
    private readonly dictionary: Dictionary,
  ) {}

  /** For any value that generated code does not take at a glance. */
  encode(value: unknown, row: number): number {
    const encoded = encodeValue(value, this.column.type, this.dictionary);
    if (encoded === undefined || (this.place === TIME && Number.isNaN(encoded)))
      refuse(this.stream, row, this.column, value);
    return encoded;
  }

  /**
   * For each code, the code that last followed it, plus one; empty when that has been a poor guide.
   * Telemetry comes in much the same order each interval, and comparing two strings is cheaper than a look-up.
   */
  successorsFor(rowCount: number): Int32Array {
    this.forgetIfSwept();
    const { length } = this.dictionary.texts;
    if (this.guesses > 3 * length + 1000) {
      if (this.misses > (1 - WORTH_GUESSING) * this.guesses) this.restsFor = REST_FACTOR * this.guesses;
      this.misses = this.guesses = 0;
    }
    if ((this.restsFor -= rowCount) > 0) return NO_CODES;
    this.guesses += rowCount;
    if (this.successors.length < length) this.successors = resized(this.successors, 2 * length);
    return this.successors;
  }

  /** The engine's code, plus one, for each entry of a batch's dictionary that has been met. */
  translationOf(texts: readonly string[]): Int32Array {
    this.forgetIfSwept();
    let known = this.translations.get(texts);
    if (!known || !stillHolds(texts, known.copy))
      this.translations.set(texts, (known = { copy: texts.slice(), codes: new Int32Array(texts.length) }));
    while (known.copy.length < texts.length) known.copy.push(texts[known.copy.length]!);
    if (known.codes.length < texts.length) known.codes = resized(known.codes, 2 * texts.length);
    return known.codes;
  }

  translate(texts: readonly string[], code: number, known: Int32Array, row: number, rowCount: number): number {
    const text = texts[code];
    if (typeof text !== 'string') refuse(this.stream, row, this.column, `the code ${code}, which its dictionary lacks`);
    // Sharing a code lets a function of the text be remembered, which is in vain when nearly every row has its own.
    const isShared = this.use === 'compared' || (this.use === 'scanned' && 2 * texts.length < rowCount);
    const own = isShared ? this.dictionary.code(text) : this.dictionary.looseCode(text);
    if (code < known.length) known[code] = own + 1;
    return own;
  }

  setUse(use: TextUse): void {
    this.use = use;
    this.generation = -1;
  }

  private forgetIfSwept(): void {
    if (this.generation === this.dictionary.generation) return;
    this.generation = this.dictionary.generation;
    this.translations = new WeakMap();
    this.successors = new Int32Array(0);
    // Learning the order again must not count on top of having learnt it once.
    this.misses = this.guesses = 0;
  }
}
