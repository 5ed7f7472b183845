import { jstat } from './libraries.js';
import { keepsIntegers, operators } from './operators.js';
import { remembering, type ScalarFunction, type ScalarFunctions } from './scalar.js';

const unary = (apply: (x: number) => number, returns: ScalarFunction['returns'] = 'double'): ScalarFunction => ({
  parameters: ['number'],
  returns,
  apply,
});

const binary = (apply: (x: number, y: number) => number): ScalarFunction => ({
  parameters: ['number', 'number'],
  returns: 'double',
  apply,
});

const logarithm = (log: (x: number) => number): ScalarFunction => unary((x) => (x > 0 ? log(x) : NaN));

/** Moves the decimal point in the number's text, since 1.005 × 100 falls short of 100.5. */
function shifted(x: number, places: number): number {
  const [mantissa, exponent] = x.toExponential().split('e');
  return Number(`${mantissa}e${Number(exponent) + places}`);
}

const POWERS_OF_TEN = Array.from({ length: 16 }, (_, places) => Number(`1e${places}`));

const toDigits = (whole: (magnitude: number) => number): ScalarFunction => ({
  parameters: ['number', 'number'],
  arity: [1, 2],
  returns: (types) => keepsIntegers(types.slice(0, 1)),
  apply(x: number, digits: number = 0) {
    const places = Math.trunc(digits);
    if (places === 0) return Math.sign(x) * whole(Math.abs(x)) + 0;
    // Plain arithmetic is right unless the digits to drop are close to none or to a half.
    const scaled = Math.abs(x) * POWERS_OF_TEN[places]!;
    if (scaled < 1e9 && Math.abs(2 * scaled - Math.round(2 * scaled)) > 1e-4)
      return (Math.sign(x) * whole(scaled)) / POWERS_OF_TEN[places]! + 0;
    const magnitude = shifted(Math.abs(x), places);
    return magnitude < 2 ** 53 ? Math.sign(x) * shifted(whole(magnitude), -places) + 0 : x;
  },
});

const isProbability = (p: number): boolean => p > 0 && p < 1;

// A query asks for the same few quantiles at every row.
const tQuantiles = remembering((p: number) => remembering((degrees: number) => jstat().studentt.inv(p, degrees)), 64);

/** Above this many degrees of freedom the library loses digits, and a series around the normal curve has them. */
const MANY_DEGREES = 100_000;

function tQuantile(p: number, degrees: number): number {
  if (degrees <= MANY_DEGREES) return tQuantiles(p)(degrees);
  const z = jstat().normal.inv(p, 0, 1);
  return z + (z ** 3 + z) / (4 * degrees) + (5 * z ** 5 + 16 * z ** 3 + 3 * z) / (96 * degrees ** 2);
}

function tProbability(x: number, degrees: number): number {
  if (!Number.isFinite(x)) return Number(x > 0);
  if (degrees <= MANY_DEGREES) return jstat().studentt.cdf(x, degrees);
  return jstat().normal.cdf((x * (1 - 0.25 / degrees)) / Math.hypot(1, x / Math.sqrt(2 * degrees)), 0, 1);
}

const ceil = unary((x) => Math.ceil(x) + 0, keepsIntegers);
const power = binary((x, y) => (x === 0 && y < 0 ? NaN : x ** y));

export const mathFunctions: ScalarFunctions = {
  abs: unary(Math.abs, keepsIntegers),
  sign: unary(Math.sign, 'integer'),
  floor: unary(Math.floor, keepsIntegers),
  ceil,
  ceiling: ceil,
  round: toDigits(Math.round),
  trunc: toDigits(Math.trunc),
  mod: operators['%']!,
  sqrt: unary(Math.sqrt),
  power,
  pow: power,
  exp: unary(Math.exp),
  ln: logarithm(Math.log),
  log2: logarithm(Math.log2),
  log10: logarithm(Math.log10),
  log: {
    ...binary((first, x?: number) => {
      if (x === undefined) return first > 0 ? Math.log10(first) : NaN;
      return first > 0 && first !== 1 && x > 0 ? Math.log2(x) / Math.log2(first) : NaN;
    }),
    arity: [1, 2],
  },
  sin: unary(Math.sin),
  cos: unary(Math.cos),
  tan: unary(Math.tan),
  asin: unary(Math.asin),
  acos: unary(Math.acos),
  atan: unary(Math.atan),
  atan2: binary(Math.atan2),
  pi: { parameters: [], returns: 'double', apply: () => Math.PI },
  t_quantile: binary((p, degrees) => (isProbability(p) && degrees > 0 ? tQuantile(p, degrees) : NaN)),
  t_cdf: binary((x, degrees) => (degrees > 0 ? tProbability(x, degrees) : NaN)),
  normal_quantile: unary((p) => (isProbability(p) ? jstat().normal.inv(p, 0, 1) : NaN)),
  normal_cdf: unary((x) => jstat().normal.cdf(x, 0, 1)),
};
