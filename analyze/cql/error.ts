import { closest, distance } from 'fastest-levenshtein';

/** A place in a text. */
export interface Span {
  readonly source: Source;
  readonly start: number;
  readonly end: number;
}

export interface Source {
  readonly text: string;
  readonly file?: string | undefined;
}

const EXCERPT_REACH = 80;

/** A fault in CQL text. The message holds the place, the reason, the suggestion and the line with a caret. */
export class CqlError extends Error {
  override readonly name = 'CqlError';
  readonly file: string | undefined;
  /** Counted from 1, as is `column`. */
  readonly line: number;
  readonly column: number;
  readonly offset: number;
  readonly length: number;
  /** The faulty line, and under it a line of carets. */
  readonly caret: string;

  constructor(
    { source, start, end }: Span,
    readonly reason: string,
    readonly suggestion: string,
  ) {
    const lines = source.text.slice(0, start).split(/\r\n?|\n/);
    const before = lines.at(-1)!;
    const after = /^.*/.exec(source.text.slice(start, start + EXCERPT_REACH))![0];
    const lead = before.slice(-EXCERPT_REACH);
    const carets = '^'.repeat(Math.max(1, Math.min(end - start, after.length)));
    const caret = `${(lead + after).replace(/\p{Cc}/gu, ' ')}\n${' '.repeat(lead.length)}${carets}`;
    const place = [source.file, lines.length, before.length + 1].filter((part) => part !== undefined).join(':');
    super(`${place}: ${reason}; ${suggestion}\n${caret}`);
    this.file = source.file;
    this.line = lines.length;
    this.column = before.length + 1;
    this.offset = start;
    this.length = end - start;
    this.caret = caret;
  }
}

/** A wrong call or wrong data. The engine is left as it was. */
export class EngineError extends Error {
  override readonly name = 'EngineError';
}

/** The choice that `given` is probably a misspelling of. */
export function nearest(given: string, choices: readonly string[]): string | undefined {
  if (choices.length === 0) return undefined;
  const lower = choices.map((choice) => choice.toLowerCase());
  const best = closest(given.toLowerCase(), lower);
  const isNear = distance(given.toLowerCase(), best) <= Math.min(given.length - 1, Math.max(2, given.length / 3));
  return isNear ? choices[lower.indexOf(best)] : undefined;
}

export function suggestName(given: string, choices: readonly string[]): string {
  const near = nearest(given, choices);
  if (near !== undefined) return `did you mean "${near}"?`;
  if (choices.length === 0) return 'there is none to choose from';
  return `choose from ${choices.slice(0, 20).join(', ')}${choices.length > 20 ? ' and others' : ''}`;
}
