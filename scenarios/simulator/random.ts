/** Numbers that repeat for a seed: the Lehmer generator with the multiplier 48271. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = (Math.abs(Math.trunc(seed)) % 2_147_483_646) + 1;
    // Near seeds begin alike.
    for (let skipped = 0; skipped < 4; skipped++) this.next();
  }

  /** Above 0 and below 1. */
  next(): number {
    return (this.#state = (this.#state * 48_271) % 2_147_483_647) / 2_147_483_647;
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
}
