import { Kernel } from '../compiler/kernel.js';
import type { Extent } from '../planner/extent.js';
import type { Term } from '../planner/term.js';
import type { Dictionary } from '../runtime/dictionary.js';
import { FIRST_COLUMN, Rows } from '../runtime/rows.js';
import { Overrun, type Store } from '../runtime/store.js';
import type { MemoryPart } from '../types.js';

/** An operator's output. `rows` holds the changes of the current round. */
export class Port {
  rows: Rows;
  /** Whether it is a named relation, which a later query may start to read. */
  isRelation = false;
  /** Whether an operator or a subscriber takes its changes. */
  isRead = false;

  constructor(
    readonly owner: Operator,
    readonly key: string,
    columnCount: number,
  ) {
    this.rows = new Rows(FIRST_COLUMN + columnCount);
  }
}

/** The rows of a port that pass `where`, seen as `terms`. Generated operators work both out inside their own loop. */
export interface View {
  readonly port: Port;
  readonly where: readonly Term[];
  readonly terms: readonly Term[];
  /** How many of its rows are present at once. */
  readonly extent: Extent;
}

export class Input implements View {
  readonly port: Port;
  readonly terms: readonly Term[];
  readonly extent: Extent;
  /** In the order in which they are tried. */
  where: readonly Term[];
  /** For an operator's first round: what the relation held before it. */
  primer: Rows | undefined;
  /** All rows so far. */
  total = 0;

  constructor({ port, where, terms, extent }: View) {
    this.port = port;
    this.where = where;
    this.terms = terms;
    this.extent = extent;
  }

  get rows(): Rows {
    return this.primer ?? this.port.rows;
  }
}

export interface Setting {
  /** Equal for operators that would hold the same state. */
  readonly key: string;
  readonly dictionary: Dictionary;
}

export interface SavedOperator {
  readonly variables: Record<string, number>;
  readonly stores: Record<string, unknown>;
}

/** A step of a plan. docs/cql-internals.md states what it may assume and what it must do. */
export abstract class Operator {
  readonly key: string;
  readonly dictionary: Dictionary;
  readonly inputs: readonly Input[];
  /** Counters and the like, which are checkpointed. */
  readonly variables: Record<string, number> = {};
  hasRun = false;
  /** How long the last round took. */
  roundMs = 0;
  /** Whether the current round has overrun its budget. */
  isOverdue: (() => boolean) | undefined;
  abstract readonly outputs: readonly Port[];
  private readonly stores = new Map<string, Store>();
  private readonly pinned = new Set<number>();

  constructor({ key, dictionary }: Setting, views: readonly View[]) {
    this.key = key;
    this.dictionary = dictionary;
    this.inputs = views.map((view) => new Input(view));
  }

  /** Handles the instants `from` to `until`. All input for them is in `inputs`, in time order. */
  abstract run(from: number, until: number): void;

  /** One line of a plan. */
  abstract describe(port: Port): string;

  memory(_port: Port): MemoryPart[] {
    return [];
  }

  /** The terms that it computes from an input. */
  termsOf(input: Input): readonly Term[] {
    return input.terms;
  }

  /** Writes what a relation holds as insertions. Operators that have it give net changes. */
  snapshot?(port: Port, time: number, rows: Rows): void;

  /** The last instant that a round starting at `from` may reach, for operators that emit without input. */
  horizon?(from: number): number;

  /** Called after the set of queries or subscribers has changed, with the outputs that are still needed. */
  retain?(ports: ReadonlySet<Port>): void;

  /** Drops generated code, after the order of a filter has changed. */
  recompile(): void {}

  get bytes(): number {
    let bytes = 0;
    for (const store of this.stores.values()) bytes += store.bytes;
    return bytes;
  }

  save(): SavedOperator {
    const stores = Object.fromEntries([...this.stores].map(([name, store]) => [name, store.save()]));
    return { variables: this.variables, stores };
  }

  load({ variables, stores }: SavedOperator): void {
    Object.assign(this.variables, variables);
    for (const [name, store] of this.stores) store.load(stores[name]);
    this.hasRun = true;
  }

  markTexts(live: Uint8Array): void {
    for (const store of this.stores.values()) store.markTexts(live);
    for (const code of this.pinned) live[code] = 1;
  }

  /** For loops whose length no input bounds. */
  checkDeadline(): void {
    if (this.isOverdue?.()) throw new Overrun('one step of it takes more CPU time than its budget');
  }

  /** Registers a piece of state. */
  keep<Kept extends Store>(name: string, store: Kept): Kept {
    this.stores.set(name, store);
    return store;
  }

  protected dropStores(): void {
    this.stores.clear();
  }

  generate<Built>(parameters: string, write: (kernel: Kernel) => void): Built {
    const kernel = new Kernel(this.dictionary);
    write(kernel);
    for (const code of kernel.pinned) this.pinned.add(code);
    return kernel.build(parameters);
  }
}

/** An operator with one output. */
export abstract class SimpleOperator extends Operator {
  readonly output: Port;
  readonly outputs: readonly Port[];

  constructor(setting: Setting, views: readonly View[], columnCount: number) {
    super(setting, views);
    this.output = new Port(this, setting.key, columnCount);
    this.outputs = [this.output];
  }
}

export type Round = (from: number, until: number) => void;

/** An operator with one output, whose round is generated code. */
export abstract class CompiledOperator extends SimpleOperator {
  private round: Round | undefined;

  /** Writes the body of a function of `from` and `until`. */
  protected abstract write(kernel: Kernel): void;

  run(from: number, until: number): void {
    (this.round ??= this.generate<Round>('from, until', (kernel) => this.write(kernel)))(from, until);
  }

  override recompile(): void {
    this.round = undefined;
  }
}
