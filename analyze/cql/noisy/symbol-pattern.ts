/** A deterministic automaton over a pattern's symbols, so that no match is found twice. State 0 is the start. */
export interface PatternState {
  readonly next: readonly (readonly [symbol: string, state: number])[];
  /** Symbols that must not truly occur while waiting here. */
  readonly barred: readonly string[];
  /** A match that reaches this state also waits in that one, beyond a negation. */
  readonly passesTo?: number;
  readonly isMatch: boolean;
}

export class PatternFault extends Error {
  constructor(
    readonly reason: string,
    readonly suggestion: string,
  ) {
    super(reason);
  }
}

const MOST_POSITIONS = 100;
const MOST_STATES = 500;

/** Glushkov's construction: the positions that can begin and end a piece of the pattern. */
interface Piece {
  readonly first: number[];
  readonly last: number[];
  readonly mayBeEmpty: boolean;
}

const NOTHING: Piece = { first: [], last: [], mayBeEmpty: true };
const isSymbol = (token: string | undefined): token is string => token !== undefined && !/^[()|*+?!{}]/.test(token);

class Parser {
  readonly symbols: string[] = [];
  readonly follows: Set<number>[] = [];
  private readonly tokens: string[];
  private at = 0;

  constructor(text: string) {
    this.tokens = text.match(/"[^"]*"|\{\d+\}|[()|*+?!{}]|[^\s()|*+?!{},]+/g) ?? [];
    if (this.tokens.length > 4 * MOST_POSITIONS)
      throw new PatternFault('the pattern is too long', `use at most ${MOST_POSITIONS} symbols`);
  }

  /** The pieces between negations, each with the symbols barred before it. */
  segments(): { barred: string[]; piece: Piece }[] {
    const segments = [];
    do {
      const barred: string[] = [];
      while (this.accept('!')) barred.push(this.symbol());
      const piece = this.alternatives();
      if (piece.mayBeEmpty || (barred.length > 0 && segments.length === 0)) {
        throw new PatternFault(
          'the pattern, and each side of a negation, needs a symbol that must come',
          "write it like 'slow+ !ok down'",
        );
      }
      segments.push({ barred, piece });
    } while (this.tokens[this.at] === '!');
    if (this.at < this.tokens.length) this.fail();
    return segments;
  }

  private alternatives(): Piece {
    const piece = this.sequence();
    if (!this.accept('|')) return piece;
    const other = this.alternatives();
    return {
      first: [...piece.first, ...other.first],
      last: [...piece.last, ...other.last],
      mayBeEmpty: piece.mayBeEmpty || other.mayBeEmpty,
    };
  }

  private sequence(): Piece {
    let piece = NOTHING;
    while (isSymbol(this.tokens[this.at]) || this.tokens[this.at] === '(') piece = this.join(piece, this.repeated());
    return piece;
  }

  private repeated(): Piece {
    const start = this.at;
    let piece = this.atom();
    const count = /^\{(\d+)\}$/.exec(this.tokens[this.at] ?? '');
    if (count) {
      if (Number(count[1]) < 1 || piece.first.length === 0) this.fail();
      for (let copy = 1; copy < Number(count[1]); copy++) {
        this.at = start;
        piece = this.join(piece, this.atom());
      }
      this.at++;
    }
    const mark = ['*', '+', '?'].find((token) => this.accept(token));
    if (mark === '*' || mark === '+') this.join(piece, piece);
    return { ...piece, mayBeEmpty: piece.mayBeEmpty || mark === '*' || mark === '?' };
  }

  private atom(): Piece {
    if (this.accept('(')) {
      const piece = this.alternatives();
      return this.accept(')') ? piece : this.fail();
    }
    const position = this.symbols.push(this.symbol()) - 1;
    if (position === MOST_POSITIONS)
      throw new PatternFault('the pattern is too long', `use at most ${MOST_POSITIONS} symbols`);
    this.follows.push(new Set());
    return { first: [position], last: [position], mayBeEmpty: false };
  }

  private join(before: Piece, after: Piece): Piece {
    for (const from of before.last) for (const to of after.first) this.follows[from]!.add(to);
    return {
      first: before.mayBeEmpty ? [...before.first, ...after.first] : before.first,
      last: after.mayBeEmpty ? [...before.last, ...after.last] : after.last,
      mayBeEmpty: before.mayBeEmpty && after.mayBeEmpty,
    };
  }

  private symbol(): string {
    const token = this.tokens[this.at];
    if (!isSymbol(token)) this.fail();
    this.at++;
    return token.replace(/^"(.*)"$/s, '$1');
  }

  private accept(token: string): boolean {
    return this.tokens[this.at] === token && ++this.at > 0;
  }

  private fail(): never {
    const token = this.tokens[this.at];
    const advice =
      token === '!'
        ? 'a negation stands between two parts, outside brackets'
        : "write it like 'ok (slow | busy)+ !ok down{2}'";
    throw new PatternFault(
      token === undefined ? 'the pattern ends too soon' : `"${token}" is out of place in the pattern`,
      advice,
    );
  }
}

export function compilePattern(text: string): PatternState[] {
  const parser = new Parser(text);
  const segments = parser.segments();
  const states: PatternState[] = [];
  const known = new Map<string, number>();

  function stateFor(segment: number, reached: readonly number[]): number {
    const name = `${segment}:${reached.join()}`;
    if (known.has(name)) return known.get(name)!;
    const index = known.size;
    if (index === MOST_STATES)
      throw new PatternFault('the pattern has too many ways to match', 'use fewer alternatives and repeats');
    known.set(name, index);
    const { piece, barred } = segments[segment]!;
    const ahead = [
      ...new Set(reached.length === 0 ? piece.first : reached.flatMap((position) => [...parser.follows[position]!])),
    ].sort((a, b) => a - b);
    const next = [...new Set(ahead.map((position) => parser.symbols[position]!))].map(
      (symbol) =>
        [
          symbol,
          stateFor(
            segment,
            ahead.filter((position) => parser.symbols[position] === symbol),
          ),
        ] as const,
    );
    const isEnd = reached.some((position) => piece.last.includes(position));
    const isLastSegment = segment === segments.length - 1;
    const passesTo = isEnd && !isLastSegment ? stateFor(segment + 1, []) : undefined;
    states[index] = { next, barred: reached.length === 0 ? barred : [], passesTo, isMatch: isEnd && isLastSegment };
    return index;
  }

  stateFor(0, []);
  return states;
}
