/**
 * Every value in the engine is a double, and a string is its code here. Codes that no state holds are
 * swept now and then, so that passing keys and texts do not pile up.
 */
export class Dictionary {
  /** Generated code holds on to this array, so it is never replaced. */
  readonly texts: (string | undefined)[] = [];
  /** Changes whenever codes are freed; anything remembered by code is then void. */
  generation = 0;
  /** Roughly, for the strings held. */
  bytes = 0;
  private codes = new Map<string, number>();
  private free: number[] = [];

  get size(): number {
    return this.texts.length - this.free.length;
  }

  code(text: string): number {
    return this.codes.get(text) ?? this.add(text);
  }

  /** A code that may differ from those of equal strings. It saves hashing a string that no query compares. */
  looseCode(text: string): number {
    const code = this.free.pop() ?? this.texts.length;
    this.texts[code] = text;
    this.bytes += bytesOf(text);
    return code;
  }

  sweep(live: Uint8Array): void {
    const { texts, codes } = this;
    let kept = 0;
    for (const code of codes.values()) kept += live[code]!;
    // Whichever is less work: taking the dead out of the map, or putting the live into a new one.
    if (2 * kept < codes.size) this.share([...codes.values()].filter((code) => live[code]));
    else if (kept < codes.size) codes.forEach((code, text) => live[code] || codes.delete(text));
    for (let code = 0; code < texts.length; code++) if (!live[code]) texts[code] = undefined;
    this.recount();
  }

  save(): SavedDictionary {
    return { texts: this.texts, shared: Int32Array.from(this.codes.values()) };
  }

  load({ texts, shared }: SavedDictionary): void {
    this.texts.length = 0;
    for (const text of texts) this.texts.push(text);
    this.share(shared);
    this.recount();
  }

  private add(text: string): number {
    const code = this.looseCode(text);
    this.codes.set(text, code);
    return code;
  }

  private share(shared: Iterable<number>): void {
    this.codes = new Map();
    for (const code of shared) this.codes.set(this.texts[code]!, code);
  }

  private recount(): void {
    this.free = [];
    this.bytes = 0;
    for (let code = this.texts.length - 1; code >= 0; code--) {
      const text = this.texts[code];
      if (text === undefined) this.free.push(code);
      else this.bytes += bytesOf(text);
    }
    this.generation++;
  }
}

export interface SavedDictionary {
  readonly texts: readonly (string | undefined)[];
  readonly shared: Int32Array;
}

const bytesOf = (text: string): number => 64 + text.length;

const MEMO_SIZE = 4096;
/** Odd, and near the golden share of the size, so that neighbouring codes of the second string lie far apart. */
const MEMO_STRIDE = 2531;
const NO_CODE = -2;

/** Remembers the results of a function of one or two strings for recent codes. The code -1 is NULL. */
export class TextMemo {
  private readonly codes = new Int32Array(2 * MEMO_SIZE);
  private readonly results = new Float64Array(MEMO_SIZE);
  private generation = -1;

  constructor(
    private readonly dictionary: Dictionary,
    private readonly compute: (first: string | null, second: string | null) => number,
  ) {}

  get(first: number, second: number): number {
    const { codes } = this;
    const at = (first + Math.imul(second, MEMO_STRIDE)) & (MEMO_SIZE - 1);
    if (codes[2 * at] !== first || codes[2 * at + 1] !== second || this.generation !== this.dictionary.generation)
      this.fill(first, second, at);
    return this.results[at]!;
  }

  private fill(first: number, second: number, at: number): void {
    const { texts, generation } = this.dictionary;
    if (this.generation !== generation) this.codes.fill(NO_CODE);
    this.generation = generation;
    this.results[at] = this.compute(first < 0 ? null : texts[first]!, second < 0 ? null : texts[second]!);
    this.codes[2 * at] = first;
    this.codes[2 * at + 1] = second;
  }
}
