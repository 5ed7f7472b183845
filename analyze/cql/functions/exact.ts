/** A sum with no rounding: doubles that do not overlap, smallest first (Shewchuk's expansions). */
export type Expansion = number[];

/** What `a + b` loses to rounding. */
export function sumError(a: number, b: number): number {
  const sum = a + b;
  const virtual = sum - a;
  return a - (sum - virtual) + (b - virtual);
}

/** Splits a double into halves whose products are exact. */
export const SPLITTER = 2 ** 27 + 1;

/** What `a * b` loses to rounding. */
function productError(a: number, b: number): number {
  const aHigh = SPLITTER * a - (SPLITTER * a - a);
  const bHigh = SPLITTER * b - (SPLITTER * b - b);
  const aLow = a - aHigh;
  const bLow = b - bHigh;
  return aHigh * bHigh - a * b + aHigh * bLow + aLow * bHigh + aLow * bLow;
}

export function addExactly(parts: Expansion, value: number): void {
  let kept = 0;
  for (const part of parts) {
    const error = sumError(value, part);
    value += part;
    if (error !== 0) parts[kept++] = error;
  }
  if (value !== 0) parts[kept++] = value;
  parts.length = kept;
}

/** The nearest double. */
export function rounded(parts: Expansion): number {
  let sum = 0;
  for (let i = parts.length - 1; i >= 0; i--) {
    const error = sumError(sum, parts[i]!);
    sum += parts[i]!;
    if (error === 0) continue;
    // At a tie, the parts below decide.
    const tips = i > 0 && error < 0 === parts[i - 1]! < 0 && sum + 2 * error - sum === 2 * error;
    return tips ? sum + 2 * error : sum;
  }
  return sum;
}

/** n·Σxy − Σx·Σy, from sums that each come in several parts. */
export function exactComoment(
  n: number,
  xs: readonly number[],
  ys: readonly number[],
  products: readonly number[],
): number {
  const parts: Expansion = [];
  const addProduct = (a: number, b: number): void => {
    if (a === 0 || b === 0) return;
    addExactly(parts, a * b);
    addExactly(parts, productError(a, b));
  };
  for (const product of products) addProduct(n, product);
  for (const x of xs) for (const y of ys) addProduct(-x, y);
  return rounded(parts);
}
