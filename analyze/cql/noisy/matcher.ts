import type { PatternState } from './symbol-pattern.js';

/** Whether a symbol is right is a Markov chain. */
export interface ErrorModel {
  /** That a match's first symbol is right. */
  readonly firstRight: number;
  /** That a symbol is right, after a right one and after a wrong one. */
  readonly staysRight: number;
  readonly turnsRight: number;
}

export interface MatchSettings {
  readonly states: readonly PatternState[];
  readonly withinMs: number;
  readonly top: number;
  readonly atLeast: number;
  /** No symbol may be skipped, apart from those that a negation spans. */
  readonly isContiguous: boolean;
  /** That a wrong symbol stands for the one that the pattern wants. */
  readonly wantedIfWrong: number;
}

/** The latest symbol that a path took, and those before it. */
export interface Step {
  readonly index: number;
  readonly observed: string;
  readonly assumed: string;
  readonly before: Step | undefined;
}

export interface Path {
  /** The probability of all that the path assumes, with the latest symbol right, and with it wrong. */
  right: number;
  wrong: number;
  readonly began: number;
  readonly step: Step | undefined;
}

export interface MatcherState {
  index: number;
  /** The paths that wait in each state of the pattern. */
  readonly waiting: Path[][];
}

export const newMatcherState = (states: readonly PatternState[]): MatcherState => ({
  index: 0,
  waiting: states.map(() => []),
});
export const probabilityOf = ({ right, wrong }: Path): number => right + wrong;

/**
 * Leaves out each path that `top` others outdo: they are as likely whatever comes next, and leave the window no sooner.
 * That keeps the search exact, and its cost independent of how many matches there are.
 */
function contenders(paths: Path[], top: number, { staysRight: stays, turnsRight: turns }: ErrorModel): Path[] {
  if (paths.length <= top) return paths;
  // It is enough to outdo a path one symbol from now, which far more paths do.
  const ranked = paths
    .map((path) => ({
      path,
      right: path.right * stays + path.wrong * turns,
      wrong: path.right * (1 - stays) + path.wrong * (1 - turns),
    }))
    .sort((a, b) => b.path.began - a.path.began || b.right + b.wrong - a.right - a.wrong);
  const kept: typeof ranked = [];
  for (const candidate of ranked) {
    let better = 0;
    for (let i = 0; i < kept.length && better < top; i++) {
      if (kept[i]!.right >= candidate.right && kept[i]!.wrong >= candidate.wrong) better++;
    }
    if (better < top) kept.push(candidate);
  }
  return kept.map(({ path }) => path);
}

/** Takes one symbol, and gives the likeliest matches that end on it, the likeliest first. */
export function takeSymbol(
  settings: MatchSettings,
  matcher: MatcherState,
  at: number,
  observed: string,
  model: ErrorModel,
): Path[] {
  const { states, atLeast, top } = settings;
  const index = matcher.index++;
  const arrivals: Path[][] = [];
  const matches: Path[] = [];

  const extend = (from: PatternState, path: Path): void => {
    for (const [assumed, target] of from.next) {
      const right = assumed === observed ? path.right : 0;
      const wrong = assumed === observed ? 0 : path.wrong * settings.wantedIfWrong;
      if (right + wrong < atLeast || right + wrong === 0) continue;
      const longer = { right, wrong, began: path.began, step: { index, observed, assumed, before: path.step } };
      const { next, passesTo, isMatch } = states[target]!;
      if (isMatch) matches.push(longer);
      if (next.length > 0) (arrivals[target] ??= []).push(longer);
      if (passesTo !== undefined) (arrivals[passesTo] ??= []).push({ ...longer });
    }
  };

  extend(states[0]!, { right: model.firstRight, wrong: 1 - model.firstRight, began: at, step: undefined });
  for (const [number, paths] of matcher.waiting.entries()) {
    const state = states[number]!;
    const maySkip = !settings.isContiguous || state.barred.length > 0;
    let kept = 0;
    for (const path of paths) {
      if (at - path.began > settings.withinMs) continue;
      const { right, wrong } = path;
      path.right = right * model.staysRight + wrong * model.turnsRight;
      path.wrong = right * (1 - model.staysRight) + wrong * (1 - model.turnsRight);
      extend(state, path);
      // A barred symbol can be passed over only by being wrong.
      if (state.barred.includes(observed)) path.right = 0;
      if (maySkip && probabilityOf(path) >= atLeast) paths[kept++] = path;
    }
    paths.length = kept;
  }
  arrivals.forEach(
    (paths, number) => (matcher.waiting[number] = contenders(matcher.waiting[number]!.concat(paths), top, model)),
  );
  return matches.sort((a, b) => probabilityOf(b) - probabilityOf(a) || b.began - a.began).slice(0, top);
}
