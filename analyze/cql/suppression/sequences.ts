/** Event types in order, with any others between them. The weight is -Infinity for one that must never appear. */
export interface Sequence {
  readonly types: readonly string[];
  readonly weight: number;
}

/** The matches that one first event has begun: `counts[n]` of them have taken n + 1 events. */
export interface Begun {
  readonly at: number;
  readonly counts: number[];
}

export function dropExpired(begun: Begun[], oldest: number): void {
  const live = begun.findIndex(({ at }) => at >= oldest);
  begun.splice(0, live < 0 ? begun.length : live);
}

/** Adds an event to a sequence's partial matches, and gives how many matches it completes. */
export function takeEvent({ types }: Sequence, begun: Begun[], type: string, at: number): number {
  const last = types.length - 1;
  let completed = 0;
  for (let position = last; position > 0; position--) {
    if (types[position] !== type) continue;
    for (const { counts } of begun) {
      if (position === last) completed += counts[position - 1]!;
      else counts[position]! += counts[position - 1]!;
    }
  }
  if (types[0] !== type) return completed;
  if (last === 0) return 1;
  begun.push({ at, counts: Array.from({ length: last }, (_, position) => Number(position === 0)) });
  return completed;
}

/** How many matches an event would be part of, if later events of each type came at random at `rateOf` a millisecond. */
export function expectedMatches(
  { types }: Sequence,
  begun: readonly Begun[],
  type: string,
  at: number,
  withinMs: number,
  rateOf: (type: string) => number,
): number {
  let expected = 0;
  // In a time t, the types after a position come in order (product of their rates) * t^n / n! times.
  for (let position = types.length - 1, factor = 1; position >= 0 && factor > 0; position--) {
    const toCome = types.length - 1 - position;
    if (types[position] === type) {
      if (position === 0) expected += factor * withinMs ** toCome;
      else
        for (const first of begun)
          expected += factor * first.counts[position - 1]! * (first.at + withinMs - at) ** toCome;
    }
    factor *= rateOf(types[position]!) / (toCome + 1);
  }
  return expected;
}
