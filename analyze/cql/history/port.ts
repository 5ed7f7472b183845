import type { Batch, Row } from '../batch.js';

/** What was there before a query began. The engine calls it during `advance`, and waits for nothing. */
export interface HistoryPort {
  /** A stream's rows stamped in [from, to), in time order. If it throws, the query is suspended. */
  read(stream: string, from: number, to: number): Batch;
  /** It holds the rows still to come too, as a file does. An AT window is then full from the start. */
  readonly isComplete?: boolean;
  /**
   * The rows that were inserted into a `CREATE TABLE` before an instant, oldest first. With it, the engine keeps a
   * table's rows only while something reads them.
   */
  table?(name: string, before: number): Iterable<Insertion>;
}

export interface Insertion {
  readonly at: number;
  readonly rows: readonly Row[];
}

export interface StreamSpan {
  readonly stream: string;
  readonly from: number;
  readonly to: number;
}

/** What the port will be asked for, so that a store that answers slowly can be read beforehand. */
export interface HistoryWanted {
  readonly spans: readonly StreamSpan[];
  readonly tables: readonly { readonly name: string; readonly readers: readonly string[] }[];
}
