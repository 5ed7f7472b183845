import type { Labels } from './labels.js';

export interface ExposedSeries {
  readonly name: string;
  /** The name and labels as written, which identify the series. */
  readonly id: string;
  readonly labels: Labels;
  readonly value: number;
  readonly isCounter: boolean;
}

const NAME = /^[a-zA-Z_:][\w:.]*/;
const LABEL = /\s*(?:([\w.]+)|"([^"]*)")\s*=\s*"((?:[^"\\]|\\.)*)"\s*,?/sy;
const VALUE = /\s*\}?\s*(\S+)/y;

const unescaped = (text: string): string =>
  text.replace(/\\([\\"n])/g, (_, letter: string) => (letter === 'n' ? '\n' : letter));

function numberOf(text: string): number | undefined {
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  return /^nan$/i.test(text) || !Number.isNaN(Number(text)) ? Number(text) : undefined;
}

/** Reads Prometheus's text format and OpenMetrics. Only the metrics that `wants` accepts are parsed. */
export function* parseExposition(
  text: string,
  wants: (name: string) => boolean = () => true,
): Generator<ExposedSeries> {
  let family = '';
  let type = '';
  for (const [index, written] of text.split('\n').entries()) {
    const line = written.trim();
    if (line.startsWith('# TYPE ')) [, , family = '', type = ''] = line.split(/\s+/);
    const name = NAME.exec(line)?.[0];
    if (name === undefined || !wants(name)) continue;

    const labels = new Map<string, string>();
    let at = name.length;
    while (line[at] === ' ') at++;
    if (line[at] === '{') {
      LABEL.lastIndex = ++at;
      for (let label; (label = LABEL.exec(line)); at = LABEL.lastIndex)
        labels.set(label[1] ?? label[2]!, unescaped(label[3]!));
    }
    VALUE.lastIndex = at;
    const value = numberOf(VALUE.exec(line)?.[1] ?? 'missing');
    if (value === undefined) throw new Error(`line ${index + 1} is not a metric: ${JSON.stringify(line.slice(0, 80))}`);
    const declared = name === family && (type === 'counter' || type === 'gauge');
    const isCounter = declared ? type === 'counter' : /_(total|count|sum|bucket)$/.test(name);
    yield { name, id: line.slice(0, at), labels, value, isCounter };
  }
}
