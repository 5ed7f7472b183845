import type { Operator, Port } from '../operators/operator.js';
import { countInstant } from '../operators/tally.js';
import { Bag } from '../runtime/bag.js';
import { FIRST_COLUMN, Rows } from '../runtime/rows.js';
import { Overrun } from '../runtime/store.js';
import { Account } from './account.js';
import type { Catalog, Entry } from './catalog.js';
import { FilterOrder } from './filter-order.js';
import { StreamSource } from './stream-source.js';
import { TableSource } from './table-source.js';

/** A round takes about this many rows of each stream, so that what passes between operators stays in cache. */
const ROUND_ROWS = 8192;
/** Budgets are settled between rounds, so with one the rounds are shorter. */
const BUDGETED_ROUND_ROWS = 2048;

const cpuMs = (): number => {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
};

/** Runs the operators over stretches of time, and holds each query to its budget. */
export class Rounds {
  private readonly accounts = new WeakMap<Entry, Account>();
  streams: StreamSource[] = [];
  private tables: TableSource[] = [];
  private running: Account[] = [];
  private users = new Map<Operator, Account[]>();
  private roundRows = ROUND_ROWS;
  private filters: FilterOrder[] = [];
  private readonly filterOrders = new WeakMap<object, FilterOrder>();

  private announced: string | undefined;

  constructor(
    private readonly catalog: Catalog,
    private readonly onRun: ((query: string | undefined) => void) | undefined,
  ) {}

  /** Call it after queries or subscriptions have changed. */
  arrange(subscribed: readonly Entry[]): void {
    const { graph, entries } = this.catalog;
    const portsOf = (some: readonly Entry[]): Port[] => some.flatMap(({ view }) => view?.port ?? []);
    graph.retain(portsOf(entries), portsOf(subscribed));
    this.streams = graph.operators.filter((operator) => operator instanceof StreamSource);
    this.tables = graph.operators.filter((operator) => operator instanceof TableSource);
    this.users = new Map(graph.operators.map((operator) => [operator, []]));
    const sharers = new Map<Operator, number>();
    const accounts = entries.filter(({ kind }) => kind === 'query').map((entry) => this.accountOf(entry));
    for (const account of accounts) {
      const { ports, options } = account.entry;
      account.operators = [...new Set([...ports].map(({ owner }) => owner))];
      account.sharers = sharers;
      for (const operator of account.operators) sharers.set(operator, this.users.get(operator)!.push(account));
      for (const { rows } of ports) rows.maxBytes = Math.max(options.budget?.bytes ?? Infinity, 1 << 20);
    }
    this.running = accounts.filter(({ entry }) => !entry.suspension);
    this.roundRows = this.running.some(({ entry }) => entry.options.budget) ? BUDGETED_ROUND_ROWS : ROUND_ROWS;
    this.filters = graph.operators.flatMap((operator) =>
      operator.inputs.filter(FilterOrder.suits).map((input) => {
        return this.filterOrders.getOrInsertComputed(input, () => new FilterOrder(operator, input));
      }),
    );
  }

  accountOf(entry: Entry): Account {
    return this.accounts.getOrInsertComputed(entry, () => new Account(entry));
  }

  /** The instant of the earliest input that waits. */
  get firstInput(): number {
    const times = [
      ...this.streams.map(({ backlog }) => backlog.timeOfRow(0)),
      ...this.tables.map((table) => table.firstInstant),
    ];
    return Math.min(...times);
  }

  get hasClocks(): boolean {
    return this.catalog.graph.operators.some((operator) => (operator.horizon?.(0) ?? Infinity) < Infinity);
  }

  /** Where a round that starts at `from` should end, on the way to `target`. */
  endOfRound(from: number, target: number): number {
    let until = target;
    for (const { backlog } of this.streams) until = Math.min(until, backlog.timeOfRow(this.roundRows));
    for (const operator of this.catalog.graph.operators)
      if (operator.horizon) until = Math.min(until, operator.horizon(from));
    return until;
  }

  /** Returns the queries that must stop, with the reasons. What an unbudgeted query throws goes to `faults`. */
  run(from: number, until: number, faults: unknown[]): Map<Entry, string> {
    const { operators } = this.catalog.graph;
    const stopped = new Map<Entry, string>();
    const broken = new Set<Operator>();
    const spanMs = until - from + 1;
    for (const operator of operators) if (!operator.hasRun) this.prime(operator, from);
    for (const operator of operators) {
      if (broken.size > 0 && operator.inputs.some(({ port }) => broken.has(port.owner))) {
        broken.add(operator);
        continue;
      }
      try {
        if (this.onRun) this.announce(this.users.get(operator)![0]?.entry);
        this.step(operator, from, until);
      } catch (error) {
        broken.add(operator);
        const users = this.users.get(operator)!;
        for (const { entry } of users)
          stopped.set(entry, error instanceof Overrun ? error.message : `it failed: ${String(error)}`);
        if (!users[0]?.entry.options.budget) faults.push(error);
      }
    }
    this.announce(undefined);
    for (const account of this.running) {
      const reason = stopped.get(account.entry) ?? account.settle(spanMs);
      if (reason) stopped.set(account.entry, reason);
    }
    if (broken.size === 0) for (const filter of this.filters) filter.observe();
    for (const { inputs } of operators) for (const input of inputs) input.primer = undefined;
    return stopped;
  }

  private announce(entry: Entry | undefined): void {
    const name = entry?.options.budget && entry.name;
    if (name !== this.announced) this.onRun?.((this.announced = name));
  }

  /** A new operator starts from what the relations that it reads already hold. */
  private prime({ inputs }: Operator, time: number): void {
    for (const input of inputs) {
      const { port } = input;
      if (!port.owner.hasRun || !port.isRelation) continue;
      input.primer = new Rows(port.rows.width);
      port.owner.snapshot!(port, time, input.primer);
    }
  }

  private step(operator: Operator, from: number, until: number): void {
    for (const port of operator.outputs) if (!(operator instanceof StreamSource)) port.rows.clear();
    for (const input of operator.inputs) {
      if (input.primer) input.primer = netted(input.primer, input.port.rows, from);
      input.total += input.rows.length;
    }
    const allowanceMs = this.users.get(operator)![0]?.allowanceMs(until - from + 1) ?? Infinity;
    const cpuBefore = allowanceMs < Infinity ? cpuMs() : 0;
    const began = performance.now();
    if (allowanceMs < Infinity)
      operator.isOverdue = () => performance.now() - began > allowanceMs && cpuMs() - cpuBefore > allowanceMs;
    operator.run(from, until);
    operator.hasRun = true;
    // The clock counts time lost to other processes, and the CPU time counts other threads; the less is nearer.
    operator.roundMs = Math.min(performance.now() - began, allowanceMs < Infinity ? cpuMs() - cpuBefore : Infinity);
  }
}

/** A relation's rows before a round, followed by the round's changes, less the rows that leave at once. */
function netted(before: Rows, changes: Rows, from: number): Rows {
  const bag = new Bag(Array.from({ length: before.width - FIRST_COLUMN }, () => ({ type: 'double' })));
  const rows = new Rows(before.width);
  countInstant(bag, 0, before, 0, from);
  const later = countInstant(bag, 0, changes, 0, from);
  bag.settle(from, rows);
  rows.addAll(changes, later);
  return rows;
}
