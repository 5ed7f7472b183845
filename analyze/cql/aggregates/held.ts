import type { Store } from '../runtime/store.js';

/** State of varying size for each group. It is plain data, so that it can be checkpointed as it is. */
export abstract class Held<State> implements Store<(State | undefined)[]> {
  protected states: (State | undefined)[] = [];

  protected abstract create(): State;

  /** How many numbers a state holds. */
  protected abstract sizeOf(state: State): number;

  /** The dictionary codes in a state. */
  protected textsOf(_state: State): Iterable<number> {
    return [];
  }

  get bytes(): number {
    let bytes = 8 * this.states.length;
    for (const state of this.states) if (state !== undefined) bytes += 96 + 8 * this.sizeOf(state);
    return bytes;
  }

  clear(slot: number): void {
    if (slot < this.states.length) this.states[slot] = undefined;
  }

  save(): (State | undefined)[] {
    return this.states;
  }

  load(saved: (State | undefined)[]): void {
    this.states = saved;
  }

  markTexts(live: Uint8Array): void {
    for (const state of this.states) if (state !== undefined) for (const code of this.textsOf(state)) live[code] = 1;
  }

  protected stateOf(slot: number): State {
    while (this.states.length <= slot) this.states.push(undefined);
    return (this.states[slot] ??= this.create());
  }
}

/** Held state that takes values, perhaps with a key that orders them, and gives a result. */
export interface ValueHolder extends Store {
  add(slot: number, value: number, key: number): void;
  remove(slot: number, value: number, key: number): void;
  result(slot: number, part: number): number;
  clear(slot: number): void;
}

/** The copies of each value, for DISTINCT. */
export class Copies extends Held<Map<number, number>> {
  constructor(private readonly isText: boolean) {
    super();
  }

  /** Returns whether the value appeared or vanished. */
  change(slot: number, value: number, sign: number): boolean {
    const copies = this.stateOf(slot);
    const before = copies.get(value) ?? 0;
    if (before + sign === 0) copies.delete(value);
    else copies.set(value, before + sign);
    return before === 0 || before + sign === 0;
  }

  protected create(): Map<number, number> {
    return new Map();
  }

  protected sizeOf(copies: Map<number, number>): number {
    return 5 * copies.size;
  }

  protected override textsOf(copies: Map<number, number>): Iterable<number> {
    return this.isText ? copies.keys() : [];
  }
}
