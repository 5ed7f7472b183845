import type { Breaker, Freeze, Hold, Quiet } from './controls.js';
import type { PlanState, Trigger } from './plan.js';
import type { PoolState, ServerState } from './server-state.js';

/** A person has the server: Headroom neither changes it nor counts on it. */
export interface Maintenance {
  readonly server: string;
  readonly by: string;
  readonly reason?: string;
  readonly until?: number;
}

export type Control = { readonly since: number } & (
  | ({ readonly kind: 'freeze' } & Freeze)
  | ({ readonly kind: 'hold' } & Hold)
  | ({ readonly kind: 'breaker' } & Breaker)
  | ({ readonly kind: 'quiet' } & Quiet)
  | ({ readonly kind: 'maintenance' } & Maintenance)
);

/** A plan that is due to be made. Its key is the id that the plan, and its workflow, will have. */
export interface PlanRequest {
  readonly operation: string;
  readonly trigger: Trigger;
  readonly attempt: number;
}

/** One operation's answer to one finding or one firing, over all its attempts. */
export interface Pursuit {
  readonly operation: string;
  readonly finding?: string;
  attempt: number;
  /** The latest plans, the newest last. */
  plans: string[];
  last?: {
    readonly state: PlanState;
    readonly summary: string;
    readonly time: number;
    readonly findingTime?: number;
    readonly siteRevision: string;
  };
  failures: number;
  /** Affected servers that have had their remedy; absent until a plan has succeeded. */
  treated?: string[];
  /** A plan that leaves capacity as it is has been carried out. */
  answered?: boolean;
  /** The notifiers that have heard of the finding, and so must hear of its end. */
  told: string[];
  /** What a timer is to try again with. */
  retry?: Trigger;
}

export interface TimerCursor {
  /** The event as it was written, so that an edited timer starts afresh. */
  readonly event: string;
  /** Firings up to this time have been dealt with. */
  readonly handled: number;
  /** The firing that it sleeps until, if there is one. */
  readonly next?: number;
}

/** Why an operation last did nothing. */
export interface Inaction {
  readonly operation: string;
  readonly service?: string;
  readonly time: number;
  readonly reasons: readonly string[];
}

/** What counts towards a service's breaker. */
export interface Strikes {
  readonly failures: readonly { readonly plan: string; readonly adds: boolean }[];
  readonly reversals: readonly { readonly plan: string; readonly time: number }[];
}

export interface Lease {
  readonly holder: string;
  readonly until: number;
}

/** The loop's small keyed records, by table. */
export interface Shelves {
  controls: Control;
  plan_requests: PlanRequest;
  pursuits: Pursuit;
  timers: TimerCursor;
  pools: PoolState;
  inactions: Inaction;
  strikes: Strikes;
  setbacks: { readonly count: number; readonly until: number };
  leases: Lease;
}

export interface Shelf<Value> {
  get(key: string): Promise<Value | undefined>;
  all(): Promise<Map<string, Value>>;
  put(key: string, value: Value): Promise<void>;
  remove(key: string): Promise<void>;
}

export interface StateChanges {
  readonly changed: readonly ServerState[];
  readonly removed: readonly string[];
  /** Ask with this to get what changes next. */
  readonly revision: number;
}
