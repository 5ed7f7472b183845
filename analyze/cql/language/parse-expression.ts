import { CqlError, type Span } from '../error.js';
import type { Call, Expression, Literal } from './ast.js';
import { parseTimestamp, parseType, scaled, unitMs } from './quantities.js';
import type { Tokens } from './tokens.js';

const MAX_DEPTH = 250;
const MAX_SIZE = 200_000;
const SYNONYMS: Readonly<Record<string, string>> = { '!=': '<>', '==': '=' };

function call(name: string, args: readonly Expression[], span: Span): Call {
  const depth = 1 + args.reduce((most, arg) => Math.max(most, arg.kind === 'call' ? arg.depth : 0), 0);
  if (depth > MAX_DEPTH)
    throw new CqlError(span, `this expression is more than ${MAX_DEPTH} operations deep`, 'split it up');
  // BETWEEN and CASE repeat an operand, so that a short text can stand for a vast tree.
  const size = args.reduce((sum, arg) => sum + (arg.kind === 'call' ? arg.size : 1), 1);
  if (size > MAX_SIZE) throw new CqlError(span, `this expression has more than ${MAX_SIZE} parts`, 'split it up');
  return { kind: 'call', name, args, depth, size, span };
}

const literal = (value: Literal['value'], type: Literal['type'], span: Span): Literal => ({
  kind: 'literal',
  value,
  type,
  span,
});

export const parseExpression = (tokens: Tokens): Expression =>
  tokens.nested(() => parseJunction(tokens, 'OR', () => parseJunction(tokens, 'AND', () => parseNot(tokens))));

function parseJunction(tokens: Tokens, word: string, operand: () => Expression): Expression {
  const first = tokens.peek();
  const args = [operand()];
  while (tokens.accept(word)) args.push(operand());
  return args.length === 1 ? args[0]! : call(word.toLowerCase(), args, tokens.since(first));
}

function parseNot(tokens: Tokens): Expression {
  const first = tokens.peek();
  if (!tokens.accept('NOT')) return parsePredicate(tokens);
  return call('not', [tokens.nested(() => parseNot(tokens))], tokens.since(first));
}

function parsePredicate(tokens: Tokens): Expression {
  const first = tokens.peek();
  const make = (name: string, ...args: Expression[]): Call => call(name, args, tokens.since(first));
  let result = parseComparison(tokens, make);
  while (tokens.accept('IS')) {
    const negated = tokens.accept('NOT');
    if (tokens.accept('DISTINCT', 'FROM')) result = make('is distinct from', result, parseSum(tokens));
    else if (tokens.choose('NULL', 'UNKNOWN')) result = make('is null', result);
    else {
      const truth = tokens.choose('TRUE', 'FALSE') ?? tokens.fail('NULL, TRUE or FALSE', 'compare values with =');
      result = make('not', make('is distinct from', result, literal(truth === 'TRUE', 'boolean', tokens.peek(-1))));
    }
    if (negated) result = make('not', result);
  }
  return result;
}

function parseComparison(tokens: Tokens, make: (name: string, ...args: Expression[]) => Call): Expression {
  const first = tokens.peek();
  const left = parseSum(tokens);
  // `a = b = c` holds when all three are equal.
  const links: Call[] = [];
  for (let operator; (operator = tokens.choose('=', '==', '<>', '!=', '<', '<=', '>', '>='));)
    links.push(make(SYNONYMS[operator] ?? operator, links.at(-1)?.args[1] ?? left, parseSum(tokens)));
  if (links.length > 0) return links.length === 1 ? links[0]! : call('and', links, tokens.since(first));
  if (tokens.accept('!~')) return make('not', make('regexp_like', left, parseSum(tokens)));

  const negated = tokens.accept('NOT');
  const word = tokens.choose('BETWEEN', 'IN', 'LIKE', 'ILIKE', 'REGEXP', 'RLIKE', '~');
  if (word === undefined) return negated ? tokens.fail('BETWEEN, IN, LIKE or REGEXP', 'put NOT first') : left;
  let test: Call;
  if (word === 'BETWEEN') {
    const low = parseSum(tokens);
    tokens.expect('AND');
    const high = parseSum(tokens);
    test = make('and', make('>=', left, low), make('<=', left, high));
  } else if (word === 'IN' && seesSubquery(tokens)) {
    test = parseSubquery(tokens, 'in', [left], first);
  } else if (word === 'IN') {
    const list = tokens.parenthesized(() => tokens.list(() => parseExpression(tokens)));
    test = call('in', [left, ...list], tokens.since(first));
  } else if (word === 'LIKE' || word === 'ILIKE') {
    test = make(word.toLowerCase(), left, parseSum(tokens), ...(tokens.accept('ESCAPE') ? [parseSum(tokens)] : []));
  } else test = make('regexp_like', left, parseSum(tokens));
  return negated ? make('not', test) : test;
}

function parseChain(tokens: Tokens, operators: string[], operand: () => Expression): Expression {
  const first = tokens.peek();
  let left = operand();
  for (let operator; (operator = tokens.choose(...operators));)
    left = call(operator, [left, operand()], tokens.since(first));
  return left;
}

const parseSum = (tokens: Tokens): Expression =>
  parseChain(tokens, ['||'], () =>
    parseChain(tokens, ['+', '-'], () => parseChain(tokens, ['*', '/', '%'], () => parseSigned(tokens))),
  );

function parseSigned(tokens: Tokens): Expression {
  const first = tokens.peek();
  const sign = tokens.choose('-', '+');
  if (sign) {
    const operand = tokens.nested(() => parseSigned(tokens));
    return sign === '+' ? operand : call('negate', [operand], tokens.since(first));
  }
  let result = parsePrimary(tokens);
  while (tokens.accept('::')) result = call(`cast as ${parseType(tokens)}`, [result], tokens.since(first));
  return result;
}

const seesSubquery = (tokens: Tokens): boolean => tokens.peek().tag === '(' && tokens.peek(1).tag === 'SELECT';

function parseSubquery(tokens: Tokens, name: string, args: readonly Expression[], first: Span): Call {
  const { parseQuery } = tokens;
  if (!parseQuery) throw new CqlError(tokens.peek(1), 'there can be no subquery here', 'use names and functions only');
  const query = tokens.parenthesized(() => parseQuery(tokens));
  return { ...call(name, args, tokens.since(first)), query };
}

function parsePrimary(tokens: Tokens): Expression {
  const first = tokens.peek();
  if (first.kind === 'string') return literal(first.text, 'text', tokens.next());
  if (first.kind === 'number') return parseNumber(tokens);
  if (first.tag === 'NULL') return literal(null, 'null', tokens.next());
  if (first.tag === 'TRUE' || first.tag === 'FALSE') return literal(first.tag === 'TRUE', 'boolean', tokens.next());
  if (seesSubquery(tokens)) return parseSubquery(tokens, 'subquery', [], first);
  if (first.tag === 'EXISTS' && tokens.peek(1).tag === '(') return parseSubquery(tokens, 'exists', [], tokens.next());
  if (first.tag === '(') return tokens.parenthesized(() => parseExpression(tokens));
  if (first.tag === 'CASE') return parseCase(tokens);
  if (first.tag === 'SELECT')
    throw new CqlError(first, 'a subquery cannot stand here as it is', 'put it in parentheses');
  if (first.tag === 'INTERVAL' && ['string', 'number'].includes(tokens.peek(1).kind)) return parseInterval(tokens);
  if (first.tag === 'TIMESTAMP' && tokens.peek(1).kind === 'string') {
    tokens.next();
    const time = parseTimestamp(tokens.peek().text);
    if (Number.isNaN(time)) tokens.fail('a time', "write one such as '2027-01-18T09:00:00Z'");
    tokens.next();
    return literal(time, 'timestamp', tokens.since(first));
  }
  if (!tokens.seesName()) tokens.fail('a value', "write a name, a number, a 'text' or a function call");
  if (tokens.peek(1).tag === '(') return parseCall(tokens);
  const path = [tokens.next().text];
  while (tokens.accept('.')) path.push(tokens.name('a name', true).text);
  return { kind: 'reference', path, span: tokens.since(first) };
}

function parseNumber(tokens: Tokens): Literal {
  const first = tokens.next();
  const after = tokens.peek();
  const unit = unitMs(after.tag);
  if (unit !== undefined) {
    tokens.next();
    return literal(scaled(Number(first.text), unit), 'double', tokens.since(first));
  }
  if (after.kind === 'word' && after.start === first.end)
    throw new CqlError(after, `"${first.text}${after.text}" is not a number`, 'write a duration like 5 MINUTES');
  return literal(Number(first.text), /^\d+$/.test(first.text) ? 'integer' : 'double', first);
}

function parseInterval(tokens: Tokens): Literal {
  const first = tokens.next();
  const [count, word] = tokens.next().text.trim().split(/\s+/);
  const ms = scaled(Number(count), unitMs(word ?? tokens.next().text) ?? NaN);
  if (Number.isNaN(ms)) throw new CqlError(tokens.since(first), 'this is no interval', "write INTERVAL '5' MINUTE");
  return literal(ms, 'double', tokens.since(first));
}

/** The arguments are condition and result in turn, then the ELSE. */
function parseCase(tokens: Tokens): Call {
  const first = tokens.next();
  const subject = tokens.sees('WHEN') ? undefined : parseExpression(tokens);
  const args: Expression[] = [];
  do {
    tokens.expect('WHEN');
    const test = parseExpression(tokens);
    tokens.expect('THEN');
    args.push(subject ? call('=', [subject, test], test.span) : test, parseExpression(tokens));
  } while (tokens.sees('WHEN'));
  args.push(tokens.accept('ELSE') ? parseExpression(tokens) : literal(null, 'null', first));
  tokens.expect('END');
  return call('case', args, tokens.since(first));
}

function parseCall(tokens: Tokens): Call {
  const first = tokens.next();
  let name = first.text.toLowerCase();
  let distinct = false;
  const args = tokens.parenthesized((): Expression[] => {
    if (name === 'extract') name = tokens.name('a part of a time, such as HOUR').text.toLowerCase();
    if (first.tag === 'EXTRACT') tokens.expect('FROM');
    if (tokens.sees(')') || (name === 'count' && tokens.accept('*'))) return [];
    distinct = tokens.accept('DISTINCT');
    if (tokens.sees('ALL') && tokens.seesName(1)) tokens.next();
    const list = tokens.list(() => parseExpression(tokens));
    if (name === 'cast') {
      tokens.expect('AS');
      name = `cast as ${parseType(tokens)}`;
    }
    for (const word of ['FROM', 'FOR']) if (name === 'substring' && tokens.accept(word)) list.push(parseSum(tokens));
    return list;
  });
  if (tokens.accept('WITHIN', 'GROUP'))
    tokens.parenthesized(() => {
      ['ORDER', 'BY'].forEach((word) => tokens.expect(word));
      args.unshift(parseExpression(tokens));
    });
  let filter: Expression | undefined;
  if (tokens.accept('FILTER', '(', 'WHERE')) {
    filter = parseExpression(tokens);
    tokens.expect(')');
  }
  if (tokens.sees('OVER', '('))
    throw new CqlError(
      tokens.peek(),
      'CQL has no OVER',
      'put a window after the stream: FROM s [PARTITION BY k ROWS 10]',
    );
  const member = tokens.accept('.') ? tokens.name("a result's name", true) : undefined;
  return { ...call(name, args, tokens.since(first)), distinct, filter, member };
}
