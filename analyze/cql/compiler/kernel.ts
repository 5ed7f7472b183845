import type { Term } from '../planner/term.js';
import type { Dictionary } from '../runtime/dictionary.js';
import { bitsOf, mixHash, type Keyed } from '../runtime/records.js';
import { emitTruth, emitValue } from './emit-term.js';
import { emitWrongSign } from './emit-wrong-sign.js';

/** Gives the code that reads a row's field. */
export type RowReader = (index: number) => string;

let kernelCount = 0;

/**
 * Writes one JavaScript function. Only the compiler's own words and numbers become source text:
 * names, literals and objects reach it through `slot`.
 */
export class Kernel {
  /** The codes of text literals, which must outlive sweeps of the dictionary. */
  readonly pinned: number[] = [];
  /** The code that numbers a row, in operators that can. */
  arrival = '';
  private readonly prologue: string[] = [];
  private readonly lines: string[] = [];
  private readonly slots = new Map<unknown, string>();
  private readonly readers = new Map<RowReader, number>();
  /** For each open block, the variables that already hold a value. */
  private readonly known = [new Map<string, string>()];
  private names = 0;

  constructor(readonly dictionary: Dictionary) {}

  slot(value: unknown): string {
    return this.slots.getOrInsertComputed(value, () => `$${this.slots.size}`);
  }

  name(): string {
    return `v${this.names++}`;
  }

  line(code: string): void {
    this.lines.push(code);
  }

  /** Declares a constant, and returns its name. */
  define(code: string): string {
    const name = this.name();
    this.line(`const ${name} = ${code};`);
    return name;
  }

  /** Declares a variable, and returns its name. */
  variable(code: string): string {
    const name = this.name();
    this.line(`let ${name} = ${code};`);
    return name;
  }

  block(head: string, body: () => void): void {
    this.line(`${head} {`);
    this.known.push(new Map());
    body();
    this.known.pop();
    this.line('}');
  }

  /** A block that `body` can leave with the statement it is given. */
  escapable(body: (leave: string) => void): void {
    const label = this.name();
    this.block(`${label}:`, () => body(`break ${label};`));
  }

  /** Emits code once for each key, for as long as its variable is in scope. */
  once(key: string, emit: () => string): string {
    let name = this.known.findLast((names) => names.has(key))?.get(key);
    if (name === undefined) this.known.at(-1)!.set(key, (name = emit()));
    return name;
  }

  /** The name of a double that holds the term's value. */
  value(term: Term, row: RowReader): string {
    if (!this.readers.has(row)) this.readers.set(row, this.readers.size);
    return this.once(`${this.readers.get(row)} ${term.key}`, () => this.define(emitValue(this, term, row)));
  }

  values(terms: readonly Term[], row: RowReader): string[] {
    return terms.map((term) => this.value(term, row));
  }

  /** A JavaScript condition that holds when the term is TRUE. */
  truth(term: Term, row: RowReader): string {
    return emitTruth(this, term, row);
  }

  /** Runs `otherwise` at the first of the conditions that is not TRUE. */
  require(conditions: readonly Term[], row: RowReader, otherwise: string): void {
    for (const condition of conditions) {
      const isRuledOut = emitWrongSign(this, condition, row);
      if (isRuledOut) this.line(`if (${isRuledOut}) ${otherwise}`);
      this.line(`if (!(${this.truth(condition, row)})) ${otherwise}`);
    }
  }

  /** Appends a change to the `Rows` that the code `rows` gives. */
  emit(rows: string, time: string, sign: string, values: readonly string[]): void {
    const at = this.define(`${rows}.append()`);
    this.assign(this.define(`${rows}.data`), at, [time, sign, ...values]);
  }

  assign(data: string, at: string, values: readonly string[]): void {
    values.forEach((value, index) => this.line(`${data}[${at} + ${index}] = ${value};`));
  }

  /**
   * Looks a key up. Returns the variable for its slot, which is -1 if it is absent.
   * Keys that come in the order in which they first came are found without hashing: in the slot after the last.
   */
  find(table: Keyed, keys: readonly string[], arrays = this.arraysOf(table)): string {
    const { data, buckets, hashes } = arrays;
    const guess = this.name();
    this.prologue.push(`let ${guess} = 0;`);
    const slot = this.variable(guess);
    const isEqual =
      keys.map((key, index) => same(`${data}[Math.imul(${slot}, ${table.width}) + ${index}]`, key)).join(' && ') ||
      'true';
    this.block(`if (!(${slot} < ${hashes}.length && ${isEqual} && ${hashes}[${slot}] !== 0))`, () => {
      const bucket = this.variable(`${this.hash(table, keys)} >>> ${this.slot(table)}.shift`);
      this.line(`while ((${slot} = ${buckets}[${bucket}] - 1) >= 0 && !(${isEqual}))`);
      this.line(`  ${bucket} = (${bucket} + 1) & (${buckets}.length - 1);`);
    });
    this.line(`${guess} = (${slot} + 1) | 0;`);
    return slot;
  }

  /** Adds the key that `find` did not find, and sets its variable. It may replace the table's arrays. */
  insert(table: Keyed, keys: readonly string[], slot: string): void {
    this.line(`${slot} = ${this.slot(table)}.insert(${this.hash(table, keys)}) | 0;`);
    this.assign(this.define(`${this.slot(table)}.data`), `${slot} * ${table.width}`, keys);
  }

  arraysOf(table: Keyed): { data: string; buckets: string; hashes: string } {
    const read = (name: string): string => this.define(`${this.slot(table)}.${name}`);
    return { data: read('data'), buckets: read('buckets'), hashes: read('hashes') };
  }

  private hash(table: Keyed, keys: readonly string[]): string {
    return keys.reduce((hash, key, index) => {
      const bits = table.fields[index]!.isText ? `(${key} + 1) | 0` : `${this.slot(bitsOf)}(${key})`;
      return `${this.slot(mixHash)}(${hash}, ${bits})`;
    }, '0');
  }

  build<Built>(parameters: string): Built {
    const slots = [...this.slots.values()].map((name, index) => `const ${name} = slots[${index}];`);
    // As globals, these would be looked up in branches not yet taken, and make V8 box the doubles around them.
    const body = [...this.prologue, ...this.lines]
      .join('\n')
      .replaceAll(/\bNaN\b/g, '(0 / 0)')
      .replaceAll(/\bInfinity\b/g, '(1 / 0)')
      // V8 would check each sum that makes an index for overflow.
      .replaceAll(/\[(\w+ \+ \d+)\]/g, '[($1) | 0]');
    // Equal source would share one compiled function, which V8 could then not specialise on its slots.
    const source = `'use strict'; ${slots.join(' ')}\nreturn function kernel${kernelCount++}(${parameters}) {\n${body}\n};`;
    return new Function('slots', source)([...this.slots.keys()]) as Built;
  }
}

/** Equality in which NULL equals NULL. */
export const same = (a: string, b: string): string => `(${a} === ${b} || (${b} !== ${b} && ${a} !== ${a}))`;

export const anyNull = (values: readonly string[]): string =>
  values.map((value) => `${value} !== ${value}`).join(' || ') || 'false';

export const readerAt =
  (data: string, at: string): RowReader =>
  (index) =>
    `${data}[${at} + ${index}]`;
