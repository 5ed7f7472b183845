import { CqlError, suggestName, type Span } from '../error.js';
import type { Expression, From, FromSource, Matching } from '../language/ast.js';
import { bind, bindCondition, inScope, type Library } from './bind-expression.js';
import { isStream, type Plan } from './plan.js';
import { sameName, Scope } from './scope.js';
import { call, fieldsFor, fieldsIn, substitute, type Term } from './term.js';

export interface Bound {
  readonly plan: Plan;
  readonly scope: Scope;
}

interface Condition {
  readonly term: Term;
  readonly span: Span;
}

export const nameOfSource = ({ alias, source }: FromSource): string | undefined =>
  alias?.text ?? ('text' in source ? source.text : source.kind === 'function' ? source.name.text : undefined);

function sourcesOf(from: From, matching: Matching): FromSource[] {
  if (from.kind === 'source') return [from];
  if (from.on || from.using)
    throw new CqlError(matching.span, 'MATCHING takes no JOIN', 'list the streams with commas');
  return [...sourcesOf(from.left, matching), ...sourcesOf(from.right, matching)];
}

/** The sources in the order of the pattern. */
function sourcesOfSteps(from: From, matching: Matching): FromSource[] {
  const sources = sourcesOf(from, matching);
  const chosen = matching.steps.map(({ name }, index) => {
    const source = sources.find((each) => sameName(nameOfSource(each), name.text));
    const names = sources.flatMap((each) => nameOfSource(each) ?? []);
    if (!source)
      throw new CqlError(name.span, `there is no source "${name.text}" in FROM`, suggestName(name.text, names));
    if (matching.steps.slice(0, index).some((step) => sameName(step.name.text, name.text)))
      throw new CqlError(
        name.span,
        `"${name.text}" stands twice in the pattern`,
        'list it twice in FROM, under two aliases',
      );
    return source;
  });
  const spare = sources.find((source) => !chosen.includes(source));
  if (spare)
    throw new CqlError(
      spare.span,
      'this source is not in the pattern',
      'add it, or join it to the matches in another query',
    );
  const [first] = matching.steps;
  if (first!.negated)
    throw new CqlError(first!.name.span, 'a pattern cannot begin with a negation', 'begin with a row that does come');
  return chosen;
}

/** The operands of `a = b = c`, whose links share the operand between them. */
function chainOf(expression: Expression): Expression[] | undefined {
  if (expression.kind !== 'call' || expression.name !== 'and') return undefined;
  const links = expression.args.flatMap((link) => (link.kind === 'call' && link.name === '=' ? [link.args] : []));
  const isChain =
    links.length === expression.args.length && links.every((link, i) => i === 0 || link[0] === links[i - 1]![1]);
  return isChain ? [links[0]![0]!, ...links.map((link) => link[1]!)] : undefined;
}

/** `plan` is the stream of matches, whose columns are those of all the steps. */
export function bindMatching(
  from: From,
  matching: Matching,
  where: Expression | undefined,
  context: { library: Library; bindStream(source: FromSource): Bound },
): Bound {
  const { steps, within } = matching;
  const sources = sourcesOfSteps(from, matching);
  const inputs = sources.map((source) => {
    const { shape } = source.window ?? {};
    if (shape && shape.kind !== 'unbounded' && !(shape.kind === 'range' && shape.range === 1))
      throw new CqlError(source.window!.span, 'the pattern has its own window', 'remove this one');
    const bound = context.bindStream(source);
    if (!isStream(bound.plan))
      throw new CqlError(source.span, 'MATCHING needs streams, and this is a relation', 'wrap it in ISTREAM(…)');
    return bound;
  });
  const fields = fieldsFor(inputs.flatMap(({ plan }) => plan.fields));
  const stepOfField = inputs.flatMap(({ plan }, step) => plan.fields.map(() => step));
  const scopes = inputs.map(({ scope }, step) => scope.moved(fields.slice(stepOfField.indexOf(step))));
  const scope = scopes.reduce((all, next) => all.beside(next, matching.span));
  const stepsOf = (term: Term): number[] => [...new Set(fieldsIn([term]).map(({ index }) => stepOfField[index]!))];
  const lastStep = (term: Term): number => stepsOf(term).at(-1) ?? 0;

  const conditionsIn = (expression: Expression): Condition[] => {
    const { span } = expression;
    const terms = bindCondition(expression, context.library, inScope(scope));
    const operands = chainOf(expression)?.map((operand) => bind(operand, context.library, inScope(scope)));
    if (operands?.every((operand) => operand.kind !== 'constant')) {
      const rank = (term: Term): number => lastStep(term) + (steps[lastStep(term)]!.negated ? steps.length : 0);
      const [anchor, ...others] = operands.toSorted((a, b) => rank(a) - rank(b));
      return others.map((other) => ({ term: call('=', 'boolean', [anchor!, other]), span }));
    }
    const isJunction = expression.kind === 'call' && expression.name === 'and';
    return isJunction ? expression.args.flatMap(conditionsIn) : terms.map((term) => ({ term, span }));
  };
  const conditions = [matching.on, where].flatMap((expression) => (expression ? conditionsIn(expression) : []));

  // A negated step is tested before later ones are known, so it is compared with what those must equal.
  const earliest = [...fields];
  for (const { term } of conditions.toSorted((a, b) => lastStep(a.term) - lastStep(b.term))) {
    if (term.kind !== 'call' || term.name !== '=' || stepsOf(term).some((step) => steps[step]!.negated)) continue;
    const [early, late] = term.args.toSorted((a, b) => lastStep(a) - lastStep(b));
    if (late!.kind === 'field' && lastStep(early!) < lastStep(late!))
      earliest[late!.index] = substitute(early!, earliest);
  }
  const on = steps.map((): Term[] => []);
  for (const { term, span } of conditions) {
    const isTestable = (each: Term): boolean =>
      stepsOf(each).every((step) => step === lastStep(each) || !steps[step]!.negated);
    const testable = [term, substitute(term, earliest)].find(isTestable);
    if (!testable)
      throw new CqlError(span, 'this ties a negated step to a later one', 'compare it with an earlier step instead');
    on[lastStep(testable)]!.push(testable);
  }

  const planned = steps.map(({ name, negated }, step) => ({ name: name.text, negated, on: on[step]! }));
  return {
    plan: { kind: 'match', within, inputs: inputs.map(({ plan }) => plan), steps: planned, fields },
    scope: new Scope(scopes.flatMap(({ columns }, step) => (steps[step]!.negated ? [] : columns))),
  };
}
