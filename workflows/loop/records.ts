import type { Notice } from '../../execute/drivers.js';
import type { ServerChange } from '../../knowledge/model/controls.js';
import type { Finding } from '../../knowledge/model/finding.js';
import type { Shelf, Shelves, StateChanges } from '../../knowledge/model/loop-state.js';
import type { Need } from '../../knowledge/model/need.js';
import type { PlanRecord, StepProgress } from '../../knowledge/model/plan-record.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import type { AuditEntry } from '../../knowledge/store/audit.js';

export type KnownFinding = Finding & { readonly silencedUntil?: number };

/** The name of the one workflow that keeps the timers. Every other is named by its plan's id. */
export const TIMERS = 'timers';

/** What a transaction leaves to be done once it has committed. */
export interface Messages {
  /** Starts the workflow of that name, or ends its pause. */
  wake: string;
  notice: { readonly to: string; readonly time: number; readonly notice: Notice };
}

/** All that the loop keeps, as one transaction sees it. */
export interface Records {
  shelf<Name extends keyof Shelves>(name: Name): Shelf<Shelves[Name]>;
  send<Topic extends keyof Messages>(topic: Topic, message: Messages[Topic]): Promise<void>;
  audit(entry: Omit<AuditEntry, 'id'>): Promise<void>;

  finding(id: string): Promise<KnownFinding | undefined>;
  openFindings(): Promise<KnownFinding[]>;
  needs(): Promise<Map<string, Need>>;

  plan(id: string): Promise<PlanRecord | undefined>;
  openPlans(): Promise<PlanRecord[]>;
  addPlan(record: PlanRecord): Promise<void>;
  saveStatus(record: PlanRecord): Promise<void>;
  progress(plan: string, only?: Pick<StepProgress, 'direction' | 'step'>): Promise<StepProgress[]>;
  saveProgress(plan: string, progress: StepProgress): Promise<void>;

  statesSince(revision: number): Promise<StateChanges>;
  saveStates(
    changed: readonly ServerState[],
    removed: readonly ServerState[],
    cause: { time: number; plan?: string },
  ): Promise<void>;
  changesSince(position: number): Promise<{ changes: readonly ServerChange[]; position: number }>;
  addChanges(changes: readonly ServerChange[]): Promise<void>;
  /** The listed servers that a cluster's nodes run on. */
  nodeHosts(): Promise<string[]>;
}

export interface LoopStore {
  /** Transactions run one at a time, across every node; that is what makes a guard's answer hold. */
  transact<T>(work: (records: Records) => Promise<T>): Promise<T>;
}
