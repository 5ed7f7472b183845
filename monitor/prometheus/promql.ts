import { plainName } from '../metrics/labels.js';
import type { Measure, Term } from '../metrics/measures.js';
import type { Where } from '../metrics/settings.js';

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

function matcher([label, condition]: [string, Where[string]]): string {
  const name = plainName(label);
  if ('matches' in condition) return `${name}=~${JSON.stringify(condition.matches)}`;
  const [values, sign] = 'not' in condition ? [condition.not, '!'] : [condition, '='];
  if (values.length === 1) return `${name}${sign === '!' ? '!=' : '='}${JSON.stringify(values[0])}`;
  return `${name}${sign}~${JSON.stringify(values.map(literal).join('|'))}`;
}

/** The query that gives a term for each server, and for each class where the measure has them. */
export function promqlOf(measure: Measure, term: Term, windowMs: number): string {
  if (term.expression !== undefined) return term.expression;
  const matchers = term.where.flatMap((where) => Object.entries(where).map(matcher));
  const selector = `{${[matcher(['__name__', [...term.names]]), ...matchers].join(',')}}`;
  const window = `${Math.ceil(windowMs / 1000)}s`;
  // A rate fades out after a series ends and fades in after it begins, and a faded idle time would read as busy.
  const settled = term.combine === 'average' ? ` and ${selector} offset ${window}` : '';
  const values = term.isRate ? `rate(${selector}[${window}]) and ${selector}${settled}` : selector;
  const labels = [...measure.serverLabels, ...(measure.classLabel ? [measure.classLabel] : [])];
  return `${term.combine === 'sum' ? 'sum' : 'avg'} by (${labels.join(', ')}) (${values})`;
}
