import { CqlError, suggestName, type Span } from '../error.js';
import type { Reference } from '../language/ast.js';
import { fieldsIn, substitute, type Term } from './term.js';

export interface ScopeColumn {
  /** The name or alias of its source. */
  readonly source: string | undefined;
  readonly name: string;
  readonly term: Term;
  /** Merged by USING, and so reached only through its source. */
  readonly isHidden?: boolean;
}

/** When and in what order the rows of one stream arrived. */
export interface Clock {
  readonly time: Term;
  readonly arrival: Term;
  /** The stream's columns. */
  readonly columns: readonly Term[];
}

export const sameName = (a: string | undefined, b: string | undefined): boolean =>
  a?.toLowerCase() === b?.toLowerCase();

/** The names that an expression can use. */
export class Scope {
  constructor(
    readonly columns: readonly ScopeColumn[],
    readonly clocks: readonly Clock[] = [],
  ) {}

  /** The same names over another row, in which field `i` has become `fields[i]`. */
  moved(fields: readonly Term[]): Scope {
    const move = (term: Term): Term => substitute(term, fields);
    return new Scope(
      this.columns.map((column) => ({ ...column, term: move(column.term) })),
      this.clocks.map(({ time, arrival, columns }) => ({
        time: move(time),
        arrival: move(arrival),
        columns: columns.map(move),
      })),
    );
  }

  /** Both scopes; `span` is blamed if they have a source's name in common. */
  beside(other: Scope, span: Span): Scope {
    const twice = other.sources.find((source) => this.sources.some((own) => sameName(own, source)));
    if (twice !== undefined)
      throw new CqlError(span, `"${twice}" stands twice in FROM`, 'give each its own name with AS');
    return new Scope([...this.columns, ...other.columns], [...this.clocks, ...other.clocks]);
  }

  matches(path: readonly string[]): ScopeColumn[] {
    const named = path.length > 2 ? [] : this.columns.filter(({ name }) => sameName(name, path.at(-1)));
    return named.filter((column) => (path.length === 1 ? !column.isHidden : sameName(column.source, path[0])));
  }

  resolve({ path, span }: Pick<Reference, 'path' | 'span'>): ScopeColumn {
    const found = this.matches(path);
    if (found.length === 1) return found[0]!;
    const name = path.at(-1)!;
    if (found.length > 1) {
      const choices = found.map(({ source }) => `${source ?? 'alias'}.${name}`);
      throw new CqlError(span, `"${name}" is in more than one source`, `write ${choices.join(' or ')}`);
    }
    if (path.length > 2) throw new CqlError(span, 'a name has at most two parts', 'write source.column');
    const names = this.columnsOf(path.length > 1 ? path[0] : undefined, span).map((column) => column.name);
    const isQuoted = span.source.text[span.start] === '"' && path.length === 1;
    const suggestion = isQuoted
      ? `if it is text, write '${name}' in single quotes`
      : suggestName(name, [...new Set(names)]);
    throw new CqlError(span, `there is no column "${path.join('.')}"`, suggestion);
  }

  /** What `*` or `source.*` stands for. */
  columnsOf(source: string | undefined, span: Span): ScopeColumn[] {
    if (source === undefined) return this.columns.filter(({ isHidden }) => !isHidden);
    const columns = this.columns.filter((column) => sameName(column.source, source));
    if (columns.length === 0)
      throw new CqlError(span, `there is no source "${source}" here`, suggestName(source, this.sources));
    return columns;
  }

  /** The clock of the stream that the terms read, or else the first. */
  clockFor(terms: readonly Term[]): Clock | undefined {
    const read = new Set(fieldsIn(terms).map(({ key }) => key));
    return this.clocks.find(({ columns }) => columns.some(({ key }) => read.has(key))) ?? this.clocks[0];
  }

  private get sources(): string[] {
    return [...new Set(this.columns.flatMap(({ source }) => source ?? []))];
  }
}
