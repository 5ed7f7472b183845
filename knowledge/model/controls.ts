import type { Action, Plan, PlanState } from './plan.js';

interface Control {
  readonly by: string;
  readonly reason?: string;
}

/** Stops every change, in one service or in all. */
export interface Freeze extends Control {
  readonly service?: string;
  readonly until?: number;
  /** Lets capacity still be added. */
  readonly allowGrowth?: boolean;
}

/** Keeps at least this many servers serving. */
export interface Hold extends Control {
  readonly service: string;
  readonly servers: number;
  readonly until: number;
}

/** Headroom has stopped acting on a service: its plans kept failing, or something else reverses its changes. */
export interface Breaker {
  readonly service: string;
  readonly cause: 'failures' | 'contested';
  readonly reason: string;
  readonly until?: number;
  /** Only removals failed, so capacity may still be added. */
  readonly allowGrowth?: boolean;
}

/** A rejected proposal is not made again until then. */
export interface Quiet extends Control {
  readonly operation: string;
  readonly service?: string;
  readonly until: number;
}

/** What people, or the loop itself, have put in the way. Entries that have lapsed are ignored. */
export interface Controls {
  readonly freezes: readonly Freeze[];
  readonly holds: readonly Hold[];
  readonly breakers: readonly Breaker[];
  readonly quiets: readonly Quiet[];
}

export const noControls: Controls = { freezes: [], holds: [], breakers: [], quiets: [] };

/** One thing that a plan did, or tried to do, to one server. */
export interface ServerChange {
  readonly time: number;
  readonly server: string;
  readonly service: string;
  readonly action: Action;
  readonly plan: string;
  /** A person approved that plan. */
  readonly approved?: boolean;
  readonly failed?: boolean;
}

export type OpenPlan = Pick<Plan, 'id' | 'operation' | 'impact' | 'notBefore'> & {
  readonly trigger?: Plan['trigger'];
  readonly state: Extract<PlanState, 'awaiting-approval' | 'running'>;
  /** When it began to run. Of two running plans that want one server, the earlier has it. */
  readonly startedAt?: number;
};

/** What Headroom has been doing. */
export interface Activity {
  readonly plans: readonly OpenPlan[];
  /** Oldest first: those of the last day, and each server's latest however old. */
  readonly changes: readonly ServerChange[];
}
