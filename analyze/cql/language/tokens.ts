import { CqlError, nearest, type Source, type Span } from '../error.js';
import type { Name, Query } from './ast.js';

export interface Token extends Span {
  readonly kind: 'word' | 'quoted' | 'number' | 'string' | 'symbol' | 'end';
  /** Without quotes. */
  readonly text: string;
  /** What the grammar matches: a word in upper case, or a symbol. */
  readonly tag: string;
}

const MAX_TEXT_LENGTH = 4_000_000;
const MAX_NESTING = 100;

const PLAIN_TOKEN =
  /(\s+|(?:--|\/\/).*)|([\p{L}_][\p{L}\p{M}\p{N}_$]*)|((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)|=>|<>|<=|>=|!=|==|\|\||!~|::|[-+*/%=<>()[\],;.:!~]/uy;

/** Words that are names only in quotes. Every other keyword is recognised by its place. */
const RESERVED = new Set(
  'SELECT FROM WHERE HAVING UNION EXCEPT INTERSECT AND OR NOT CASE WHEN THEN ELSE AS ON JOIN NULL TRUE FALSE DISTINCT'.split(
    ' ',
  ),
);

function readQuoted(source: Source, start: number): Token {
  const quote = source.text[start]!;
  let close = source.text.indexOf(quote, start + 1);
  while (close >= 0 && source.text[close + 1] === quote) close = source.text.indexOf(quote, close + 2);
  if (close < 0) throw new CqlError({ source, start, end: start + 1 }, 'this quote is never closed', `add a ${quote}`);
  const text = source.text.slice(start + 1, close).replaceAll(quote + quote, quote);
  return { kind: quote === "'" ? 'string' : 'quoted', text, tag: '', source, start, end: close + 1 };
}

function tokenize(source: Source): Token[] {
  const { text } = source;
  const fail = (start: number, reason: string, suggestion: string): never => {
    throw new CqlError({ source, start, end: start + 1 }, reason, suggestion);
  };
  if (text.length > MAX_TEXT_LENGTH) fail(0, `the text is over ${MAX_TEXT_LENGTH} characters`, 'split it up');
  const tokens: Token[] = [];
  for (let start = 0; start < text.length;) {
    if (text.startsWith('/*', start)) {
      const close = text.indexOf('*/', start + 2);
      start = close < 0 ? fail(start, 'this comment is never closed', 'add */') : close + 2;
    } else if ('\'"`'.includes(text[start]!)) {
      tokens.push(readQuoted(source, start));
      start = tokens.at(-1)!.end;
    } else {
      PLAIN_TOKEN.lastIndex = start;
      const [match, blank, word, number] =
        PLAIN_TOKEN.exec(text) ??
        fail(start, `unexpected character ${JSON.stringify(text[start])}`, "remove it, or put text in 'plain quotes'");
      const kind = word ? 'word' : number ? 'number' : 'symbol';
      const end = start + match.length;
      if (!blank) tokens.push({ kind, text: match, tag: number ? '' : match.toUpperCase(), source, start, end });
      start = end;
    }
  }
  const end = tokens.at(-1)?.end ?? 0;
  return [...tokens, { kind: 'end', text: '', tag: '', source, start: end, end }];
}

/** A cursor over the tokens of a text. It remembers what was tried at the current token, to explain a failure. */
export class Tokens {
  private readonly tokens: Token[];
  private position = 0;
  private nesting = 0;
  private tried: string[] = [];

  /** `parseQuery` is given where expressions may hold subqueries. */
  constructor(
    source: Source,
    readonly parseQuery?: (tokens: Tokens) => Query,
  ) {
    this.tokens = tokenize(source);
  }

  peek(ahead = 0): Token {
    return this.tokens[Math.min(this.position + ahead, this.tokens.length - 1)]!;
  }

  next(): Token {
    const token = this.peek();
    this.position++;
    this.tried = [];
    return token;
  }

  /** Whether these tags come next. */
  sees(...tags: string[]): boolean {
    this.tried.push(tags[0]!);
    return tags.every((tag, ahead) => this.peek(ahead).tag === tag);
  }

  accept(...tags: string[]): boolean {
    if (!this.sees(...tags)) return false;
    tags.forEach(() => this.next());
    return true;
  }

  /** Takes whichever of the tags comes next. */
  choose<Tag extends string>(...tags: Tag[]): Tag | undefined {
    return tags.find((tag) => this.accept(tag));
  }

  expect(tag: string): void {
    if (!this.accept(tag)) this.fail(/\w/.test(tag) ? tag : `"${tag}"`, `add ${tag} before it`);
  }

  seesName(ahead = 0): boolean {
    const { kind, tag } = this.peek(ahead);
    return kind === 'quoted' || (kind === 'word' && !RESERVED.has(tag));
  }

  /** `anyWord` is for places where no keyword could stand. */
  name(what: string, anyWord = false): Name {
    const { kind, text } = this.peek();
    if (!this.seesName() && !(anyWord && kind === 'word'))
      this.fail(what, kind === 'word' ? `to use it as a name, write "${text}" in double quotes` : 'write a name here');
    return { text, span: this.next() };
  }

  list<Item>(item: () => Item): Item[] {
    const items = [item()];
    while (this.accept(',')) items.push(item());
    return items;
  }

  parenthesized<Result>(inside: () => Result): Result {
    this.expect('(');
    const result = this.nested(inside);
    this.expect(')');
    return result;
  }

  nested<Result>(inside: () => Result): Result {
    if (++this.nesting > MAX_NESTING)
      throw new CqlError(this.peek(), `this is nested more than ${MAX_NESTING} deep`, 'split it into several queries');
    const result = inside();
    this.nesting--;
    return result;
  }

  /** From the start of `first` to the end of the last token taken. */
  since(first: Span): Span {
    return { source: first.source, start: first.start, end: this.peek(-1).end };
  }

  fail(expected: string, suggestion: string): never {
    const token = this.peek();
    const keywords = this.tried.filter((tag) => /^\w{2}/.test(tag));
    const near = token.kind === 'word' && !RESERVED.has(token.tag) ? nearest(token.text, keywords) : undefined;
    if (near && near !== token.tag)
      throw new CqlError(token, `expected ${expected}, but found "${token.text}"`, `did you mean ${near}?`);
    // A misspelt keyword is often taken for an alias, so that the fault shows one token later.
    const previous = this.position > 0 ? this.peek(-1) : undefined;
    const meant =
      previous?.kind === 'word' && previous.text.length > 3
        ? nearest(previous.text, ['FROM', 'WHERE', 'GROUP', 'HAVING', 'UNION', 'EXCEPT', 'JOIN', 'MATCHING'])
        : undefined;
    if (previous && meant && meant !== previous.tag && token.kind === 'word')
      throw new CqlError(previous, `"${previous.text}" is not a keyword`, `did you mean ${meant}?`);
    const found = token.kind === 'end' ? 'the end' : JSON.stringify(token.text.slice(0, 40));
    throw new CqlError(token, `expected ${expected}, but found ${found}`, suggestion);
  }
}
