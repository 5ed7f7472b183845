import type { Batch, Row, Value } from './batch.js';
import type { HistoryPort } from './history/port.js';
import type { StreamFunctionDefinition } from './stream-functions/definition.js';

export type ColumnType = 'integer' | 'double' | 'boolean' | 'text' | 'timestamp';

export interface ColumnInfo {
  readonly name: string;
  readonly type: ColumnType;
}

export interface EngineOptions {
  /**
   * Milliseconds by which a row may trail the newest one. With a slack, `push` moves time by itself;
   * without one, only `advance` does.
   */
  readonly slack?: number;
  /** The first instant. By default it is that of the first input. */
  readonly start?: number;
  /** Refuse queries whose memory grows with the length of a stream. */
  readonly refuseUnbounded?: boolean;
  readonly aggregates?: Readonly<Record<string, AggregateDefinition>>;
  readonly functions?: Readonly<Record<string, FunctionDefinition>>;
  readonly streamFunctions?: Readonly<Record<string, StreamFunctionDefinition>>;
  /** For OFFSET, AT and CREATE TABLE. Without it, history is what the engine has been given since a query began. */
  readonly history?: HistoryPort;
  /** Gets the rows that came after their instant had closed. */
  readonly onLate?: (stream: string, rows: Row[]) => void;
  /** Gets the name of a query with a budget as it starts to run, and undefined when none is running: for a watchdog. */
  readonly onRun?: (query: string | undefined) => void;
  readonly onSuspend?: (query: string, reason: string) => void;
}

export interface Budget {
  /** The most state and working memory, in bytes. */
  readonly bytes?: number;
  /** Seconds of CPU for each second of event time: 0.05 is a twentieth of a core. */
  readonly cpuShare?: number;
  /** The CPU time that may be saved up and spent at once; 1,000 by default. */
  readonly burstMs?: number;
}

export interface RegisterOptions {
  /** Names the text in errors. */
  readonly file?: string;
  /** Overrides the engine's setting. */
  readonly refuseUnbounded?: boolean;
  /** Holds for each query in the text. A query that overruns it is suspended. */
  readonly budget?: Budget;
  /** Over its CPU budget, the query reads a random sample of its streams instead of being suspended. */
  readonly shed?: boolean;
  /** DROP TABLE is about a store, which the caller sees to; the engine passes over it. */
  readonly leavesDrops?: boolean;
}

export interface Registered {
  readonly name: string;
  readonly kind: 'stream' | 'table' | 'query';
  /** A stream only gains rows; a relation also loses them. */
  readonly yields: 'stream' | 'relation';
  readonly columns: readonly ColumnInfo[];
  /** The table that a query inserts into. */
  readonly into?: string;
}

/** Timestamps in `row` are epoch milliseconds. */
export interface Change<Shape = Record<string, Value>> {
  readonly at: number;
  readonly sign: '+' | '-';
  readonly row: Shape;
}

/** Changes in time order. The arrays belong to the subscriber. */
export interface ChangeBatch extends Batch {
  readonly at: Float64Array;
  /** 1 or -1. */
  readonly signs: Int8Array;
}

/**
 * An aggregate over numbers, whose state for a group is `state[at]` to `state[at + size - 1]`, zero at first.
 * The engine owns, checkpoints and frees that state. NaN stands for NULL.
 */
export interface AggregateDefinition {
  /** How many arguments it takes. */
  readonly arity: number;
  readonly size: number;
  /** Names for several results, read as `cusum(x).high`. Calls with equal arguments share one state. */
  readonly results?: readonly string[];
  /** By default a row with a NULL argument is skipped. */
  readonly takesNulls?: boolean;
  /** Change it when the state changes meaning, so that older checkpoints are not read into it. */
  readonly version?: number;
  init?(state: Float64Array, at: number): void;
  /** Called for each row, in arrival order. */
  add(state: Float64Array, at: number, ...values: number[]): void;
  /** Without it, a window that loses rows is replayed through `add` for each result. */
  remove?(state: Float64Array, at: number, ...values: number[]): void;
  /** `index` is a position in `results`, or 0. It must not change the state. */
  result(state: Float64Array, at: number, index: number): number;
}

/** A pure function. It is not called when an argument is NULL, and gives NULL then, unless it `takesNulls`. */
export interface FunctionDefinition {
  readonly parameters: readonly ColumnType[];
  readonly returns: ColumnType;
  readonly takesNulls?: boolean;
  apply(...values: never[]): Value;
}

export interface MemoryBound {
  /** The fastest-growing part: nothing, the keys or table rows, the rows in a span of time, or the whole stream. */
  readonly growth: 'constant' | 'keys' | 'rate' | 'unbounded';
  /** In words, such as "420 B for each server". */
  readonly description: string;
  readonly parts: readonly MemoryPart[];
}

export interface MemoryPart {
  readonly growth: MemoryBound['growth'];
  readonly bytes: number;
  /** What `bytes` is paid for, such as "each server"; empty for a constant. */
  readonly per: string;
}

export interface Explanation extends Registered {
  readonly text: string;
  /** The operators as an indented tree, with the result first. */
  readonly plan: string;
  readonly memory: MemoryBound;
}

export interface QueryStats {
  readonly name: string;
  readonly state: 'running' | 'suspended';
  /** Why it is suspended. */
  readonly reason?: string;
  readonly rowsIn: number;
  readonly rowsOut: number;
  /** Time and memory of shared operators are split evenly among their queries. */
  readonly busyMs: number;
  readonly bytes: number;
  /** `rate` is the share now dropped; `error` is the relative standard error of a count of all rows kept. */
  readonly shedding?: { readonly rate: number; readonly dropped: number; readonly error: number };
}

export interface StreamStats {
  readonly name: string;
  readonly rows: number;
  readonly late: number;
  /** Rows that wait for time to reach them. */
  readonly pending: number;
}

export interface EngineStats {
  readonly streams: readonly StreamStats[];
  readonly queries: readonly QueryStats[];
  readonly operators: number;
  /** Distinct strings held. */
  readonly texts: number;
  /** The state of all operators, and the strings. */
  readonly bytes: number;
}

export interface RestoreReport {
  /** Queries that carry on from the checkpoint. */
  readonly restored: readonly string[];
  /** Queries that are new or changed, and start with empty windows. */
  readonly fresh: readonly string[];
  /** Queries in the checkpoint that are no longer registered. */
  readonly dropped: readonly string[];
}
