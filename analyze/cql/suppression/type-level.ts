import type { Sequence } from './sequences.js';

/** Branch and bound is exact, and quick up to about this many free types. */
export const MOST_CONTESTED_TYPES = 20;

export const publicTypes = (sequences: readonly Sequence[]): Set<string> =>
  new Set(sequences.flatMap(({ types, weight }) => (weight > 0 ? types : [])));

/** The types that are wanted and also give something away. Any other is simply kept, or simply dropped. */
export function contestedTypes(sequences: readonly Sequence[]): string[] {
  const wanted = publicTypes(sequences);
  return [
    ...new Set(
      sequences.flatMap(({ types, weight }) => (weight < 0 && types.every((type) => wanted.has(type)) ? types : [])),
    ),
  ];
}

/**
 * Solves the 0-1 integer program: choose the types to keep, so as to maximise the sum of weight × matches over the
 * sequences whose types are all kept.
 */
export function typesToKeep(sequences: readonly Sequence[], matches: readonly number[]): Set<string> {
  const kept = publicTypes(sequences);
  const contested = contestedTypes(sequences);
  const terms = sequences.flatMap(({ types, weight }, index) => {
    if (!types.every((type) => kept.has(type))) return [];
    const needs = types.reduce(
      (bits, type) => (contested.includes(type) ? bits | (1 << contested.indexOf(type)) : bits),
      0,
    );
    return [{ needs, value: weight === -Infinity ? weight : weight * matches[index]! }];
  });

  let best = { utility: -Infinity, dropped: 0 };
  function branch(decided: number, dropped: number): void {
    // At best, every gain that is still possible is had, and every loss that is not yet certain is avoided.
    let bound = 0;
    for (const { needs, value } of terms)
      if ((needs & dropped) === 0 && (value > 0 || needs >>> decided === 0)) bound += value;
    if (bound <= best.utility) return;
    if (decided === contested.length) return void (best = { utility: bound, dropped });
    branch(decided + 1, dropped);
    branch(decided + 1, dropped | (1 << decided));
  }
  branch(0, 0);

  contested.forEach((type, bit) => best.dropped & (1 << bit) && kept.delete(type));
  return kept;
}
