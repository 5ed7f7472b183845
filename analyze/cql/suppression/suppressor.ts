import type { Value } from '../batch.js';
import { KeyedStates } from '../stream-functions/keyed.js';
import { dropExpired, expectedMatches, takeEvent, type Begun, type Sequence } from './sequences.js';
import { publicTypes, typesToKeep } from './type-level.js';

const SOLVE_EVERY_EVENTS = 2000;
const BEGUN_BYTES = 100;

export type Method = 'hybrid' | 'types';

/** Each sequence's partial matches, among the events that arrived and among those that were published. */
interface Partials {
  readonly arrived: Begun[][];
  readonly published: Begun[][];
}

/** What the stream has been like. It starts as if each sequence had matched once, and each type had come once a window. */
interface Experience {
  readonly matches: number[];
  readonly arrivals: Map<string, number>;
  activeMs: number;
  events: number;
  solveAt: number;
  kept: Set<string>;
}

/** Decides, as each event arrives, whether a feed publishes it. */
export class Suppressor {
  private readonly partials: KeyedStates<Partials>;
  private experience: Experience;

  constructor(
    private readonly sequences: readonly Sequence[],
    private readonly withinMs: number,
    private readonly method: Method,
  ) {
    this.partials = new KeyedStates(withinMs, () => ({
      arrived: sequences.map(() => []),
      published: sequences.map(() => []),
    }));
    const matches = sequences.map(() => 1);
    const arrivals = new Map([...publicTypes(sequences)].map((type) => [type, 1]));
    this.experience = {
      matches,
      arrivals,
      activeMs: 0,
      events: 0,
      solveAt: 100,
      kept: typesToKeep(sequences, matches),
    };
  }

  get bytes(): number {
    return this.partials.bytes(({ arrived }) =>
      arrived.reduce((sum, begun) => sum + 2 * BEGUN_BYTES * (1 + begun.length), 0),
    );
  }

  publishes(key: Value, type: string, at: number): boolean {
    // A type that no public sequence names has no worth, and could only give something away.
    if (!this.experience.arrivals.has(type)) return false;
    const { state, quietMs } = this.partials.visit(key, at);
    const involved = this.sequences.flatMap((sequence, index) => (sequence.types.includes(type) ? [index] : []));
    for (const index of involved)
      for (const partials of [state.arrived, state.published]) dropExpired(partials[index]!, at - this.withinMs);
    this.learn(involved, state.arrived, type, at, quietMs);

    const isHybrid = this.method === 'hybrid';
    if (!isHybrid && !this.experience.kept.has(type)) return false;
    let utility = 0;
    for (const index of involved) {
      const sequence = this.sequences[index]!;
      if (!isHybrid && sequence.weight > -Infinity) continue;
      // The type-level choice changes as the stream does, so that method too checks what would complete right now.
      const expected = expectedMatches(
        sequence,
        state.published[index]!,
        type,
        at,
        this.withinMs,
        isHybrid ? this.rateOf : () => 0,
      );
      if (expected > 0) utility += sequence.weight * expected;
    }
    if (utility < 0) return false;
    for (const index of involved) takeEvent(this.sequences[index]!, state.published[index]!, type, at);
    return true;
  }

  save(): unknown {
    return [this.experience, this.partials.save()];
  }

  restore([experience, partials]: [Experience, unknown]): void {
    this.experience = experience;
    this.partials.restore(partials);
  }

  /** Later events are expected to follow the type-level choice. */
  private readonly rateOf = (type: string): number => {
    const { kept, arrivals, activeMs } = this.experience;
    return kept.has(type) ? arrivals.get(type)! / activeMs : 0;
  };

  private learn(involved: readonly number[], arrived: Begun[][], type: string, at: number, quietMs: number): void {
    const { experience, sequences } = this;
    for (const index of involved) experience.matches[index]! += takeEvent(sequences[index]!, arrived[index]!, type, at);
    experience.arrivals.set(type, experience.arrivals.get(type)! + 1);
    experience.activeMs += quietMs;
    if (++experience.events < experience.solveAt) return;
    experience.kept = typesToKeep(sequences, experience.matches);
    experience.solveAt += Math.min(experience.events, SOLVE_EVERY_EVENTS);
  }
}
