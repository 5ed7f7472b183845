import type { ErrorModel } from './matcher.js';

const ROUNDS = 40;
const [RIGHT, WRONG] = [0, 1];

/** How often a right symbol was followed by a right and by a wrong one, and then the same for a wrong symbol. */
type Transitions = [number, number, number, number];

// Half a count of each keeps a short sample from calling anything impossible.
const prior = (): Transitions => [0.5, 0.5, 0.5, 0.5];

function modelOf([rightRight, rightWrong, wrongRight, wrongWrong]: Transitions): ErrorModel {
  const staysRight = rightRight / (rightRight + rightWrong);
  const turnsRight = wrongRight / (wrongRight + wrongWrong);
  return { firstRight: turnsRight / (turnsRight + 1 - staysRight), staysRight, turnsRight };
}

/** Each run lists 0 for a right symbol and 1 for a wrong one. */
export function fitToTruth(runs: readonly (readonly number[])[]): ErrorModel {
  const counts = prior();
  for (const run of runs) for (let i = 1; i < run.length; i++) counts[2 * run[i - 1]! + run[i]!]!++;
  return modelOf(counts);
}

interface Tally {
  readonly errors: Transitions;
  stays: number;
  steps: number;
}

/** One forward and backward pass over a run. The hidden state is the true symbol, which also says if the observed one is right. */
function expect(run: readonly number[], symbols: number, model: ErrorModel, stickiness: number, tally: Tally): void {
  const chain = [
    model.staysRight,
    (1 - model.staysRight) / (symbols - 1),
    model.turnsRight,
    (1 - model.turnsRight) / (symbols - 1),
  ];
  const change = (1 - stickiness) / (symbols - 1);
  const kind = (at: number, truth: number): number => (run[at] === truth ? RIGHT : WRONG);
  const weight = (at: number, from: number, to: number): number =>
    (from === to ? stickiness : change) * chain[2 * kind(at - 1, from) + kind(at, to)]!;

  const forward = new Float64Array(run.length * symbols);
  const scales = new Float64Array(run.length);
  for (let at = 0; at < run.length; at++) {
    for (let to = 0; to < symbols; to++) {
      let sum = at > 0 ? 0 : kind(0, to) === RIGHT ? model.firstRight : (1 - model.firstRight) / (symbols - 1);
      for (let from = 0; at > 0 && from < symbols; from++)
        sum += forward[(at - 1) * symbols + from]! * weight(at, from, to);
      scales[at]! += forward[at * symbols + to] = sum;
    }
    for (let to = 0; to < symbols; to++) forward[at * symbols + to]! /= scales[at]!;
  }

  let [backward, earlier] = [new Float64Array(symbols).fill(1), new Float64Array(symbols)];
  for (let at = run.length - 1; at > 0; at--, [backward, earlier] = [earlier, backward.fill(0)]) {
    for (let from = 0; from < symbols; from++) {
      for (let to = 0; to < symbols; to++) {
        const onward = (weight(at, from, to) * backward[to]!) / scales[at]!;
        const share = forward[(at - 1) * symbols + from]! * onward;
        earlier[from]! += onward;
        tally.errors[2 * kind(at - 1, from) + kind(at, to)]! += share;
        if (from === to) tally.stays += share;
      }
    }
    tally.steps++;
  }
}

/** With no truth to go by: Baum-Welch, taking true states to last, and a wrong symbol to be any other. Runs list codes below `symbols`. */
export function fitToSymbols(runs: readonly (readonly number[])[], symbols: number): ErrorModel {
  let model = modelOf([9, 1, 7, 3]);
  let stickiness = 0.95;
  for (let round = 0; round < ROUNDS; round++) {
    const tally = { errors: prior(), stays: 0.95, steps: 1 };
    for (const run of runs) expect(run, symbols, model, stickiness, tally);
    model = modelOf(tally.errors);
    stickiness = tally.stays / tally.steps;
  }
  return model;
}
