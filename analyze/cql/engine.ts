import type { Batch, Row, Value } from './batch.js';
import { EngineError } from './error.js';
import type * as Api from './types.js';

const pending = (..._given: unknown[]): never => {
  throw new EngineError('The engine cannot run queries yet.');
};

export class Engine {
  constructor(readonly options: Api.EngineOptions = {}) {}
  /** The last closed instant; -Infinity at first. */
  get time(): number {
    return pending();
  }
  /** Adds all of the statements, or none. A new query's windows start empty; it sees tables and relations as they are. */
  register(text: string, options?: Api.RegisterOptions): Api.Registered[] {
    return pending(text, options);
  }
  /** Removes the names together. Refused while another query reads one of them. */
  unregister(...names: string[]): void {
    pending(names);
  }
  list(): Api.Registered[] {
    return pending();
  }
  /** Listeners are called during `advance`, in time order across queries. Returns the way to unsubscribe. */
  subscribe<Shape = Record<string, Value>>(name: string, listener: (change: Api.Change<Shape>) => void): () => void {
    return pending(name, listener);
  }
  subscribeBatches(name: string, listener: (changes: Api.ChangeBatch) => void): () => void {
    return pending(name, listener);
  }
  /** Rows may come in any order. Returns how many were late. */
  push(stream: string, rows: readonly Row[] | Batch): number {
    return pending(stream, rows);
  }
  /** Table changes take effect at `at`, by default the next instant. */
  insert(table: string, rows: readonly Row[] | Batch, at?: number): void {
    pending(table, rows, at);
  }
  /** Deletes every row that agrees with one of `rows` in the columns that it names. */
  delete(table: string, rows: readonly Row[], at?: number): void {
    pending(table, rows, at);
  }
  /** Only the difference reaches the queries. */
  replace(table: string, rows: readonly Row[] | Batch, at?: number): void {
    pending(table, rows, at);
  }
  /** No row at or before this time is still to come. */
  advance(time: number): void {
    pending(time);
  }
  /** What a table or a relation holds now. */
  rows<Shape = Record<string, Value>>(name: string): Shape[] {
    return pending(name);
  }
  explain(name: string): Api.Explanation {
    return pending(name);
  }
  stats(): Api.EngineStats {
    return pending();
  }
  checkpoint(): Uint8Array {
    return pending();
  }
  /** Call it after registering and before any input. Tables and waiting rows are restored too. */
  restore(checkpoint: Uint8Array): Api.RestoreReport {
    return pending(checkpoint);
  }
}
