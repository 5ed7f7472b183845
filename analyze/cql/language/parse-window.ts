import { CqlError } from '../error.js';
import { zoneFault } from '../functions/time.js';
import type { Window, WindowShape } from './ast.js';
import { parseExpression } from './parse-expression.js';
import { parseCount, parseDuration, parseTimestamp } from './quantities.js';
import type { Tokens } from './tokens.js';

const UNBOUNDED: WindowShape = { kind: 'unbounded' };

export function parseWindow(tokens: Tokens): Window | undefined {
  const first = tokens.peek();
  if (!tokens.accept('[')) return undefined;
  const partition = tokens.accept('PARTITION', 'BY') ? tokens.list(() => parseExpression(tokens)) : [];
  let shape = partition.length > 0 && (tokens.sees('IDLE') || tokens.sees(']')) ? UNBOUNDED : parseShape(tokens);
  if ((shape.kind === 'rows' || shape.kind === 'unbounded') && tokens.accept('IDLE')) {
    const idle = parseDuration(tokens);
    shape = shape.kind === 'rows' ? { ...shape, idle } : { kind: 'rows', rows: Infinity, slide: 1, idle };
  }
  tokens.expect(']');
  return { shape, partition, span: tokens.since(first) };
}

function parseShape(tokens: Tokens): WindowShape {
  const word = tokens.choose('NOW', 'RANGE', 'ROWS', 'ROW', 'SINCE', 'UNBOUNDED');
  if (word === undefined) tokens.fail('a window', 'write [NOW], [RANGE 5 MINUTES] or [PARTITION BY key ROWS 40]');
  if (word === 'NOW') return parseRange(tokens, 1);
  if (word === 'SINCE') return parseSince(tokens);
  if (word === 'UNBOUNDED' || tokens.accept('UNBOUNDED')) return UNBOUNDED;
  if (word === 'RANGE' && !['ROWS', 'ROW'].includes(tokens.peek(1).tag))
    return parseRange(tokens, parseDuration(tokens));
  const count = (): number => {
    const rows = parseCount(tokens);
    tokens.choose('ROWS', 'ROW');
    return rows;
  };
  return { kind: 'rows', rows: count(), slide: tokens.accept('SLIDE') ? count() : 1 };
}

/** SLIDE and OFFSET come in either order. */
function parseRange(tokens: Tokens, range: number): WindowShape {
  const after = (word: string): number | undefined => (tokens.accept(word) ? parseDuration(tokens) : undefined);
  if (tokens.accept('AT')) {
    const at = tokens.peek().kind === 'string' ? parseTimestamp(tokens.peek().text) : NaN;
    if (Number.isNaN(at)) tokens.fail('a time', "write one such as '2027-01-18T09:00:00Z'");
    tokens.next();
    return { kind: 'range', range, slide: 1, past: { at } };
  }
  const [early, offset] = [after('SLIDE'), after('OFFSET')];
  const slide = early ?? after('SLIDE') ?? 1;
  return { kind: 'range', range, slide, ...(offset && { past: { offset } }) };
}

function parseSince(tokens: Tokens): WindowShape {
  const clock = tokens.peek().kind === 'string' ? /^([01]?\d|2[0-3]):([0-5]\d)(:00)?$/.exec(tokens.peek().text) : null;
  if (!clock) tokens.fail('a time of day', "write one such as '09:00'");
  tokens.next();
  tokens.expect('DAILY');
  const zone = tokens.peek().kind === 'string' ? tokens.next().text : 'UTC';
  const fault = zoneFault(zone);
  if (fault) throw new CqlError(tokens.peek(-1), ...fault);
  return { kind: 'since', minuteOfDay: Number(clock[1]) * 60 + Number(clock[2]), zone };
}
