import { formatDuration } from '../../knowledge/model/format.js';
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

function selectorOf(term: Term): string {
  const matchers = term.where.flatMap((where) => Object.entries(where).map(matcher));
  const name = term.names.length === 1 ? term.names[0] : '';
  return `${name}{${[...(name ? [] : [matcher(['__name__', [...term.names]])]), ...matchers].join(',')}}`;
}

export function whyNoResult(measure: Measure, windowMs: number): string {
  const term = measure.terms[0]!;
  const young = term.isRate
    ? `; a rate needs ${formatDuration(windowMs)} of data, with at least two scrapes in it`
    : '';
  return `Prometheus has no result for ${term.expression ?? selectorOf(term)}${young}.`;
}

/** The query that gives a term for each server, and for each class where the measure has them. */
export function promqlOf(measure: Measure, term: Term, windowMs: number): string {
  if (term.expression !== undefined) return term.expression;
  const selector = selectorOf(term);
  const window = `${Math.ceil(windowMs / 1000)}s`;
  // A rate fades out after a series ends and fades in after it begins, and a faded idle time would read as busy.
  const settled = term.combine === 'average' ? ` and ${selector} offset ${window}` : '';
  const values = term.isRate ? `rate(${selector}[${window}]) and ${selector}${settled}` : selector;
  const labels = [...measure.serverLabels, ...(measure.classLabel ? [measure.classLabel] : [])];
  return `${term.combine === 'sum' ? 'sum' : 'avg'} by (${labels.join(', ')}) (${values})`;
}
