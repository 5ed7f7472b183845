/** Takes a minute's load in standard servers, and gives the standard servers to have from the next minute. */
export type Scaler = (load: number) => number;

/** The latest values, with their sum and their extremes. */
class Window {
  readonly #values: Float64Array;
  #seen = 0;
  sum = 0;

  constructor(readonly length: number) {
    this.#values = new Float64Array(length);
  }

  add(value: number): void {
    const at = this.#seen++ % this.length;
    this.sum += value - this.#values[at]!;
    this.#values[at] = value;
  }

  get isFull(): boolean {
    return this.#seen >= this.length;
  }

  get max(): number {
    let max = 0;
    for (let at = 0; at < this.length; at++) max = Math.max(max, this.#values[at]!);
    return max;
  }
}

const atLeastOne = (servers: number): number => Math.max(1, Math.ceil(servers));

/** Kubernetes' Horizontal Pod Autoscaler. It is shown the true load, and not a CPU figure that stops at 100%. */
export function hpa(first: number, target: number, stabilisationMinutes = 5): Scaler {
  const recommended = new Window(stabilisationMinutes);
  let count = atLeastOne(first);
  return (load) => {
    recommended.add(Math.abs(load / (target * count) - 1) <= 0.1 ? count : atLeastOne(load / target));
    // It may grow to max(2c, 4) every 15 seconds.
    return (count = Math.min(recommended.max, 8 * Math.max(2 * count, 4)));
  };
}

/** In the style of AWS: out after 3 minutes above the target, and in after 15 below 0.8 of it. */
export function targetTracking(first: number, target: number): Scaler {
  let count = atLeastOne(first);
  let [above, below] = [0, 0];
  return (load) => {
    above = load > target * count ? above + 1 : 0;
    below = load < 0.8 * target * count ? below + 1 : 0;
    if (above < 3 && below < 15) return count;
    above = below = 0;
    return (count = atLeastOne(load / target));
  };
}

/** VMware's Distributed Power Management: on above 81% over 5 minutes, off below 45% over 40, back to 63%. */
export function dpm(first: number): Scaler {
  const [short, long] = [new Window(5), new Window(40)];
  let count = atLeastOne(first);
  return (load) => {
    short.add(load);
    long.add(load);
    const [recent, lasting] = [short.sum / short.length, long.sum / long.length];
    if (recent > 0.81 * count) count = atLeastOne(recent / 0.63);
    else if (long.isFull && lasting < 0.45 * count)
      count = Math.min(count, atLeastOne(Math.max(lasting, recent) / 0.63));
    return count;
  };
}
