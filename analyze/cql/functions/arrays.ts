import { remembering, type ScalarFunctions } from './scalar.js';

/** An array is JSON text, so it can be stored, compared and sent like any other value. */
export const arrayText = (values: readonly number[]): string => JSON.stringify(values);

/** Null for text that is not a list of numbers. A recorded curve is compared many times, so it is parsed once. */
const numbersIn = remembering((text: string): readonly number[] | null => {
  try {
    const values: unknown = JSON.parse(text);
    return Array.isArray(values) && values.length > 0 && values.every(Number.isFinite) ? values : null;
  } catch {
    return null;
  }
}, 64);

/** Euclidean. The shorter array is stretched to the longer one's length, along straight lines. */
function distance(a: readonly number[], b: readonly number[]): number {
  const [long, short] = a.length >= b.length ? [a, b] : [b, a];
  let squares = 0;
  for (let index = 0; index < long.length; index++) {
    const place = (index * (short.length - 1)) / Math.max(1, long.length - 1);
    const [low, high] = [short[Math.floor(place)]!, short[Math.ceil(place)]!];
    squares += (long[index]! - (low + (place % 1) * (high - low))) ** 2;
  }
  return Math.sqrt(squares);
}

export const arrayFunctions: ScalarFunctions = {
  dist: {
    parameters: ['text', 'text'],
    returns: 'double',
    check: (_, text: string) =>
      numbersIn(text) ? undefined : ['this is not an array', "write one like '[1, 2.5, 4]'"],
    apply(first: string, second: string) {
      const [a, b] = [numbersIn(first), numbersIn(second)];
      return a && b && distance(a, b);
    },
  },
};
