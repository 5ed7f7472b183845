import type { RE2JS } from 're2js';
import type { Value } from '../batch.js';
import { re2 } from './libraries.js';
import { remembering, type ScalarFunction, type ScalarFunctions } from './scalar.js';

/** RE2 runs in time linear in the text, whatever the pattern. */
const compiled = remembering((pattern: string): RE2JS | Error => {
  try {
    return re2().RE2JS.compile(pattern);
  } catch (error) {
    return error as Error;
  }
});

function withPattern(pattern: string, use: (expression: RE2JS) => Value): Value {
  const expression = compiled(pattern);
  return expression instanceof Error ? null : use(expression);
}

function checkPattern(index: number, pattern: string): [string, string] | undefined {
  const fault = index === 1 ? compiled(pattern) : undefined;
  return fault instanceof Error ? [fault.message, 'use RE2 syntax: no backreferences or lookahead'] : undefined;
}

const ANY_ONE = Symbol('_');

/** Finds the literal pieces between the % signs from left to right, which needs no backtracking. */
function likeMatcher(pattern: string, escape: string): (text: string) => boolean {
  const pieces: (string | typeof ANY_ONE)[][] = [[]];
  const characters = [...pattern];
  for (let i = 0; i < characters.length; i++) {
    const character = characters[i]!;
    if (character === escape) pieces.at(-1)!.push(characters[++i] ?? escape);
    else if (character === '%') pieces.push([]);
    else pieces.at(-1)!.push(character === '_' ? ANY_ONE : character);
  }
  if (pieces.some((piece) => piece.includes(ANY_ONE))) {
    const { RE2JS } = re2();
    const source = pieces.map((piece) => piece.map((part) => (part === ANY_ONE ? '.' : RE2JS.quote(part))).join(''));
    const expression = RE2JS.compile(source.join('.*'), RE2JS.DOTALL);
    return (text) => expression.testExact(text);
  }
  const [head = '', ...middle] = pieces.map((piece) => piece.join(''));
  const tail = middle.pop();
  if (tail === undefined) return (text) => text === head;
  return (text) => {
    if (head !== '' && !text.startsWith(head)) return false;
    let from = head.length;
    for (const piece of middle) {
      const at = text.indexOf(piece, from);
      if (at < 0) return false;
      from = at + piece.length;
    }
    return tail === '' || (text.length - tail.length >= from && text.endsWith(tail));
  };
}

const likeMatchers = remembering((escape: string) => remembering((pattern: string) => likeMatcher(pattern, escape)), 8);

const like = (fold: (text: string) => string): ScalarFunction => ({
  parameters: ['text'],
  arity: [2, 3],
  returns: 'boolean',
  apply: (text: string, pattern: string, escape: string = '') => likeMatchers(fold(escape))(fold(pattern))(fold(text)),
});

const transform = (apply: (text: string) => string): ScalarFunction => ({
  parameters: ['text'],
  returns: 'text',
  apply,
});

const test = (apply: (text: string, part: string) => boolean): ScalarFunction => ({
  parameters: ['text', 'text'],
  returns: 'boolean',
  apply,
});

/** Positions count characters, not UTF-16 units. */
const charactersOf = (text: string): string | string[] => (/[\ud800-\udfff]/.test(text) ? [...text] : text);

function slice(text: string, from: number, to?: number): string {
  const part = charactersOf(text).slice(from, to);
  return typeof part === 'string' ? part : part.join('');
}

const length: ScalarFunction = {
  parameters: ['text'],
  returns: 'integer',
  apply: (text: string) => charactersOf(text).length,
};

const substring: ScalarFunction = {
  parameters: ['text', 'number'],
  arity: [2, 3],
  returns: 'text',
  apply: (text: string, from: number, count: number = Infinity) =>
    count < 0 ? null : slice(text, Math.max(0, from - 1), Math.max(0, from - 1 + count)),
};

const position: ScalarFunction = {
  parameters: ['text', 'text'],
  returns: 'integer',
  apply: (text: string, part: string) =>
    text.includes(part) ? charactersOf(text.slice(0, text.indexOf(part))).length + 1 : 0,
};

const concat: ScalarFunction = {
  parameters: ['any'],
  arity: [1, Infinity],
  returns: 'text',
  stringifies: true,
  apply: (...parts: Value[]) => parts.join(''),
};

const regexpLike: ScalarFunction = {
  ...test(() => false),
  apply: (text: string, pattern: string) => withPattern(pattern, (expression) => expression.test(text)),
  check: checkPattern,
};

export const textFunctions: ScalarFunctions = {
  '||': concat,
  concat: { ...concat, takesNulls: true },
  like: like((text) => text),
  ilike: like((text) => text.toLowerCase()),
  lower: transform((text) => text.toLowerCase()),
  upper: transform((text) => text.toUpperCase()),
  trim: transform((text) => text.trim()),
  ltrim: transform((text) => text.trimStart()),
  rtrim: transform((text) => text.trimEnd()),
  length,
  char_length: length,
  substring,
  substr: substring,
  left: { parameters: ['text', 'number'], returns: 'text', apply: (text: string, n: number) => slice(text, 0, n) },
  right: {
    parameters: ['text', 'number'],
    returns: 'text',
    apply: (text: string, n: number) => (Math.trunc(n) === 0 ? '' : slice(text, -n)),
  },
  strpos: position,
  instr: position,
  contains: test((text, part) => text.includes(part)),
  starts_with: test((text, part) => text.startsWith(part)),
  ends_with: test((text, part) => text.endsWith(part)),
  replace: {
    parameters: ['text', 'text', 'text'],
    returns: 'text',
    apply: (text: string, part: string, by: string) => (part === '' ? text : text.split(part).join(by)),
  },
  split_part: {
    parameters: ['text', 'text', 'number'],
    returns: 'text',
    apply: (text: string, separator: string, n: number) =>
      Math.trunc(n) === 0 ? null : ((separator === '' ? [text] : text.split(separator)).at(n > 0 ? n - 1 : n) ?? ''),
  },
  regexp_like: regexpLike,
  regexp_matches: regexpLike,
  regexp_extract: {
    parameters: ['text', 'text', 'number'],
    arity: [2, 3],
    returns: 'text',
    apply: (text: string, pattern: string, group: number = 0) =>
      withPattern(pattern, (expression) => {
        const matcher = expression.matcher(text);
        const exists = Number.isInteger(group) && group >= 0 && group <= expression.groupCount();
        return exists && matcher.find() ? matcher.group(group) : null;
      }),
    check: checkPattern,
  },
  regexp_replace: {
    parameters: ['text', 'text', 'text'],
    returns: 'text',
    apply: (text: string, pattern: string, by: string) =>
      withPattern(pattern, (expression) => expression.matcher(text).replaceAll(by)),
    check: checkPattern,
  },
};
