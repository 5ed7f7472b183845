import type { Term } from '../planner/term.js';
import type { Kernel, RowReader } from './kernel.js';

function isNeverNegative(term: Term): boolean {
  if (term.kind === 'constant') return typeof term.value === 'number' && term.value >= 0;
  if (term.kind !== 'call') return false;
  if (term.name === 'sqrt' || term.name === 'abs') return true;
  return ['+', '*', '/'].includes(term.name) && term.args.every(isNeverNegative);
}

/** The term's dividend, if the two always have one sign and the divisor takes work. */
function dividendOf(term: Term): Term | undefined {
  if (term.kind !== 'call' || term.name !== '/') return undefined;
  const [dividend, divisor] = term.args as [Term, Term];
  return divisor.kind === 'call' && isNeverNegative(divisor) ? dividend : undefined;
}

/**
 * For a one-sided test, such as `(mean - plan) / SQRT(variance / n) > limit`, a JavaScript condition under which
 * it cannot be TRUE. Most servers are within their plan, and so are spared the variance, its root and the divisions.
 */
export function emitWrongSign(kernel: Kernel, test: Term, row: RowReader): string | undefined {
  if (test.kind !== 'call' || !/^[<>]=?$/.test(test.name)) return undefined;
  const [greater, less] = (test.name.startsWith('>') ? test.args : test.args.toReversed()) as [Term, Term];
  const [above, below] = [dividendOf(greater), dividendOf(less)];
  if (above) return `${kernel.value(above, row)} <= 0 && ${kernel.value(less, row)} > 0`;
  return below && `${kernel.value(below, row)} >= 0 && ${kernel.value(greater, row)} < 0`;
}
