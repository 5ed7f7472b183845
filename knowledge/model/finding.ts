export const findingKinds = [
  'shortage',
  'surplus',
  'cost-drift',
  'overdesign',
  'slowdown',
  'leak',
  'exhaustion',
  'spike',
  'unstable',
  'imbalance',
  'silent',
  'message',
  'query',
  'resemblance',
] as const;

export type FindingKind = (typeof findingKinds)[number];
export type Cause = 'demand' | 'leak' | 'regression' | 'mix' | 'host' | 'dependency';
export type Resource = 'cpu' | 'memory' | 'transactions' | 'latency';

/** One fault, for as long as it lasts. Times are epoch milliseconds here and ISO 8601 at the doors. */
export interface Finding {
  /** A hash of the kind, the subject and the opening time, so a replay gives the same id. */
  readonly id: string;
  /** When this state became known. */
  readonly time: number;
  readonly state: 'open' | 'closed';
  readonly kind: FindingKind;
  readonly cause?: Cause;
  readonly began?: number;
  readonly service?: string;
  readonly server?: string;
  readonly affected?: readonly string[];
  /** How many servers more, or fewer, the service needs. */
  readonly servers?: number;
  readonly resource?: Resource;
  readonly rule?: string;
  readonly query?: string;
  readonly source?: string;
  readonly summary: string;
  readonly evidence: Readonly<Record<string, number | string | boolean | null>>;
}

/** `updated` says that an open finding's count, servers or evidence moved; its id stays. */
export interface FindingEvent {
  readonly change: 'opened' | 'updated' | 'closed';
  readonly finding: Finding;
}
