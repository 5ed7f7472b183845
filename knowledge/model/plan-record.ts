import type { Plan, PlanState } from './plan.js';
import type { ServerState } from './server-state.js';

export interface Approval {
  readonly by: string;
  readonly time: number;
  readonly comment?: string;
}

/** Why a running plan goes no further. */
export interface Stop {
  readonly cause: 'failure' | 'cancel' | 'guard';
  readonly reason: string;
  readonly by?: string;
  /** `failed` undoes only the servers that failed; `drains` also rejoins those that are drained and still on. */
  readonly undo: 'all' | 'drains' | 'failed' | 'none';
}

/** What has become of a plan. */
export interface PlanStatus {
  /** A plan that is approved, and waits for its time, is `running` with no `startedAt`. */
  state: PlanState;
  approvals: Approval[];
  reminders: number;
  startedAt?: number;
  endedAt?: number;
  /** The step in hand. */
  step: number;
  /** Servers that take no part in later steps. */
  dropped: { server: string; reason: string; failed?: boolean }[];
  /** Servers that it has drained and not touched since, so they can be given back at once. */
  resting: string[];
  stop?: Stop;
  /** The steps still to undo, last first. */
  undoing?: number[];
  /** How it ended, as a sentence. */
  outcome?: string;
  /** It left something that only a person can put right. */
  needsPerson?: boolean;
  /** Whether its finding closed afterwards; absent until that is known. */
  cleared?: boolean;
}

export interface PlanRecord {
  readonly plan: Plan;
  readonly status: PlanStatus;
}

export const openStates = ['awaiting-approval', 'running'] as const;
export const isOpen = ({ state }: PlanStatus): boolean => state === 'awaiting-approval' || state === 'running';

/** What a job has learned, which its later phases and its undo need. */
export interface Memo {
  readonly power?: ServerState['power'];
  readonly traffic?: ServerState['traffic'];
  readonly poweredAt?: number;
  /** How many members the guards allow, where that is fewer than the step asks. */
  readonly count?: number;
  readonly settings?: Readonly<Record<string, string | number>>;
  readonly pool?: { readonly members: readonly string[]; readonly desired: number; readonly floor?: number };
  /** Pool members that appeared since, and those among them that have a job of their own. */
  readonly created?: readonly string[];
  readonly adopted?: readonly string[];
}

/** One step's work on one server, or on none. */
export interface Job {
  readonly server?: string;
  procedure: string;
  phase: string;
  state: 'open' | 'done' | 'failed' | 'skipped';
  /** When to look at it next. */
  dueAt: number;
  phaseAt: number;
  deadline: number;
  endedAt?: number;
  failures: number;
  /** The guards have let it through at least once. */
  admitted?: boolean;
  /** Since when it has waited for fresh data, without which nothing is removed. */
  blindSince?: number;
  /** It has changed something, or may have. */
  changed?: boolean;
  /** Written before a changing call and cleared after it, so a crash in between is known. */
  calling?: boolean;
  /** What it waits for, or why it failed or was skipped. */
  note?: string;
  output?: string;
  memo: Memo;
}

export interface StepProgress {
  readonly step: number;
  readonly direction: 'do' | 'undo';
  readonly startedAt: number;
  endedAt?: number;
  jobs: Job[];
}
