import type { Value } from '../batch.js';
import type { Span } from '../error.js';
import type { ColumnType } from '../types.js';

export interface Name {
  readonly text: string;
  readonly span: Span;
}

export interface Literal {
  readonly kind: 'literal';
  readonly value: Value;
  readonly type: ColumnType | 'null';
  readonly span: Span;
}

export interface Reference {
  readonly kind: 'reference';
  readonly path: readonly string[];
  readonly span: Span;
}

/** Functions, aggregates and operators alike. The name is in lower case. */
export interface Call {
  readonly kind: 'call';
  readonly name: string;
  readonly args: readonly Expression[];
  readonly distinct?: boolean;
  readonly filter?: Expression | undefined;
  /** One of an aggregate's named results. */
  readonly member?: Name | undefined;
  /** The subquery of `in`, `exists` or `subquery`. */
  readonly query?: Query;
  readonly depth: number;
  readonly size: number;
  readonly span: Span;
}

export type Expression = Literal | Reference | Call;

/** Where in history a window ends: so long before the present, or at a fixed instant. */
export type Past = { readonly offset: number } | { readonly at: number };

/** Durations are milliseconds. `[NOW]` is a range of 1, and a window without SLIDE has a slide of 1. */
export type WindowShape =
  | { readonly kind: 'range'; readonly range: number; readonly slide: number; readonly past?: Past }
  | { readonly kind: 'rows'; readonly rows: number; readonly slide: number; readonly idle?: number | undefined }
  | { readonly kind: 'since'; readonly minuteOfDay: number; readonly zone: string }
  | { readonly kind: 'unbounded' };

export type PastShape = Required<Extract<WindowShape, { kind: 'range' }>>;

export interface Window {
  readonly shape: WindowShape;
  readonly partition: readonly Expression[];
  readonly span: Span;
}

export type JoinType = 'inner' | 'left' | 'right' | 'full';

export interface StreamCall {
  readonly kind: 'function';
  readonly name: Name;
  readonly inputs: readonly FromSource[];
  readonly named: readonly { readonly name: Name; readonly value: Expression }[];
  readonly span: Span;
}

export interface FromSource {
  readonly kind: 'source';
  readonly source: Name | Query | StreamCall;
  readonly alias: Name | undefined;
  readonly window: Window | undefined;
  readonly span: Span;
}

export interface FromJoin {
  readonly kind: 'join';
  readonly type: JoinType;
  readonly left: From;
  readonly right: From;
  readonly on?: Expression;
  readonly using?: readonly Name[];
}

export type From = FromSource | FromJoin;

export interface Matching {
  readonly within: number;
  readonly steps: readonly { readonly name: Name; readonly negated: boolean }[];
  readonly on: Expression | undefined;
  readonly span: Span;
}

export type SelectItem =
  | { readonly kind: 'all'; readonly of: Name | undefined; readonly span: Span }
  | { readonly kind: 'one'; readonly expression: Expression; readonly alias: Name | undefined };

export interface Select {
  readonly kind: 'select';
  readonly distinct: boolean;
  readonly items: readonly SelectItem[];
  readonly from: From;
  readonly matching: Matching | undefined;
  readonly where: Expression | undefined;
  readonly groupBy: readonly Expression[];
  readonly having: Expression | undefined;
  readonly span: Span;
}

export type SetOperator = 'union' | 'except' | 'intersect';
export type StreamOperator = 'istream' | 'dstream' | 'rstream';

export type Query =
  | Select
  | {
      readonly kind: 'set';
      readonly operator: SetOperator;
      readonly all: boolean;
      readonly left: Query;
      readonly right: Query;
      readonly span: Span;
    }
  | { readonly kind: 'stream'; readonly operator: StreamOperator; readonly query: Query; readonly span: Span };

export interface Master {
  readonly streams: readonly Name[];
  /** Periods, in milliseconds. */
  readonly clocks: readonly number[];
}

export interface Declaration {
  readonly kind: 'stream' | 'table';
  readonly name: Name;
  readonly columns: readonly { readonly name: Name; readonly type: ColumnType }[];
  /** Set by CREATE TABLE: how long an inserted row stays. */
  readonly keep?: number;
  readonly span: Span;
}

export interface QueryStatement {
  readonly kind: 'query';
  readonly name: Name;
  readonly master: Master | undefined;
  readonly into?: { readonly table: Name; readonly columns: readonly Name[] | undefined } | undefined;
  readonly query: Query;
  readonly span: Span;
}

export type Statement = Declaration | QueryStatement;

export interface Publication {
  readonly name: Name;
  /** Who may subscribe, beside those who may read everything. */
  readonly readers: readonly string[];
  readonly keep: number | undefined;
}

export interface Drop {
  readonly name: Name;
  readonly ifExists: boolean;
}

export interface Script {
  readonly statements: Statement[];
  readonly publications: Publication[];
  /** A table that the text creates and then drops is left out of its statements. */
  readonly drops: Drop[];
}

export const textOf = ({ source, start, end }: Span): string => source.text.slice(start, end);
