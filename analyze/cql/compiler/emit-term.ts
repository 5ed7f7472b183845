import type { Value } from '../batch.js';
import { applyScalar } from '../functions/scalar.js';
import type { CallTerm, Term } from '../planner/term.js';
import { TextMemo, type Dictionary } from '../runtime/dictionary.js';
import { emitComoment } from './emit-exact.js';
import { anyNull, same, type Kernel, type RowReader } from './kernel.js';

type Template = (...args: string[]) => string;

/** NaN passes through these by itself. */
const ARITHMETIC: ReadonlyMap<string, Template> = new Map<string, Template>([
  ['+', (a, b) => `${a} + ${b}`],
  ['-', (a, b) => `${a} - ${b}`],
  ['*', (a, b) => `${a} * ${b}`],
  ['/', (a, b) => `${b} === 0 ? NaN : ${a} / ${b}`],
  ['%', (a, b) => `${a} % ${b}`],
  ['negate', (a) => `0 - ${a}`],
  ['abs', (a) => `Math.abs(${a})`],
  ['sqrt', (a) => `Math.sqrt(${a})`],
  ['floor', (a) => `Math.floor(${a})`],
  ['exp', (a) => `Math.exp(${a})`],
  ['ln', (a) => `${a} > 0 ? Math.log(${a}) : NaN`],
  ['epoch', (a) => `${a} / 1000`],
  ['epoch_ms', (a) => a],
  ['not', (a) => `1 - ${a}`],
  ['and', (...all) => `${all.map((a) => `${a} === 0`).join(' || ')} ? 0 : ${all.join(' * ')}`],
  ['or', (...all) => `${all.map((a) => `${a} === 1`).join(' || ')} ? 1 : ${all.join(' + ')}`],
  ['is null', (a) => `${a} !== ${a} ? 1 : 0`],
  ['is distinct from', (a, b) => `${same(a, b)} ? 0 : 1`],
  ['nullif', (a, b) => `${a} === ${b} ? NaN : ${a}`],
]);

/** These are false when either side is NaN. */
const COMPARISONS: ReadonlyMap<string, Template> = new Map<string, Template>([
  ['=', (a, b) => `${a} === ${b}`],
  ['<>', (a, b) => `(${a} < ${b} || ${a} > ${b})`],
  ...['<', '<=', '>', '>='].map((sign): [string, Template] => [sign, (a, b) => `${a} ${sign} ${b}`]),
]);

const isTextual = (term: CallTerm): boolean => term.args.some(({ type }) => type === 'text');

/** Codes say whether two strings are equal, but not which comes first. */
const comparisonFor = (term: CallTerm): Template | undefined =>
  isTextual(term) && term.name !== '=' && term.name !== '<>' ? undefined : COMPARISONS.get(term.name);

/** Whether a call works on strings, and not on their codes. */
export const readsTexts = (term: CallTerm): boolean =>
  isTextual(term) &&
  !comparisonFor(term) &&
  !ARITHMETIC.has(term.name) &&
  !['case', 'if', 'in', 'coalesce', 'ifnull'].includes(term.name);

export const encode = (value: Value | undefined, dictionary: Dictionary): number =>
  typeof value === 'string' ? dictionary.code(value) : Number(value ?? NaN);

/** A literal's double. A string's code is kept from being swept. */
export function literal(kernel: Kernel, value: Value): number {
  const encoded = encode(value, kernel.dictionary);
  if (typeof value === 'string') kernel.pinned.push(encoded);
  return encoded;
}

export function emitValue(kernel: Kernel, term: Term, row: RowReader): string {
  if (term.kind === 'field') return row(term.index);
  if (term.kind === 'constant') return kernel.slot(literal(kernel, term.value));
  if (term.kind === 'arrival') return kernel.arrival;
  const { name, args } = term;
  if (name === 'case' || name === 'if') return emitCase(kernel, args, row);
  if (name === 'in' && args.slice(1).every(({ kind }) => kind === 'constant')) return emitIn(kernel, args, row);
  if (name === 'coalesce' || name === 'ifnull') return emitFold(kernel, term, row, (best) => `${best} !== ${best}`);
  if ((name === 'greatest' || name === 'least') && !isTextual(term))
    return emitFold(
      kernel,
      term,
      row,
      (best, next) => `${best} !== ${best} || ${next} ${name === 'least' ? '<' : '>'} ${best}`,
    );
  if (name === 'comoment') return emitComoment(kernel, kernel.values(args, row));
  const arithmetic = ARITHMETIC.get(name);
  if (arithmetic) return arithmetic(...kernel.values(args, row));
  const comparison = comparisonFor(term);
  if (!comparison) return emitCall(kernel, term, row);
  const values = kernel.values(args, row);
  return `${anyNull(values)} ? NaN : ${comparison(...values)} ? 1 : 0`;
}

export function emitTruth(kernel: Kernel, term: Term, row: RowReader): string {
  if (term.kind !== 'call') return `${kernel.value(term, row)} === 1`;
  if (term.name === 'and' || term.name === 'or') {
    const isOr = term.name === 'or';
    const result = kernel.variable(`${isOr}`);
    kernel.escapable((leave) => {
      for (const arg of term.args) kernel.line(`if (${isOr ? '' : '!'}(${kernel.truth(arg, row)})) ${leave}`);
      kernel.line(`${result} = ${!isOr};`);
    });
    return result;
  }
  return comparisonFor(term)?.(...kernel.values(term.args, row)) ?? `${kernel.value(term, row)} === 1`;
}

function emitCase(kernel: Kernel, args: readonly Term[], row: RowReader): string {
  const result = kernel.variable('NaN');
  kernel.escapable((leave) => {
    for (let i = 0; i < args.length - 1; i += 2)
      kernel.block(`if (${kernel.truth(args[i]!, row)})`, () =>
        kernel.line(`${result} = ${kernel.value(args[i + 1]!, row)}; ${leave}`),
      );
    kernel.line(`${result} = ${kernel.value(args.at(-1)!, row)};`);
  });
  return result;
}

function emitFold(kernel: Kernel, { args }: CallTerm, row: RowReader, isReplaced: Template): string {
  const [first, ...rest] = kernel.values(args, row);
  return rest.reduce((best, next) => kernel.define(`${isReplaced(best, next)} ? ${next} : ${best}`), first!);
}

function emitIn(kernel: Kernel, [subject, ...list]: readonly Term[], row: RowReader): string {
  const value = kernel.value(subject!, row);
  const members = list.map((member) => literal(kernel, member.kind === 'constant' ? member.value : null));
  const isMember =
    members.length > 8
      ? `${kernel.slot(new Set(members))}.has(${value})`
      : members.map((member) => `${value} === ${kernel.slot(member)}`).join(' || ');
  return `${value} !== ${value} ? NaN : ${isMember} ? 1 : ${members.includes(NaN) ? 'NaN' : 0}`;
}

/** A function of one or two strings runs once for each, not once for each row. */
function emitRemembered(kernel: Kernel, { scalar, args }: CallTerm, row: RowReader): string {
  const values = args.map((arg) => (arg.kind === 'constant' ? arg.value : null));
  const places = args.flatMap(({ kind }, place) => (kind === 'constant' ? [] : place));
  const [firstAt, secondAt] = places as [number, number?];
  const memo = new TextMemo(kernel.dictionary, (first, second) => {
    values[firstAt] = first;
    if (secondAt !== undefined) values[secondAt] = second;
    return encode(applyScalar(scalar, values), kernel.dictionary);
  });
  const [first, second = '-1'] = places.map((place) => {
    const code = kernel.value(args[place]!, row);
    return `${code} !== ${code} ? -1 : ${code} | 0`;
  });
  return `${kernel.slot(memo)}.get(${first}, ${second})`;
}

function emitCall(kernel: Kernel, term: CallTerm, row: RowReader): string {
  const { dictionary } = kernel;
  const { scalar, args, type } = term;
  const varying = args.filter(({ kind }) => kind !== 'constant');
  if (varying.length <= 2 && varying.every((arg) => arg.type === 'text')) return emitRemembered(kernel, term, row);
  const decoded = args.map((arg) => {
    if (arg.kind === 'constant') return kernel.slot(arg.value);
    const value = kernel.value(arg, row);
    const present = arg.type === 'text' ? `${kernel.slot(dictionary.texts)}[${value} | 0]` : value;
    const plain = arg.type === 'boolean' ? `${value} === 1` : present;
    return scalar.takesNulls ? `${value} !== ${value} ? null : ${plain}` : plain;
  });
  const isNull = scalar.takesNulls ? 'false' : anyNull(kernel.values(args, row));
  const result = kernel.define(`${isNull} ? NaN : ${kernel.slot(scalar.apply)}(${decoded.join(', ')}) ?? NaN`);
  return type === 'text' ? `${kernel.slot(encode)}(${result}, ${kernel.slot(dictionary)})` : `+${result}`;
}
