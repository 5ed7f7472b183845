/** Recursive least squares with slow forgetting. */
export interface Regression {
  readonly weights: Float64Array;
  /** Of the weights, row by row. It is symmetric, so each row ends at the diagonal. */
  readonly covariance: Float64Array;
  readonly priorVariance: number;
}

const MEMORY_STEPS = 10_000;
const gain = new Float64Array(32);

export function newRegression(priorWeights: readonly number[], priorVariance: number): Regression {
  const size = priorWeights.length;
  const covariance = new Float64Array((size * (size + 1)) / 2);
  for (let row = 0; row < size; row++) covariance[(row * (row + 3)) / 2] = priorVariance;
  return { weights: Float64Array.from(priorWeights), covariance, priorVariance };
}

export function predict({ weights }: Regression, features: readonly number[]): number {
  let sum = 0;
  for (let index = 0; index < weights.length; index++) sum += weights[index]! * features[index]!;
  return sum;
}

/** Moves the weights to explain `error`, the observed value less the predicted one. */
export function correct(regression: Regression, features: readonly number[], error: number, weight: number): void {
  const { weights, covariance, priorVariance } = regression;
  const size = weights.length;
  let trace = 0;
  for (let row = 0, at = 0; row < size; row++) {
    const feature = features[row]!;
    let sum = 0;
    for (let column = 0; column < row; column++, at++) {
      sum += covariance[at]! * features[column]!;
      gain[column]! += covariance[at]! * feature;
    }
    trace += covariance[at]!;
    gain[row] = sum + covariance[at++]! * feature;
  }
  let variance = 1 / weight;
  for (let row = 0; row < size; row++) variance += gain[row]! * features[row]!;
  // Forgetting stops at the prior, or a constant load would let the covariance grow without bound.
  const inflation = trace < size * priorVariance ? 1 + 1 / MEMORY_STEPS : 1;
  for (let row = 0, at = 0; row < size; row++) {
    const share = gain[row]! / variance;
    weights[row]! += share * error;
    for (let column = 0; column <= row; column++, at++)
      covariance[at] = (covariance[at]! - share * gain[column]!) * inflation;
  }
}
