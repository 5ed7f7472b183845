import type { Value } from '../batch.js';
import type { ColumnInfo, ColumnType, MemoryPart } from '../types.js';

/** A function from streams to a stream, called in FROM: `sessions(clicks, per => user, gap => 5 MINUTES)`. */
export interface StreamFunctionDefinition {
  /** How many streams it takes. They come first, and have no names. */
  readonly inputs: number;
  /** Its inputs then have their streams' late rows too, each at the instant after it came. */
  readonly takesLateRows?: boolean;
  /** Change it when what `save` gives changes meaning, so that older checkpoints are not read into it. */
  readonly version?: number;
  /** Reads the arguments when a query is registered. A named argument that it does not ask for is refused. */
  plan(call: StreamFunctionCall): StreamFunctionPlan;
}

/** A duration is a `double`, in milliseconds. */
export type ValueOf<Type extends ColumnType> = Type extends 'text' ? string : Type extends 'boolean' ? boolean : number;

export interface StreamFunctionCall {
  /** The columns of each input. */
  readonly inputs: readonly (readonly ColumnInfo[])[];
  /** Whether a named argument is given. */
  has(name: string): boolean;
  /** An input, by position, or a named argument, as it is written, less its spacing, comments and case. */
  written(argument: number | string): string | undefined;
  /** A named argument that must be a constant other than NULL. It is required unless there is a fallback. */
  constant<Type extends ColumnType>(name: string, type: Type, fallback?: ValueOf<Type>): ValueOf<Type>;
  /** A required argument over an input's columns. Its value is added to that input's rows, at `index`. */
  expression(name: string, options?: { input?: number; type?: ColumnType }): ColumnInfo & { readonly index: number };
  /** Throws a `CqlError` that points at the named argument, or else at the call. */
  fail(name: string | undefined, reason: string, suggestion: string): never;
}

export interface StreamFunctionPlan {
  readonly columns: readonly ColumnInfo[];
  readonly memory: readonly MemoryPart[];
  /** Rows given to `emit`, in the order of `columns`, carry the instant of the `row` or `wake` in progress. */
  create(emit: (values: readonly Value[]) => void): StreamProcessor;
}

export interface StreamProcessor {
  /** Gets the rows of all inputs in time order; at one instant, those of the first input first. It may keep `values`. */
  row(input: number, at: number, values: Value[]): void;
  /** When to call `wake`, if ever. That comes after the instant's rows, so the current instant may be asked for. */
  readonly wakeAt?: number | undefined;
  wake?(at: number): void;
  /** Roughly, for budgets. */
  readonly bytes: number;
  /** Plain data, for the structured clone algorithm. */
  save(): unknown;
  restore(saved: never): void;
}
