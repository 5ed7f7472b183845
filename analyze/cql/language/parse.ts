import { CqlError, type Source } from '../error.js';
import type { Declaration, Master, Name, Publication, QueryStatement, Script, Statement } from './ast.js';
import { parseQuery } from './parse-query.js';
import { parseDuration, parseType } from './quantities.js';
import { Tokens } from './tokens.js';

export const parseStatements = (source: Source): Statement[] => parseScript(source).statements;

export function parseScript(source: Source): Script {
  const tokens = new Tokens(source, parseQuery);
  const script: Script = { statements: [], publications: [], drops: [] };
  while (tokens.peek().kind !== 'end') {
    if (tokens.accept(';')) continue;
    if (tokens.accept('PUBLISH')) script.publications.push(parsePublication(tokens));
    else if (tokens.accept('DROP')) addDrop(tokens, script);
    else script.statements.push(parseStatement(tokens, script.statements));
    if (!tokens.accept(';') && !tokens.sees('REGISTER') && tokens.peek().kind !== 'end')
      tokens.fail('the end of the statement', 'end it with ";", or check the clause before');
  }
  return script;
}

const parseKeep = (tokens: Tokens): number | undefined => (tokens.accept('KEEP') ? parseDuration(tokens) : undefined);

const parseColumns = (tokens: Tokens): Declaration['columns'] =>
  tokens.parenthesized(() => tokens.list(() => ({ name: tokens.name('a column', true), type: parseType(tokens) })));

function parsePublication(tokens: Tokens): Publication {
  const name = tokens.name('a query or a table');
  const readers = tokens.accept('TO') ? tokens.list(() => tokens.name("a token's name").text) : [];
  return { name, readers, keep: parseKeep(tokens) };
}

function addDrop(tokens: Tokens, { statements, drops }: Script): void {
  tokens.expect('TABLE');
  const ifExists = tokens.accept('IF', 'EXISTS');
  const name = tokens.name('a table');
  const own = statements.findIndex(
    (each) => each.kind === 'table' && each.name.text.toLowerCase() === name.text.toLowerCase(),
  );
  if (own >= 0) statements.splice(own, 1);
  drops.push({ name, ifExists: ifExists || own >= 0 });
}

function parseStatement(tokens: Tokens, earlier: readonly Statement[]): Statement {
  const first = tokens.peek();
  if (tokens.accept('CREATE')) {
    tokens.expect('TABLE');
    const name = tokens.name('a name for the table');
    const columns = parseColumns(tokens);
    return { kind: 'table', name, columns, keep: parseKeep(tokens) ?? Infinity, span: tokens.since(first) };
  }
  if (tokens.sees('INSERT') || tokens.sees('MASTER')) {
    const body = parseBody(tokens);
    if (!body.into) throw new CqlError(first, 'this query has no name', 'begin with REGISTER QUERY name');
    const stem = `insert_into_${body.into.table.text}`;
    let text = stem;
    for (let copy = 2; earlier.some(({ name }) => name.text === text); copy++) text = `${stem}_${copy}`;
    return { kind: 'query', name: { text, span: first }, ...body, span: tokens.since(first) };
  }
  if (!tokens.accept('REGISTER')) tokens.fail('REGISTER', 'give each query a name: REGISTER QUERY name SELECT …');
  const word =
    tokens.choose('STREAM', 'TABLE', 'RELATION', 'QUERY') ?? tokens.fail('STREAM, TABLE or QUERY', 'say which');
  const name = tokens.name(`a name for the ${word.toLowerCase()}`);
  if (word === 'QUERY') {
    tokens.accept('AS');
    return { kind: 'query', name, ...parseBody(tokens), span: tokens.since(first) };
  }
  const columns = parseColumns(tokens);
  return { kind: word === 'STREAM' ? 'stream' : 'table', name, columns, span: tokens.since(first) };
}

/** MASTER may stand on either side of INSERT INTO. */
function parseBody(tokens: Tokens): Pick<QueryStatement, 'master' | 'into' | 'query'> {
  const before = parseMaster(tokens);
  const into = parseInto(tokens);
  const master = before ?? parseMaster(tokens);
  tokens.accept('AS');
  return { master, into, query: parseQuery(tokens) };
}

function parseInto(tokens: Tokens): QueryStatement['into'] {
  if (!tokens.accept('INSERT')) return undefined;
  tokens.expect('INTO');
  const table = tokens.name('a table');
  const hasColumns = tokens.sees('(') && [',', ')'].includes(tokens.peek(2).tag);
  const columns = hasColumns ? tokens.parenthesized(() => tokens.list(() => tokens.name('a column', true))) : undefined;
  if (tokens.sees('VALUES'))
    throw new CqlError(tokens.peek(), 'INSERT INTO stores the rows of a query, and takes no VALUES', 'write a SELECT');
  return { table, columns };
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
