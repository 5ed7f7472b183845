import { accumulator, type Accumulator, type Reading } from '../aggregates/accumulator.js';
import { builtinAggregates } from '../aggregates/catalog.js';
import { CqlError, suggestName } from '../error.js';
import { checkArity } from '../functions/builtins.js';
import type { ValueType } from '../functions/scalar.js';
import { textOf, type Call } from '../language/ast.js';
import type { AggregateDefinition } from '../types.js';
import {
  bind,
  bindCondition,
  coerce,
  hasAggregate,
  inScope,
  isAggregate,
  type Library,
  type Resolver,
} from './bind-expression.js';
import type { Plan } from './plan.js';
import type { Scope } from './scope.js';
import { allOf, call, describeAll, field, fieldsFor, fieldsIn, NULL, TRUE, type Term } from './term.js';

/** Binds the expressions of a query with groups, and collects the aggregates that they read. */
export class Grouping {
  private readonly readings: Reading[] = [];
  private readonly fields: Term[];

  constructor(
    private readonly scope: Scope,
    private readonly keys: readonly Term[],
    private readonly library: Library,
    /** Gets the custom aggregates that are used. */
    private readonly used: Set<string>,
  ) {
    this.fields = fieldsFor(keys);
  }

  readonly resolve: Resolver = (expression) => {
    if (expression.kind === 'call' && isAggregate(expression, this.library)) return this.bindAggregate(expression);
    if (hasAggregate(expression, this.library)) return undefined;
    // Its parts may be aliases, which only the caller's resolver knows.
    if (expression.kind === 'call' && !this.isOfRows(expression)) return undefined;
    const term = bind(expression, this.library, inScope(this.scope));
    const key = this.keyFor(term);
    if (key || expression.kind === 'call') return key;
    throw new CqlError(
      expression.span,
      `${textOf(expression.span)} is neither in GROUP BY nor inside an aggregate`,
      `add it to GROUP BY, or write LAST(${textOf(expression.span)})`,
    );
  };

  /** The field of the groups that holds a term of the rows, if there is one. */
  keyFor(term: Term): Term | undefined {
    return fieldsIn([term]).length === 0 ? term : this.fields[this.keys.findIndex(({ key }) => key === term.key)];
  }

  /** Call it once every expression is bound. */
  plan(input: Plan): Plan {
    return { kind: 'aggregate', input, keys: this.keys, readings: this.readings, fields: this.fields };
  }

  private isOfRows({ args, query }: Call): boolean {
    return (
      !query &&
      args.every((arg) =>
        arg.kind === 'call' ? this.isOfRows(arg) : arg.kind === 'literal' || this.scope.matches(arg.path).length > 0,
      )
    );
  }

  private read(source: Accumulator, part: number, type: ValueType, name: string = source.kind): Term {
    const known = this.readings.findIndex((reading) => reading.accumulator.key === source.key && reading.part === part);
    if (known >= 0) return this.fields[this.keys.length + known]!;
    const args = describeAll(source.custom ? source.args.slice(0, -1) : source.args) || '*';
    this.readings.push({ accumulator: source, part });
    this.fields.push(
      field(this.fields.length, type, `${name.toUpperCase()}(${source.distinct ? 'DISTINCT ' : ''}${args})`),
    );
    return this.fields.at(-1)!;
  }

  private bindAggregate(expression: Call): Term {
    const { name, span, member, distinct = false } = expression;
    const given = expression.args.map((arg) => bind(arg, this.library, inScope(this.scope)));
    const filter = allOf(bindCondition(expression.filter, this.library, inScope(this.scope)));
    const builtin = builtinAggregates.get(name);
    const takes = builtin?.takes ?? 'numbers';
    given.forEach((arg, index) => {
      if (takes !== 'anything' && arg.type !== 'boolean')
        coerce(arg, takes === 'numbers' ? 'double' : 'boolean', expression.args[index]!.span);
    });
    if (distinct && !builtin?.allowsDistinct)
      throw new CqlError(span, `${name.toUpperCase()} takes no DISTINCT`, 'remove it');
    if (!builtin) return this.bindCustom(expression, this.library.aggregates.get(name)!, given, filter);

    checkArity(expression, builtin.arity);
    if (member) throw new CqlError(member.span, `${name.toUpperCase()} has only one result`, `remove .${member.text}`);
    const [first = TRUE, ...rest] = given;
    const result = builtin.define({
      args: filter.key === TRUE.key ? given : [call('case', first.type, [filter, first, NULL]), ...rest],
      distinct,
      read: (source, part, type) => this.read(source, part, type),
      clock: () => {
        const clock = this.scope.clockFor(given);
        if (clock) return clock;
        const suggestion = `say what orders them: ${name.toUpperCase()}(value, time)`;
        throw new CqlError(span, 'the rows of a table or a relation have no order', suggestion);
      },
      fraction(index) {
        const term = given[index]!;
        if (term.kind === 'constant' && typeof term.value === 'number' && term.value >= 0 && term.value <= 1)
          return term.value;
        throw new CqlError(
          expression.args[index]!.span,
          'this must be a constant from 0 to 1',
          'write 0.95 for the 95th percentile',
        );
      },
    });
    return result.kind === 'call' ? { ...result, label: textOf(span).replace(/\s+/g, ' ') } : result;
  }

  private bindCustom(expression: Call, definition: AggregateDefinition, args: readonly Term[], filter: Term): Term {
    const { name, span, member } = expression;
    const { arity, results = [] } = definition;
    checkArity(expression, [arity, arity]);
    const part = results.findIndex((result) => result.toLowerCase() === member?.text.toLowerCase());
    if (member && part < 0)
      throw new CqlError(
        member.span,
        `${name.toUpperCase()} has no result "${member.text}"`,
        suggestName(member.text, results),
      );
    if (!member && results.length > 1)
      throw new CqlError(span, `${name.toUpperCase()} has several results`, `add one of .${results.join(', .')}`);
    this.used.add(name);
    const arrival = definition.remove ? undefined : this.scope.clockFor(args)?.arrival;
    const order = arrival && { term: arrival, isArrival: true };
    const source = accumulator({ kind: 'custom', args: [...args, filter], order, custom: { name, definition } });
    return this.read(source, Math.max(0, part), 'double', member ? `${name}.${member.text}` : name);
  }
}
