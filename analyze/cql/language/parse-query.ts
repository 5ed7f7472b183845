import { CqlError } from '../error.js';
import type { From, JoinType, Matching, Name, Query, SelectItem, SetOperator, StreamOperator } from './ast.js';
import type { FromSource, StreamCall } from './ast.js';
import { parseExpression } from './parse-expression.js';
import { parseWindow } from './parse-window.js';
import { parseDuration } from './quantities.js';
import type { Tokens } from './tokens.js';

const STREAM_OPERATORS = ['ISTREAM', 'DSTREAM', 'RSTREAM'];

/** Words that may follow a value or a source, and so are aliases only after AS. */
const CLAUSE_WORDS = new Set(
  'GROUP ORDER LIMIT INNER LEFT RIGHT FULL CROSS NATURAL USING MATCHING REGISTER MINUS'.split(' '),
);

export function parseQuery(tokens: Tokens): Query {
  const query = parseSets(tokens, ['UNION', 'EXCEPT', 'MINUS'], () =>
    parseSets(tokens, ['INTERSECT'], () => parseOperand(tokens)),
  );
  if (tokens.sees('ORDER', 'BY') || tokens.sees('LIMIT'))
    throw new CqlError(
      tokens.peek(),
      'a continuous result has no ORDER BY or LIMIT',
      'remove it; a [ROWS n] window keeps the last rows, and LAST(x, key) finds the x with the greatest key',
    );
  return query;
}

function parseSets(tokens: Tokens, words: string[], operand: () => Query): Query {
  let left = operand();
  for (let word; (word = tokens.choose(...words));) {
    const span = tokens.peek(-1);
    const operator = (word === 'MINUS' ? 'except' : word.toLowerCase()) as SetOperator;
    left = { kind: 'set', operator, all: tokens.choose('ALL', 'DISTINCT') === 'ALL', left, right: operand(), span };
  }
  return left;
}

function parseOperand(tokens: Tokens): Query {
  const span = tokens.peek();
  const word = tokens.choose(...STREAM_OPERATORS);
  if (!word && !tokens.sees('(')) return parseSelect(tokens);
  const query = tokens.parenthesized(() => parseQuery(tokens));
  return word ? { kind: 'stream', operator: word.toLowerCase() as StreamOperator, query, span } : query;
}

function parseSelect(tokens: Tokens): Query {
  const span = tokens.peek();
  if (!tokens.accept('SELECT')) tokens.fail('a query', 'begin with SELECT, ISTREAM, DSTREAM or RSTREAM');
  // The CQL paper puts the operator inside: SELECT ISTREAM(a, b) FROM …
  const isOperator = ['(', '*', 'DISTINCT'].includes(tokens.peek(1).tag) || tokens.seesName(1);
  const word = isOperator ? tokens.choose(...STREAM_OPERATORS) : undefined;
  const head = (): { distinct: boolean; items: SelectItem[] } => {
    if (tokens.sees('ALL') && (tokens.seesName(1) || tokens.peek(1).tag === '*')) tokens.next();
    return { distinct: tokens.accept('DISTINCT'), items: tokens.list(() => parseItem(tokens)) };
  };
  const selected = word && tokens.sees('(') ? tokens.parenthesized(head) : head();
  tokens.expect('FROM');
  const query: Query = {
    kind: 'select',
    ...selected,
    from: tokens.list(() => parseJoins(tokens)).reduce((left, right) => ({ kind: 'join', type: 'inner', left, right })),
    matching: parseMatching(tokens),
    where: tokens.accept('WHERE') ? parseExpression(tokens) : undefined,
    groupBy: tokens.accept('GROUP') ? (tokens.expect('BY'), tokens.list(() => parseExpression(tokens))) : [],
    having: tokens.accept('HAVING') ? parseExpression(tokens) : undefined,
    span,
  };
  return word ? { kind: 'stream', operator: word.toLowerCase() as StreamOperator, query, span } : query;
}

function parseItem(tokens: Tokens): SelectItem {
  const span = tokens.peek();
  if (tokens.accept('*')) return { kind: 'all', of: undefined, span };
  if (tokens.seesName() && tokens.peek(1).tag === '.' && tokens.peek(2).tag === '*') {
    const of = tokens.name('a source');
    tokens.accept('.', '*');
    return { kind: 'all', of, span };
  }
  return { kind: 'one', expression: parseExpression(tokens), alias: parseAlias(tokens) };
}

function parseAlias(tokens: Tokens): Name | undefined {
  if (tokens.accept('AS')) return tokens.name('an alias', tokens.peek().tag !== 'FROM');
  return tokens.seesName() && !CLAUSE_WORDS.has(tokens.peek().tag) ? tokens.name('an alias') : undefined;
}

function parseJoins(tokens: Tokens): From {
  for (let left = parseSource(tokens); ;) {
    const word = tokens.choose('INNER', 'LEFT', 'RIGHT', 'FULL', 'CROSS');
    if (!word && !tokens.sees('JOIN')) return left;
    if (word !== 'INNER' && word !== 'CROSS') tokens.accept('OUTER');
    tokens.expect('JOIN');
    const type = (word && word !== 'CROSS' ? word.toLowerCase() : 'inner') as JoinType;
    const join = { kind: 'join', type, left, right: parseSource(tokens) } as const;
    if (word === 'CROSS') left = join;
    else if (tokens.accept('USING'))
      left = { ...join, using: tokens.parenthesized(() => tokens.list(() => tokens.name('a column'))) };
    else if (tokens.accept('ON')) left = { ...join, on: parseExpression(tokens) };
    else tokens.fail('ON or USING', 'say how the rows pair up, or write CROSS JOIN');
  }
}

function parseSource(tokens: Tokens): From {
  const first = tokens.peek();
  const isQuery = tokens.sees('(') || (STREAM_OPERATORS.includes(first.tag) && tokens.peek(1).tag === '(');
  if (tokens.sees('(') && tokens.seesName(1) && !STREAM_OPERATORS.includes(tokens.peek(1).tag))
    return tokens.parenthesized(() => parseJoins(tokens));
  const isCall = tokens.seesName() && tokens.peek(1).tag === '(';
  const source = isQuery
    ? parseOperand(tokens)
    : isCall
      ? parseStreamCall(tokens)
      : tokens.name('a stream, a table or a query');
  const window = parseWindow(tokens);
  const alias = parseAlias(tokens);
  return { kind: 'source', source, alias, window: window ?? parseWindow(tokens), span: tokens.since(first) };
}

function parseStreamCall(tokens: Tokens): StreamCall {
  const name = tokens.name('a stream function');
  const inputs: FromSource[] = [];
  const named: StreamCall['named'][number][] = [];
  const parseArgument = (): void => {
    if (tokens.peek(1).tag === '=>') {
      const argument = tokens.name("an argument's name", true);
      tokens.next();
      return void named.push({ name: argument, value: parseExpression(tokens) });
    }
    const input = parseSource(tokens);
    if (input.kind === 'join')
      throw new CqlError(tokens.peek(-1), 'a join is not a stream', 'wrap it in ISTREAM(SELECT …)');
    inputs.push(input);
  };
  tokens.parenthesized(() => tokens.list(parseArgument));
  return { kind: 'function', name, inputs, named, span: tokens.since(name.span) };
}

function parseMatching(tokens: Tokens): Matching | undefined {
  const span = tokens.peek();
  if (!tokens.accept('MATCHING')) return undefined;
  tokens.expect('[');
  const within = parseDuration(tokens);
  tokens.expect(':');
  const steps = tokens.list(() => ({ negated: !!tokens.choose('!', 'NOT'), name: tokens.name('a source in FROM') }));
  tokens.expect(']');
  return { within, steps, on: tokens.accept('ON') ? parseExpression(tokens) : undefined, span };
}
