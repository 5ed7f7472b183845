import type { Batch, Row, Value } from './batch.js';
import { Catalog, memoryOf, type Entry } from './engine/catalog.js';
import { loadCheckpoint, readCheckpoint, stateOf, writeCheckpoint, type EngineState } from './engine/checkpoint.js';
import { batchOf, Delivery, type Subscription } from './engine/delivery.js';
import { describePlan } from './engine/explain.js';
import { admitLate } from './engine/late-rows.js';
import { libraryOf } from './engine/library.js';
import { Rounds } from './engine/rounds.js';
import { StreamSource } from './engine/stream-source.js';
import type { EditKind, TableSource } from './engine/table-source.js';
import { EngineError } from './error.js';
import type { HistoryWanted } from './history/port.js';
import { estimateRate, type Flows } from './history/rate.js';
import { runScript } from './history/script.js';
import { StoredTable } from './history/stored-table.js';
import { historyWanted } from './history/wanted.js';
import { textOf } from './language/ast.js';
import { parseScript } from './language/parse.js';
import { MAX_TIME } from './language/quantities.js';
import { Rows } from './runtime/rows.js';
import type { Change, ChangeBatch, EngineOptions, EngineStats, Explanation } from './types.js';
import type { Registered, RegisterOptions, RestoreReport } from './types.js';

const summaryOf = ({ name, kind, yields, columns, into }: Entry): Registered => ({
  name,
  kind,
  yields,
  columns,
  ...(into && { into: into.name }),
});

function instantOf(time: number, what: string): number {
  if (typeof time === 'number' && Math.abs(time) <= MAX_TIME) return Math.floor(time);
  throw new EngineError(`${what} must be a time in epoch milliseconds, not ${String(time)}.`);
}

/** Runs continuous queries over event time. It has no clock, thread or I/O of its own. */
export class Engine {
  private readonly catalog: Catalog;
  private readonly rounds: Rounds;
  private readonly delivery = new Delivery();
  private closed = -Infinity;
  private hasStarted = false;
  private hasInput = false;
  private isArranged = false;
  private isAdvancing = false;

  constructor(private readonly options: EngineOptions = {}) {
    if (options.slack !== undefined && !(options.slack >= 0))
      throw new EngineError('The slack must be zero or more milliseconds.');
    if (options.start !== undefined) this.closed = instantOf(options.start, 'The start') - 1;
    this.catalog = new Catalog(libraryOf(options), options.history);
    this.rounds = new Rounds(this.catalog, options.onRun);
  }

  /** The last closed instant; -Infinity at first. */
  get time(): number {
    return this.closed;
  }

  /** Adds all of the statements, or none. A new query's windows start empty; it sees tables and relations as they are. */
  register(text: string, options: RegisterOptions = {}): Registered[] {
    if (options.shed && options.budget?.cpuShare === undefined)
      throw new EngineError('Shedding needs a budget with a cpuShare.');
    const script = parseScript({ text, file: options.file });
    const refuseUnbounded = options.refuseUnbounded ?? this.options.refuseUnbounded ?? false;
    this.isArranged = false;
    const { added, dropped } = runScript(this.catalog, script, { ...options, refuseUnbounded }, this.birth);
    this.unsubscribe(dropped);
    return added.map(summaryOf);
  }

  /** Removes the names together. Refused while another query reads one of them. */
  unregister(...names: string[]): void {
    const entries = names.map((name) => this.catalog.get(name));
    this.catalog.remove(entries);
    this.unsubscribe(entries);
    this.isArranged = false;
    if (!this.isAdvancing) this.arrange();
  }

  /** Stops a query and those that read it, and frees their state, as an overrun budget does. */
  suspend(name: string, reason: string): void {
    const entry = this.catalog.get(name);
    if (entry.kind !== 'query')
      throw new EngineError(`"${entry.name}" is a ${entry.kind}; only a query can be suspended.`);
    this.report(this.stop(new Map([[entry, reason || 'it was asked to stop']])));
  }

  /** Starts a suspended query again, with empty windows. */
  resume(name: string): void {
    const entry = this.catalog.get(name);
    if (!entry.suspension) return;
    const cause = entry.reads.find(({ suspension }) => suspension);
    if (cause) throw new EngineError(`"${name}" reads "${cause.name}"; resume that first.`);
    entry.birth = this.birth;
    this.catalog.connect(entry);
    this.rounds.accountOf(entry).forgive();
    this.isArranged = false;
  }

  list(): Registered[] {
    return this.catalog.entries.map(summaryOf);
  }

  /** Listeners are called during `advance`, in time order across queries. Returns the way to unsubscribe. */
  subscribe<Shape = Record<string, Value>>(name: string, listener: (change: Change<Shape>) => void): () => void {
    return this.listen({ entry: this.catalog.get(name), onRow: listener as (change: Change) => void });
  }

  subscribeBatches(name: string, listener: (changes: ChangeBatch) => void): () => void {
    return this.listen({ entry: this.catalog.get(name), onBatch: listener });
  }

  /** Rows may come in any order. Returns how many were late. Rows for a table are inserted. */
  push(stream: string, rows: readonly object[] | Batch): number {
    const entry = this.catalog.get(stream);
    if (entry.kind === 'query') throw new EngineError(`"${entry.name}" is a query; only streams and tables take rows.`);
    const source = entry.view!.port.owner;
    if (!(source instanceof StreamSource)) {
      this.insert(stream, rows);
      return 0;
    }
    this.arrange();
    const late = source.push(rows as readonly Row[] | Batch, this.closed);
    this.hasInput = true;
    if (late.length > 0) {
      admitLate(entry, this.rounds.streams, late, this.closed + 1);
      this.options.onLate?.(entry.name, late);
    }
    const { slack } = this.options;
    const reached = source.variables.newest - (slack ?? Infinity) - 1;
    if (reached > this.closed && !this.isAdvancing) this.advance(reached);
    return late.length;
  }

  /** Rows of any time, which only the functions that take late rows get, at the instant `at`. */
  pushLate(stream: string, rows: readonly object[] | Batch, at: number): void {
    const instant = Math.max(instantOf(at, 'The instant of late rows'), this.closed + 1);
    this.arrange();
    admitLate(this.catalog.get(stream), this.rounds.streams, rows as readonly Row[] | Batch, instant);
    this.hasInput = true;
  }

  /** Table changes take effect at `at`, by default the next instant. */
  insert(table: string, rows: readonly object[] | Batch, at?: number): void {
    this.edit(table, 'insert', rows, at);
  }

  /** Deletes every row that agrees with one of `rows` in the columns that it names. */
  delete(table: string, rows: readonly object[], at?: number): void {
    this.edit(table, 'delete', rows, at);
  }

  /** Only the difference reaches the queries. */
  replace(table: string, rows: readonly object[] | Batch, at?: number): void {
    this.edit(table, 'replace', rows, at);
  }

  /** No row at or before this time is still to come. If a listener throws, the first error is thrown at the end. */
  advance(time: number): void {
    const target = instantOf(time > MAX_TIME ? MAX_TIME : time, 'The time to advance to');
    this.requireRest('advance');
    if (target <= this.closed) return;
    this.arrange();
    if (target === MAX_TIME && this.rounds.hasClocks)
      throw new EngineError('A query runs on a clock, so time must stop at a real instant.');
    if (!this.hasStarted) {
      const first = this.options.start ?? this.rounds.firstInput;
      this.closed = Math.max(this.closed, Math.min(target, first - 1));
      this.hasStarted = this.closed < target;
    }
    const faults: unknown[] = [];
    this.isAdvancing = true;
    try {
      while (this.closed < target) this.round(target, faults);
    } finally {
      this.isAdvancing = false;
    }
    if (faults.length > 0) throw faults[0];
  }

  /** What `advance(time)` will read through the history port. */
  historyWanted(time: number): HistoryWanted {
    this.arrange();
    const first = this.hasStarted ? -Infinity : Math.min(time, this.options.start ?? this.rounds.firstInput);
    return historyWanted(this.catalog, Math.max(first, this.closed + 1), time);
  }

  /** Has the stored tables read again through the history port, at the next instant. */
  reloadTables(): void {
    for (const operator of this.catalog.graph.operators) if (operator instanceof StoredTable) operator.unload();
  }

  /** About how many rows a second a query gives, when its streams flow like this. */
  estimateRate(name: string, flows: Flows): number {
    return estimateRate(this.catalog.get(name), flows);
  }

  /** What a table or a relation holds now. */
  rows<Shape = Record<string, Value>>(name: string): Shape[] {
    const entry = this.catalog.get(name);
    const { data, width, length } = this.contentOf(entry);
    const decode = this.delivery.decoderFor(entry, this.catalog.graph.dictionary);
    return Array.from({ length }, (_, row) => decode(data, row * width) as Shape);
  }

  /** The same as columns. An aggregation that nothing else reads works out its results only when asked. */
  snapshot(name: string): Batch {
    const entry = this.catalog.get(name);
    return batchOf(entry, this.contentOf(entry), this.catalog.graph.dictionary);
  }

  explain(name: string): Explanation {
    const entry = this.catalog.get(name);
    this.arrange();
    const plan = describePlan(entry, this.catalog.entries, this.rounds.accountOf(entry).sharers);
    return { ...summaryOf(entry), text: textOf(entry.statement.span), plan, memory: memoryOf(entry) };
  }

  stats(): EngineStats {
    this.arrange();
    const { graph, entries } = this.catalog;
    return {
      streams: this.rounds.streams.map(({ name, variables: { rows, late }, backlog }) => ({
        name,
        rows,
        late,
        pending: backlog.size,
      })),
      queries: entries.filter(({ kind }) => kind === 'query').map((entry) => this.rounds.accountOf(entry).stats()),
      operators: graph.operators.length,
      texts: graph.dictionary.size,
      bytes: graph.bytes,
    };
  }

  /** The state without a copy: it shares the engine's memory, so write it out before the next call. */
  save(): EngineState {
    this.requireRest('checkpoint');
    this.arrange();
    // The texts of a burst would otherwise stay, in memory and in every checkpoint, until as many more had come.
    this.catalog.graph.sweepTexts();
    return stateOf(this.catalog, this.closed, this.hasStarted);
  }

  checkpoint(): Uint8Array {
    return writeCheckpoint(this.save());
  }

  /** Call it after registering and before any input. It restores tables and waiting rows too, and takes a state over. */
  restore(saved: Uint8Array | EngineState): RestoreReport {
    if (this.hasInput || this.hasStarted) throw new EngineError('Restore before any row, table change or advance.');
    const checkpoint = readCheckpoint(saved);
    const rearrange = (): void => {
      this.isArranged = false;
      this.arrange();
    };
    try {
      const report = loadCheckpoint(this.catalog, checkpoint, rearrange);
      [this.closed, this.hasStarted, this.hasInput] = [checkpoint.time, checkpoint.hasStarted, true];
      return report;
    } catch (cause) {
      this.catalog.reconnect(() => -Infinity);
      rearrange();
      throw new EngineError('The checkpoint does not fit the way in which this engine runs its queries.', { cause });
    }
  }

  /** The first instant that a query added now will see. */
  private get birth(): number {
    return this.hasStarted ? this.closed + 1 : -Infinity;
  }

  private round(target: number, faults: unknown[]): void {
    const from = this.closed + 1;
    const until = this.rounds.endOfRound(from, target);
    const stopped = this.rounds.run(from, until, faults);
    this.closed = until;
    const suspended = this.stop(stopped);
    this.delivery.deliver(this.catalog.graph.dictionary, faults);
    this.report(suspended);
    this.arrange();
    this.catalog.graph.sweepTextsIfDue();
  }

  private stop(reasons: ReadonlyMap<Entry, string>): Entry[] {
    if (reasons.size === 0) return [];
    this.isArranged = false;
    return this.catalog.suspend(reasons);
  }

  private report(suspended: readonly Entry[]): void {
    for (const { name, suspension } of suspended) this.options.onSuspend?.(name, suspension!);
  }

  private arrange(): void {
    if (this.isArranged) return;
    this.rounds.arrange([...this.delivery.subscriptions].map(({ entry }) => entry));
    this.isArranged = true;
  }

  private requireRest(action: string): void {
    if (this.isAdvancing)
      throw new EngineError(`A listener cannot ${action}; do it after the call that delivers the rows.`);
  }

  private listen(subscription: Subscription): () => void {
    this.delivery.subscriptions.add(subscription);
    this.isArranged = false;
    return () => {
      if (this.delivery.subscriptions.delete(subscription)) this.isArranged = false;
    };
  }

  private unsubscribe(entries: readonly Entry[]): void {
    const { subscriptions } = this.delivery;
    for (const subscription of subscriptions)
      if (entries.includes(subscription.entry)) subscriptions.delete(subscription);
  }

  private edit(table: string, kind: EditKind, rows: readonly object[] | Batch, at: number | undefined): void {
    const entry = this.catalog.get(table);
    if (entry.kind !== 'table') throw new EngineError(`"${entry.name}" is a ${entry.kind}, not a table.`);
    const instant = at === undefined ? this.birth : instantOf(at, 'The instant of a change');
    if (at !== undefined && instant <= this.closed)
      throw new EngineError(`"${entry.name}" cannot change at ${new Date(instant).toISOString()}, which is past.`);
    (entry.view!.port.owner as TableSource).edit(kind, rows as readonly Row[] | Batch, instant);
    this.hasInput = true;
  }

  private contentOf({ name, yields, view, suspension }: Entry): Rows {
    if (yields === 'stream') throw new EngineError(`"${name}" is a stream, and holds no rows; subscribe to it.`);
    if (!view) throw new EngineError(`"${name}" is suspended: ${suspension}.`);
    const rows = new Rows(view.port.rows.width);
    if (view.port.owner.hasRun) view.port.owner.snapshot!(view.port, this.closed, rows);
    return rows;
  }
}
