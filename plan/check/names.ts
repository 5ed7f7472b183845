import { checkFunctions, CqlError, evaluate, namesIn, parseExpression } from '../../analyze/cql/expression.js';
import { suggest } from '../../knowledge/site/suggest.js';
import { isTimer } from '../dsl/events.js';
import { expressionFunctions, findingFields, placeholdersIn, serviceFields } from '../dsl/names.js';
import type { Operation, Parameter } from '../dsl/operation.js';

const sampleOf = ({ type }: Parameter): unknown =>
  ({ text: '', service: '', servers: [], flag: true })[type as string] ?? 1;

/** The names that an operation may use at some point in it. Each method returns what is wrong, if anything is. */
export class Names {
  /** Each with a value of its type. */
  readonly #samples = new Map<string, unknown>();
  readonly #hasFinding: boolean;

  constructor(operation: Operation, hasOneService: boolean) {
    this.#hasFinding = !isTimer(operation.event) && operation.event.kind !== 'manual';
    const add = (root: string, fields: [string, unknown][]): void =>
      fields.forEach(([field, sample]) => this.#samples.set(`${root}.${field}`, sample));
    if (this.#hasFinding) add('finding', Object.entries(findingFields));
    if (this.#hasFinding || hasOneService) add('service', Object.entries(serviceFields));
    add(
      'parameters',
      Object.entries(operation.parameters).map(([name, parameter]) => [name, sampleOf(parameter)]),
    );
  }

  /** Conditions, and what `as` has named so far. */
  get groups(): string[] {
    return [...this.#samples.keys()].filter((name) => !name.includes('.'));
  }

  defineGroup(name: string): void {
    this.#samples.set(name, []);
  }

  reference(name: string): string | undefined {
    if (this.#sample(name) !== undefined) return undefined;
    const [root] = name.split('.');
    if (root === 'finding' && !this.#hasFinding)
      return `no finding starts this operation, so ${name} has no value; remove it, or change the event`;
    const kin = [...this.#samples.keys()].filter((known) => known.startsWith(`${root}.`));
    if (root === 'service' && kin.length === 0)
      return `the operation is not about one service, so ${name} has no value; write the number out`;
    return `there is no "${name}"; ${suggest(name, kin.length > 0 ? kin : this.groups)}`;
  }

  template(text: string): string | undefined {
    const names = placeholdersIn(text).filter((name) => name !== 'operation');
    return names.map((name) => this.reference(name.replace(/^count\./, ''))).find(Boolean);
  }

  expression(text: string, type: 'number' | 'boolean'): string | undefined {
    try {
      const expression = parseExpression(text);
      checkFunctions(expression, Object.keys(expressionFunctions));
      const unknown = namesIn(expression)
        .map(({ path }) => this.reference(path.join('.')))
        .find(Boolean);
      if (unknown) return unknown;
      const value = evaluate(expression, {
        lookup: (path) => this.#sample(path.join('.')),
        functions: expressionFunctions,
      });
      if (typeof value === 'number' && value < 0 && namesIn(expression).length === 0)
        return `${text} is below zero; write a number of servers`;
      if (value === null || typeof value === type) return undefined;
      return type === 'number'
        ? `"${text}" is not a number; write it like 2 or count(spare) - 1`
        : `"${text}" is not true or false; write it like count(spare) > 0`;
    } catch (error) {
      if (error instanceof CqlError) return `${error.reason} in "${text}"; ${error.suggestion}`;
      throw error;
    }
  }

  #sample(name: string): unknown {
    return this.#hasFinding && /^finding\.evidence\.\w+$/.test(name) ? null : this.#samples.get(name);
  }
}
