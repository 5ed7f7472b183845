/** A published query or a stored table, whose rows are kept in the store. */
export interface Feed {
  /** In lower case. */
  readonly name: string;
  /** The `subscriber` tokens that may read it. */
  readonly readers: readonly string[];
  readonly keepMs: number;
}

export interface ResultChange {
  readonly at: number;
  readonly sign: '+' | '-';
  /** As JSON, with times in ISO 8601. */
  readonly row: string;
}

export type ResultEvent =
  | { readonly kind: 'changes'; readonly feed: Feed; readonly changes: readonly ResultChange[] }
  /** The query may have started afresh. `rows` is what it holds now, if it is a relation. */
  | {
      readonly kind: 'restated';
      readonly feed: Feed;
      readonly at: number;
      readonly rows: readonly string[] | undefined;
    }
  | { readonly kind: 'dropped'; readonly name: string };
