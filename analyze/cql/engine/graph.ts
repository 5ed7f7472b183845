import { writersFirst } from '../history/insert.js';
import type { Operator, Port, Setting, View } from '../operators/operator.js';
import { Route } from '../operators/route.js';
import { Shed } from '../operators/shed.js';
import { plain, streamViewOf, type Builder } from '../planner/feed.js';
import type { Named } from '../planner/plan.js';
import { digest, keysOf } from '../planner/term.js';
import { Dictionary } from '../runtime/dictionary.js';
import { StreamSource } from './stream-source.js';
import { noteUses, type TextUse } from './text-use.js';

/** The ports that a query's own operators give, from its result down to what other names provide. */
export function portsBelow(root: Port, isBoundary: (port: Port) => boolean): Set<Port> {
  const ports = new Set<Port>();
  if (!isBoundary(root)) ports.add(root);
  for (const port of ports) for (const input of port.owner.inputs) if (!isBoundary(input.port)) ports.add(input.port);
  return ports;
}

const originOf = (port: Port): Port => (port.owner instanceof Route ? originOf(port.owner.inputs[0]!.port) : port);

const SWEEP_FLOOR_BYTES = 4 << 20;

/** All the operators. Each comes after its inputs, and a table after the queries that insert into it. */
export class Graph {
  readonly dictionary = new Dictionary();
  operators: Operator[] = [];
  private readonly byKey = new Map<string, Operator>();
  private sweepAtBytes = SWEEP_FLOOR_BYTES;

  add<Made extends Operator>(key: string, make: (setting: Setting) => Made): Made {
    let operator = this.byKey.get(key) as Made | undefined;
    if (!operator) {
      operator = make({ key, dictionary: this.dictionary });
      this.byKey.set(key, operator);
      this.operators.push(operator);
    }
    return operator;
  }

  /** Queries share operators only under equal `conditions`, and those that keep rows only if they have one `birth`. */
  builder(
    birth: number,
    conditions: unknown,
    { merges, sheds, history }: Pick<Builder, 'merges' | 'history'> & { sheds: boolean },
  ): Builder {
    const describe = ({ port, where, terms }: View): unknown => [port.key, keysOf(where).sort(), terms];
    const builder: Builder = {
      merges,
      history,
      add: (kind, views, identity, make) =>
        this.add(digest(kind, kind === 'route' ? null : birth, conditions, views.map(describe), identity), make),
      read({ view, yields }: Named): View {
        if (!sheds || yields !== 'stream') return view!;
        const input = plain(builder, view!);
        const { output } = builder.add('shed', [input], null, (setting) => new Shed(setting, input));
        return streamViewOf(output, view!.terms, view!.extent);
      },
    };
    return builder;
  }

  /** Drops the operators that no name needs, and tells the others what is read of them. */
  retain(named: readonly Port[], subscribed: readonly Port[]): void {
    const ports = new Set(named);
    const read = new Map<Port, Map<number, TextUse>>(subscribed.map((port) => [port, new Map()]));
    const owners = new Set<Operator>();
    for (const { owner } of ports) {
      if (owners.has(owner)) continue;
      owners.add(owner);
      for (const { port } of owner.inputs) {
        ports.add(port);
        if (!read.has(port)) read.set(port, new Map());
      }
    }
    for (const operator of this.operators) if (!owners.has(operator)) this.byKey.delete(operator.key);
    this.operators = this.operators.filter((operator) => owners.has(operator));
    this.operators = writersFirst(this.operators);
    for (const port of ports) port.isRead = read.has(port);
    for (const operator of this.operators) {
      operator.retain?.(ports);
      for (const input of operator.inputs) {
        const origin = originOf(input.port);
        if (origin.owner instanceof StreamSource)
          for (const term of [...input.where, ...operator.termsOf(input)]) noteUses(read.get(origin)!, term);
      }
    }
    for (const operator of this.operators)
      if (operator instanceof StreamSource) operator.setUses(read.get(operator.output) ?? new Map());
  }

  get bytes(): number {
    return this.operators.reduce((sum, operator) => sum + operator.bytes, this.dictionary.bytes);
  }

  /** Frees unused strings once they may be as large as everything else, which keeps the cost for each constant. */
  sweepTextsIfDue(): void {
    if (this.dictionary.bytes >= this.sweepAtBytes) this.sweepTexts();
  }

  sweepTexts(): void {
    const { dictionary } = this;
    const live = new Uint8Array(dictionary.texts.length);
    for (const operator of this.operators) operator.markTexts(live);
    dictionary.sweep(live);
    this.sweepAtBytes = Math.max(SWEEP_FLOOR_BYTES, 2 * dictionary.bytes + (this.bytes - dictionary.bytes) / 4);
  }
}
