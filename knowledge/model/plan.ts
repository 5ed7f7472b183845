import type { Task } from '../site/task.js';
import type { Role } from './actor.js';
import type { Cause, Finding } from './finding.js';

export const planStates = [
  'awaiting-approval',
  'running',
  'succeeded',
  'failed',
  'rolled-back',
  'rejected',
  'expired',
  'superseded',
  'cancelled',
  'blocked',
  'shadow',
] as const;
export type PlanState = (typeof planStates)[number];

export const patterns = [
  'periodic-customary',
  'periodic-compulsory',
  'non-periodic-customary',
  'error-recovery',
  'notification',
] as const;
export type Pattern = (typeof patterns)[number];

export type Trigger =
  | { readonly kind: 'finding'; readonly finding: Finding }
  | {
      readonly kind: 'timer';
      readonly due: number;
      /** When a compulsory timer tries again: how many servers it has still to change. */
      readonly remaining?: number;
      /** The servers that its earlier attempts have restarted or run a task for. */
      readonly treated?: readonly string[];
    }
  | {
      readonly kind: 'manual';
      /** Names this request, so that a repeat gives the same plan. */
      readonly request: string;
      readonly by: string;
      /** As the person wrote them. */
      readonly parameters: Readonly<Record<string, string>>;
    };

export interface SettingChange {
  readonly field: string;
  /** Null where the present value is not known. */
  readonly from: string | number | null;
  readonly to: string | number;
}

/** A task, and the values of its placeholders. The driver fills them in, so they stay data. */
export interface TaskCall {
  readonly task: Task;
  readonly values: Readonly<Record<string, string>>;
}

/** What a step does to its `servers`. Drains and batches are steps of their own. */
export type Effect =
  | { readonly action: 'turn-on' | 'turn-off' | 'join' | 'restart' }
  /** A `temporary` drain is followed by a join, so it may borrow the failure reserve. */
  | { readonly action: 'drain'; readonly temporary?: boolean }
  /** Names no servers: the new members join once they are ready. With `floor`, only the pool's minimum is set. */
  | { readonly action: 'provision'; readonly count: number; readonly floor?: number }
  /** With `floor` it names no servers, since the pool's own autoscaler picks them. */
  | { readonly action: 'deprovision'; readonly count: number; readonly floor?: number }
  /** With no servers, it changes the service's pool. */
  | { readonly action: 'reconfigure'; readonly changes: readonly SettingChange[] }
  /** Once for each server, or once if it names none. */
  | ({ readonly action: 'run'; readonly repeatable: boolean } & TaskCall)
  /** Tried until it holds or the step times out. */
  | { readonly action: 'verify'; readonly check: 'finding-closed'; readonly finding: string }
  | { readonly action: 'verify'; readonly check: 'ready' }
  | ({ readonly action: 'verify'; readonly check: 'task' } & TaskCall)
  | { readonly action: 'wait'; readonly durationMs: number }
  | {
      readonly action: 'notify';
      readonly to: readonly string[];
      readonly message: string;
      readonly severity: 'info' | 'warning' | 'critical';
    };

export type Action = Effect['action'];

export type Step = Effect & {
  /** The step as a sentence. */
  readonly text: string;
  readonly service?: string;
  /** All of one service, worked on together. */
  readonly servers: readonly string[];
  /** For one server, confirmation included. */
  readonly timeoutMs: number;
  /** Further tries after a failure. */
  readonly retries: number;
  /** How it is reversed, as a sentence. Absent where there is nothing to reverse, or no way. */
  readonly undo?: string;
};

export const guardNames = [
  'shadow',
  'freeze',
  'freeze-window',
  'breaker',
  'contested',
  'driver',
  'protected',
  'maintenance',
  'one-writer',
  'dependencies',
  'cooldown',
  'power-cycles',
  'at-once',
  'per-hour',
  'drained',
  'max-servers',
  'min-servers',
  'hold',
  'need',
  'reserve',
] as const;
export type GuardName = (typeof guardNames)[number];

export interface GuardResult {
  readonly guard: GuardName;
  readonly service?: string;
  /** `limited` let fewer servers through than were asked for; `deferred` is judged when the plan's time comes. */
  readonly verdict: 'passed' | 'limited' | 'blocked' | 'deferred';
  readonly reason: string;
}

export interface ApprovalTerms {
  readonly required: boolean;
  readonly reason: string;
  /** An approver needs one of these. */
  readonly roles: readonly Role[];
  /** How many different people must approve. */
  readonly count: number;
  /** An approval, or the wait for one, lapses then. */
  readonly expiresAt: number;
  readonly onTimeout: 'expire' | 'approve';
  readonly remindAt: readonly number[];
  /** The notifiers that ask and remind. */
  readonly notify: readonly string[];
}

export interface FleetFigures {
  readonly serving: number;
  /** In the service's transactions; null while one server's capacity is not known. */
  readonly capacity: number | null;
  /** Modelled at the present load; null without `watts`. */
  readonly watts: number | null;
  readonly pricePerHour: number | null;
}

/** What a plan does to one service. */
export interface ServiceImpact {
  readonly service: string;
  /** Servers that it brings into service, or back into it after a restart. */
  readonly adds: readonly string[];
  /** Pool members that it creates; negative where it lowers a pool's floor. */
  readonly provisions: number;
  /** Servers that it takes out of service, for good or for a restart. */
  readonly removes: readonly string[];
  /** Every server that it changes. */
  readonly writes: readonly string[];
  readonly load: number | null;
  readonly peak: number | null;
  readonly before: FleetFigures;
  readonly after: FleetFigures;
}

/** A proposed set of steps. It is stored once and never recomputed. */
export interface Plan {
  /** A hash of the operation, the trigger and the attempt. */
  readonly id: string;
  /** A hash of what an approver agrees to. */
  readonly digest: string;
  readonly operation: string;
  readonly pattern: Pattern;
  readonly trigger: Trigger;
  readonly attempt: number;
  readonly createdAt: number;
  /** A timer's plan may be made, and approved, ahead of this time. */
  readonly notBefore: number;
  readonly siteRevision: string;
  /** A hash of the operation as it was written. */
  readonly definition: string;
  readonly mode: 'shadow' | 'live';
  readonly summary: string;
  readonly cause?: Cause;
  readonly steps: readonly Step[];
  readonly reasons: readonly string[];
  readonly guards: readonly GuardResult[];
  readonly impact: readonly ServiceImpact[];
  /** Servers that guards kept back for reasons that may pass. */
  readonly withheld: number;
  readonly approval: ApprovalTerms;
}

/** Doing nothing is a decision too, and has reasons. */
export type Decision =
  | { readonly kind: 'nothing'; readonly reasons: readonly string[] }
  | {
      readonly kind: 'plan';
      readonly plan: Plan;
      readonly state: Extract<PlanState, 'awaiting-approval' | 'running' | 'blocked' | 'shadow'>;
    };
