import type { Source } from '../error.js';
import type { Master, Name, Statement } from './ast.js';
import { parseQuery } from './parse-query.js';
import { parseDuration, parseType } from './quantities.js';
import { Tokens } from './tokens.js';

export function parseStatements(source: Source): Statement[] {
  const tokens = new Tokens(source, parseQuery);
  const statements: Statement[] = [];
  while (tokens.peek().kind !== 'end') {
    if (tokens.accept(';')) continue;
    statements.push(parseStatement(tokens));
    if (!tokens.accept(';') && !tokens.sees('REGISTER') && tokens.peek().kind !== 'end')
      tokens.fail('the end of the statement', 'end it with ";", or check the clause before');
  }
  return statements;
}

function parseStatement(tokens: Tokens): Statement {
  const first = tokens.peek();
  if (!tokens.accept('REGISTER')) tokens.fail('REGISTER', 'give each query a name: REGISTER QUERY name SELECT …');
  const word =
    tokens.choose('STREAM', 'TABLE', 'RELATION', 'QUERY') ?? tokens.fail('STREAM, TABLE or QUERY', 'say which');
  const name = tokens.name(`a name for the ${word.toLowerCase()}`);
  if (word === 'QUERY') {
    tokens.accept('AS');
    const master = parseMaster(tokens);
    tokens.accept('AS');
    return { kind: 'query', name, master, query: parseQuery(tokens), span: tokens.since(first) };
  }
  const columns = tokens.parenthesized(() =>
    tokens.list(() => ({ name: tokens.name('a column', true), type: parseType(tokens) })),
  );
  return { kind: word === 'STREAM' ? 'stream' : 'table', name, columns, span: tokens.since(first) };
}

function parseMaster(tokens: Tokens): Master | undefined {
  if (!tokens.accept('MASTER')) return undefined;
  const streams: Name[] = [];
  const clocks: number[] = [];
  do {
    if (tokens.sees('CLOCK', '(')) {
      tokens.next();
      clocks.push(tokens.parenthesized(() => parseDuration(tokens)));
    } else streams.push(tokens.name('a stream or CLOCK(…)'));
  } while (tokens.accept(','));
  return { streams, clocks };
}

/** A statement's text without its layout and comments. */
export function canonicalText({ span }: Pick<Statement, 'span'>): string {
  const tokens = new Tokens({ text: span.source.text.slice(span.start, span.end) });
  const parts: string[] = [];
  while (tokens.peek().kind !== 'end') {
    const { kind, tag, text } = tokens.next();
    parts.push(tag || `${kind}${JSON.stringify(text)}`);
  }
  return parts.join(' ');
}
