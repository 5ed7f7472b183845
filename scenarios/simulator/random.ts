/** Numbers that repeat for a seed: the Lehmer generator with the multiplier 48271. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = (Math.abs(Math.trunc(seed)) % 2_147_483_646) + 1;
    // Near seeds begin alike.
    for (let skipped = 0; skipped < 4; skipped++) this.#step();
  }

  /** Above 0 and below 1. */
  next(): number {
    return this.#step() / 2_147_483_647;
  }

  /** A whole number, either end included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  chance(share: number): boolean {
    return this.next() < share;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)]!;
  }

  uniform(low = 0, high = 1): number {
    return low + (high - low) * this.next();
  }

  normal(): number {
    return Math.sqrt(-2 * Math.log(this.uniform())) * Math.cos(this.uniform(0, 2 * Math.PI));
  }

  /** Student's t, scaled to a variance of one. */
  student(freedom: number): number {
    const radius = Math.sqrt((freedom - 2) * (this.uniform() ** (-2 / freedom) - 1));
    return radius * Math.cos(this.uniform(0, 2 * Math.PI));
  }

  poisson(mean: number): number {
    if (mean > 20) return Math.max(0, Math.round(mean + Math.sqrt(mean) * this.normal()));
    let count = 0;
    for (let left = Math.exp(mean) * this.uniform(); left > 1; left *= this.uniform()) count++;
    return count;
  }

  #step(): number {
    return (this.#state = (this.#state * 48_271) % 2_147_483_647);
  }
}
