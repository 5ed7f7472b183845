/** The fading mean of a value at each point of a cycle, kept at evenly spaced knots and interpolated between them. */
export interface Cycle {
  readonly knotMinutes: number;
  /** The share of what it knows that one more round replaces. */
  readonly fade: number;
  /** Observations' worth of belief that the value is zero. */
  readonly doubt: number;
  /** For each knot, a weighted sum and its weight. */
  readonly knots: Float32Array;
}

export const newCycle = (periodMinutes: number, knotMinutes: number, fade: number, doubt: number): Cycle => ({
  knotMinutes,
  fade,
  doubt,
  knots: new Float32Array((2 * periodMinutes) / knotMinutes),
});

function addToKnot({ knots, fade, knotMinutes }: Cycle, knot: number, value: number, weight: number): void {
  const at = (2 * knot) % knots.length;
  const kept = 1 - (fade * weight) / knotMinutes;
  knots[at] = knots[at]! * kept + weight * value;
  knots[at + 1] = knots[at + 1]! * kept + weight;
}

export function addToCycle(cycle: Cycle, minute: number, value: number): void {
  const position = minute / cycle.knotMinutes;
  const knot = position | 0;
  addToKnot(cycle, knot, value, 1 - (position - knot));
  if (position > knot) addToKnot(cycle, knot + 1, value, position - knot);
}

export function cycleAt({ knots, knotMinutes, doubt }: Cycle, minute: number): number {
  const position = minute / knotMinutes;
  const knot = position | 0;
  const toNext = position - knot;
  const at = (2 * knot) % knots.length;
  const next = at + 2 === knots.length ? 0 : at + 2;
  const sum = knots[at]! * (1 - toNext) + knots[next]! * toNext;
  return sum / (knots[at + 1]! * (1 - toNext) + knots[next + 1]! * toNext + doubt);
}
