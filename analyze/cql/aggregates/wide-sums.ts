import { addExactly, rounded, sumError, type Expansion } from '../functions/exact.js';
import { Held } from './held.js';

interface WideSum {
  parts: Expansion;
  /** Values so large that their sum could overflow, divided by `SCALE`. */
  readonly huge: Expansion;
  /** How many are +Infinity and -Infinity. */
  readonly infinite: [number, number];
}

const SCALE = 2 ** 128;
const HUGE = 2 ** 960;

/**
 * A sum normally lives in two doubles of its group's record, whose sum is exact. When two cannot hold it, it moves
 * here: the first double is then its rounded value and the second NaN. It moves back as soon as it fits.
 */
export class WideSums extends Held<WideSum> {
  change(data: Float64Array, at: number, slot: number, value: number, sign: number): void {
    const values = [value];
    const signs = [sign];
    if (!Number.isNaN(data[at + 1])) {
      this.clear(slot);
      values.push(data[at]!, data[at + 1]!);
    }
    const sum = this.stateOf(slot);
    values.forEach((x, index) => {
      const signed = x * (signs[index] ?? 1);
      if (!Number.isFinite(x)) sum.infinite[x > 0 ? 0 : 1] += sign;
      else if (Math.abs(x) >= HUGE) addExactly(sum.huge, signed / SCALE);
      else addExactly(sum.parts, signed);
    });

    const high = rounded(sum.parts);
    const rest = [...sum.parts];
    addExactly(rest, -high);
    const low = rounded(rest);
    addExactly(rest, -low);
    const [positive, negative] = sum.infinite;
    if (rest.length + sum.huge.length + positive + negative === 0) {
      data[at] = high;
      data[at + 1] = low;
      this.clear(slot);
      return;
    }
    const finite = rounded(sum.huge) * SCALE + high;
    data[at] = positive + negative === 0 ? finite : (positive && Infinity) - (negative && Infinity);
    data[at + 1] = NaN;
  }

  /** What the rounded value of a sum held here leaves out. */
  rest(slot: number): number {
    const { parts, huge } = this.states[slot]!;
    const high = rounded(parts);
    if (huge.length > 0) return sumError(rounded(huge) * SCALE, high);
    const rest = [...parts];
    addExactly(rest, -high);
    return rounded(rest);
  }

  protected create(): WideSum {
    return { parts: [], huge: [], infinite: [0, 0] };
  }

  protected sizeOf({ parts }: WideSum): number {
    return 16 + parts.length;
  }
}
