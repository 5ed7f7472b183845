import type { ServerChange } from '../../knowledge/model/controls.js';
import type { Shelf, Shelves, StateChanges } from '../../knowledge/model/loop-state.js';
import type { Need } from '../../knowledge/model/need.js';
import { isOpen, type PlanRecord, type StepProgress } from '../../knowledge/model/plan-record.js';
import type { ServerState } from '../../knowledge/model/server-state.js';
import type { AuditEntry } from '../../knowledge/store/audit.js';
import type { KnownFinding, LoopStore, Messages, Records } from './records.js';

type Listeners = { readonly [Topic in keyof Messages]: (message: Messages[Topic]) => void } & {
  readonly states: (changed: readonly ServerState[], removed: readonly string[]) => void;
};

/** The loop's records for a simulation, in which one thing happens at a time and nothing is rolled back. */
export class MemoryStore implements LoopStore, Records {
  readonly findings = new Map<string, KnownFinding>();
  readonly latestNeeds = new Map<string, Need>();
  readonly plans = new Map<string, PlanRecord>();
  readonly auditTrail: Omit<AuditEntry, 'id'>[] = [];
  readonly #open = new Map<string, PlanRecord>();
  readonly #shelves = new Map<string, Map<string, unknown>>();
  readonly #progress = new Map<string, Map<string, StepProgress>>();
  readonly #states: [name: string, state: ServerState | undefined][] = [];
  readonly #changes: ServerChange[] = [];

  constructor(private readonly listeners: Listeners) {}

  transact<T>(work: (records: Records) => Promise<T>): Promise<T> {
    return work(this);
  }

  shelf<Name extends keyof Shelves>(name: Name): Shelf<Shelves[Name]> {
    if (!this.#shelves.has(name)) this.#shelves.set(name, new Map());
    const items = this.#shelves.get(name) as Map<string, Shelves[Name]>;
    return {
      get: async (key) => items.get(key),
      all: async () => new Map(items),
      put: async (key, value) => void items.set(key, value),
      remove: async (key) => void items.delete(key),
    };
  }

  async send<Topic extends keyof Messages>(topic: Topic, message: Messages[Topic]): Promise<void> {
    (this.listeners[topic] as (message: Messages[Topic]) => void)(message);
  }

  async audit(entry: Omit<AuditEntry, 'id'>): Promise<void> {
    this.auditTrail.push(entry);
  }

  async finding(id: string): Promise<KnownFinding | undefined> {
    return this.findings.get(id);
  }

  async openFindings(): Promise<KnownFinding[]> {
    return [...this.findings.values()].filter(({ state }) => state === 'open');
  }

  async needs(): Promise<Map<string, Need>> {
    return new Map(this.latestNeeds);
  }

  async plan(id: string): Promise<PlanRecord | undefined> {
    return this.plans.get(id);
  }

  async openPlans(): Promise<PlanRecord[]> {
    return [...this.#open.values()];
  }

  addPlan(record: PlanRecord): Promise<void> {
    this.#progress.set(record.plan.id, new Map());
    return this.saveStatus(record);
  }

  async saveStatus(record: PlanRecord): Promise<void> {
    this.plans.set(record.plan.id, record);
    if (isOpen(record.status)) this.#open.set(record.plan.id, record);
    else this.#open.delete(record.plan.id);
  }

  async progress(plan: string, only?: Pick<StepProgress, 'direction' | 'step'>): Promise<StepProgress[]> {
    const steps = this.#progress.get(plan)!;
    if (!only) return [...steps.values()];
    const one = steps.get(only.direction + only.step);
    return one ? [one] : [];
  }

  async saveProgress(plan: string, progress: StepProgress): Promise<void> {
    this.#progress.get(plan)!.set(progress.direction + progress.step, progress);
  }

  async statesSince(revision: number): Promise<StateChanges> {
    const latest = [...new Map(this.#states.slice(revision))];
    return {
      changed: latest.flatMap(([, state]) => state ?? []),
      removed: latest.flatMap(([name, state]) => (state ? [] : name)),
      revision: this.#states.length,
    };
  }

  async saveStates(changed: readonly ServerState[], removed: readonly ServerState[]): Promise<void> {
    for (const state of changed) this.#states.push([state.name, state]);
    for (const { name } of removed) this.#states.push([name, undefined]);
    this.listeners.states(
      changed,
      removed.map(({ name }) => name),
    );
  }

  async nodeHosts(): Promise<string[]> {
    return [];
  }

  async changesSince(position: number): Promise<{ changes: readonly ServerChange[]; position: number }> {
    return { changes: this.#changes.slice(position), position: this.#changes.length };
  }

  async addChanges(changes: readonly ServerChange[]): Promise<void> {
    for (const change of changes) this.#changes.push(change);
  }
}
